package engine

// Instance is one server, for an engine that has no name which a primary shares with its replicas.
// It is part of the stored format.
type Instance struct {
	// ID stays with the server's data directory.
	ID string `json:"id"`
	// Address is where the server was reached. Release 0.1.0 took that for its identity.
	Address string `json:"address"`
	// Transactions says which it had committed, in the engine's own notation. It may be empty.
	Transactions string `json:"transactions,omitempty"`
}

// Identity names this instance apart from any other at its address.
func (i Instance) Identity() string { return i.Address + "/" + i.ID }

// Successor is a Server whose Info has an Instance.
type Successor interface {
	// Succeeds says whether the server has every transaction that another instance had, as its promoted replica does.
	Succeeds(earlier Instance) bool
}

package report

import (
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// MaxGaps is how many gaps a report lists at most.
const MaxGaps = 10

// Window is what the archive can restore. A time that is not known is zero.
type Window struct {
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	ProvenTo time.Time `json:"provenTo,omitzero"`
	// Gaps are the oldest first.
	Gaps []Gap `json:"gaps,omitempty"`
	// Stretch is that of a Stream whose log a base can be replayed to. It is empty if a base is due.
	Stretch string `json:"stretch,omitempty"`
}

// Gap is a span of time that cannot be restored.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// withGaps makes one gap of the oldest, so that the window never claims too much.
func (w Window) withGaps(most int) Window {
	if extra := len(w.Gaps) - most; extra > 0 {
		w.Gaps = append([]Gap{{w.Gaps[0].From, w.Gaps[extra].To}}, w.Gaps[extra+1:]...)
	}
	return w
}

// StreamKey is the key of a Stream in a record of the streamer's log. The operator reads it there, as the pod has no API token.
const StreamKey = "stream"

// Stream is how a streamer is doing.
type Stream struct {
	// To is how far the store has the log, or zero if the store has not been read.
	To time.Time `json:"to,omitzero"`
	// Stretch names the unbroken log that ends at To, and is empty until the streamer has written. The log before it ends at BrokeAt.
	Stretch string    `json:"stretch,omitempty"`
	BrokeAt time.Time `json:"brokeAt,omitzero"`
	Slot    string    `json:"slot"`
	// HeldBytes is the log that the server keeps for the archive, and MostHeldBytes where it gives that up.
	HeldBytes     int64 `json:"heldBytes"`
	MostHeldBytes int64 `json:"mostHeldBytes"`
	// Failure is why it is not streaming.
	Failure *fault.Problem `json:"failure,omitempty"`
}

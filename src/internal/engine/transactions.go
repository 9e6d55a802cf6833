package engine

import (
	"context"
	"errors"
	"time"
)

// This file is about a logical log, such as MySQL's. Its bytes differ from server to server, so it is known by the
// transactions in it, and replayed on a dump. A Position then counts the bytes that a history has stored, and a timeline
// is what one connection has brought. A timeline may end within a transaction, which the next one has again.

// LogicalLog is a LogServer that has such a log.
type LogicalLog interface {
	// Includes compares two sets of transactions.
	Includes(all, some string) bool
	// HeldBytes returns how much log the server has after a cursor, or zero if it cannot tell.
	HeldBytes(ctx context.Context, after Cursor) int64
}

// Cursor says what a logical log holds, and so where it goes on. It is part of the stored format, and is not encrypted.
type Cursor struct {
	// Transactions are all up to Boundary, in the engine's notation. They include those from before the history.
	Transactions string `json:"transactions"`
	// Boundary is where a transaction may begin, and Header what a reader must know to start there.
	Boundary Position `json:"boundary"`
	Header   []byte   `json:"header"`
	// Last names the last transaction, and Committed is its time. They tell it from another that has been given its name.
	Last      string    `json:"last,omitempty"`
	Committed time.Time `json:"committed,omitzero"`
	// Server, File and Offset say where it was read.
	Server string `json:"server,omitempty"`
	File   string `json:"file,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}

// SnapshotServer is a Server whose dumps can be the bases of its log.
type SnapshotServer interface {
	// CheckSnapshot tests that DumpTogether would be allowed to take its snapshot.
	CheckSnapshot(ctx context.Context, databases []string) error
	// DumpTogether is Dump for several databases as of one snapshot, each into its sink. It fails with ErrNoSnapshot
	// before it has written anything.
	DumpTogether(ctx context.Context, databases []string, to []Sink, opts DumpOptions) ([]Database, Snapshot, error)
}

// ErrNoSnapshot marks a failure after which each database can still be dumped alone.
var ErrNoSnapshot = errors.New("the dump has no exact position in the log")

// Snapshot is where in a logical log a dump was taken. It is part of the stored format.
type Snapshot struct {
	// Transactions are exactly those that the dump has.
	Transactions string `json:"transactions"`
	// Time is by the server's clock.
	Time time.Time `json:"time"`
	// FoldsNames says that the server compares the names of tables without regard to case.
	FoldsNames bool `json:"foldsNames,omitempty"`
	// Unfit says why an earlier dump would be the better base, if it would.
	Unfit string `json:"-"`
}

// DumpBase is what a Base has besides, if it is a dump. Its Start and End are then a boundary at or before the snapshot.
// It is part of the stored format.
type DumpBase struct {
	Snapshot
	// Header is as in Cursor.
	Header []byte `json:"header"`
	// Reached is a position at which the log has all of the snapshot's transactions.
	Reached Position `json:"reached"`
}

// LogSpan is a part of one timeline.
type LogSpan struct{ From, To Position }

// DumpLoader is a RecoveredServer that begins empty.
type DumpLoader interface {
	// LoadBase restores a dump under the source's names, before the replay.
	LoadBase(ctx context.Context, databases []Database, from Source, work Work) error
	// Unreplayed returns the databases and the tables that do not have the source's rows. The cause of some is Excluded.
	Unreplayed(ctx context.Context) ([]Omission, error)
}

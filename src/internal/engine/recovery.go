package engine

import (
	"context"
	"encoding/json"
	"io"
	"time"
)

// Recoverer is an Engine that can replay an archived log.
type Recoverer interface {
	// Recover starts a scratch server, with a base's files if it has any. It fails with fault.ToolMissing if no
	// server program can replay that version's log.
	Recover(ctx context.Context, opts RecoveryOptions, from RecoverySource) (Recovery, error)
}

// LogScanner is the Recoverer of a physical log.
type LogScanner interface {
	// ScanLog returns a writer for the log from the start of a block on. It calls visit with each record that begins there or later.
	ScanLog(from Position, visit func(LogRecord)) io.Writer
}

// LogRecord is one record of a log.
type LogRecord struct {
	Start, End Position
	// Committed is the time of a commit, and zero for any other record.
	Committed time.Time
}

// RecoveryOptions describe a recovery.
type RecoveryOptions struct {
	ScratchOptions
	// Detail and Dump are those of the Base.
	Detail json.RawMessage
	Dump   *DumpBase
	// Directory, if set, takes the files, and is kept after Detach. It must be empty unless Overwrite is set.
	Directory string
	Overwrite bool
}

// RecoverySource gives what a recovery reads, each part whole and checked. It is safe for concurrent use.
type RecoverySource interface {
	Fetch(ctx context.Context, part RecoveryPart) ([]byte, error)
}

// RecoveryPart is one of three: an object of the base, one of a PhysicalStream's Files, or the log within one block.
type RecoveryPart struct {
	Object   string
	File     string
	From, To Position
}

// RecoveryTarget is where a recovery stops.
type RecoveryTarget struct {
	// Start, End and Timeline are those of the last record of a physical log.
	Start, End Position
	Timeline   uint32
	// Spans are a logical log from the base to End. A replay stops before the first commit after Time, if that is set,
	// and must end with exactly the Transactions, if those are.
	Spans        []LogSpan
	Time         time.Time
	Transactions string
}

// Recovery is a scratch server that a log is replayed in.
type Recovery interface {
	Scratch
	// ReplayTo applies the log up to a target that is no earlier than the one before. The server can then be read.
	// If the base or the log is at fault, it fails with fault.ReplayMismatch.
	ReplayTo(ctx context.Context, target RecoveryTarget) error
	// Promote ends the recovery. The server can then be written to.
	Promote(ctx context.Context) error
	// Detach stops a promoted server, and leaves its Directory as that of a new server, with an identity of its own.
	Detach(ctx context.Context) error
}

// RecoveredServer is the Server of a Recovery.
type RecoveredServer interface {
	// CompareRows fails with fault.Mismatch unless the database has the rows that a dump found.
	CompareRows(ctx context.Context, db Database, work Work) error
	// RollBackPrepared ends the prepared transactions of a promoted server, whose locks would stand for ever.
	RollBackPrepared(ctx context.Context, databases []string) error
	// WarnOfRecovery warns of what the databases do not have as the source had it. keepsFiles says that the
	// files will be detached, and not only their rows read.
	WarnOfRecovery(ctx context.Context, databases []string, keepsFiles bool, work Work) error
}

// IndexChecker is a RecoveredServer whose indexes are copies of the source's.
type IndexChecker interface {
	// CheckIndexes warns of corrupt indexes. The server must have been promoted.
	CheckIndexes(ctx context.Context, databases []string, work Work) error
}

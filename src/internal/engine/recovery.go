package engine

import (
	"context"
	"encoding/json"
	"io"
	"time"
)

// Recoverer is an Engine that can replay an archived log.
type Recoverer interface {
	// ScanLog returns a writer for the log from the start of a block on. It calls visit with each record that begins there or later.
	ScanLog(from Position, visit func(LogRecord)) io.Writer
	// Recover unpacks a base. It fails with fault.ToolMissing if there is no server program of exactly that major version.
	Recover(ctx context.Context, opts RecoveryOptions, from RecoverySource) (Recovery, error)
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
	// Detail is that of the Base.
	Detail json.RawMessage
	// Directory, if set, takes the files, and is kept after Detach. It must be empty unless Overwrite is set.
	Directory string
	Overwrite bool
}

// RecoverySource gives what a recovery reads, each part whole and checked. It is safe for concurrent use.
type RecoverySource interface {
	Fetch(ctx context.Context, part RecoveryPart) ([]byte, error)
}

// RecoveryPart is one of three: an object of the base, one of a LogStream's Files, or the log within one block.
type RecoveryPart struct {
	Object   string
	File     string
	From, To Position
}

// RecoveryTarget is the last record that a recovery applies.
type RecoveryTarget struct {
	Start, End Position
	Timeline   uint32
}

// Recovery is a scratch server that has a base's files.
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
	// CheckIndexes warns of corrupt indexes. The server must have been promoted.
	CheckIndexes(ctx context.Context, databases []string, work Work) error
	// WarnOfRecovery warns of what the databases do not have as the source had it. keepsFiles says that the
	// files will be detached, and not only their rows read.
	WarnOfRecovery(ctx context.Context, databases []string, keepsFiles bool, work Work) error
}

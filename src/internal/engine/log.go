package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Position is a count of bytes in a server's log. In PostgreSQL it is an LSN.
type Position uint64

func (p Position) String() string { return fmt.Sprintf("%X/%X", uint64(p)>>32, uint32(p)) }

// Floor rounds down to a multiple of size.
func (p Position) Floor(size int64) Position { return p - p%Position(size) }

// LogServer is a Server whose log can be archived. A slot is the name under which the server keeps the log that an
// archive lacks.
type LogServer interface {
	// CheckLog tests, without changing anything, that the log can be streamed with no risk to the server.
	CheckLog(ctx context.Context, slot string) (LogStatus, error)
	// OpenLog makes the slot if need be. It fails with fault.Locked while another stream uses it.
	OpenLog(ctx context.Context, slot string) (LogStream, error)
	// ReleaseLog drops the slot, if it exists.
	ReleaseLog(ctx context.Context, slot string) error
}

// PhysicalLog is a LogServer whose log has the same bytes on its replicas, and is replayed on a copy of its files.
// Any other is a LogicalLog.
type PhysicalLog interface {
	// CopyBase writes the server's files, with the log that makes them consistent.
	CopyBase(ctx context.Context, to Sink, work Work) (Base, error)
}

// LogStatus describes a server's log at one moment.
type LogStatus struct {
	// Instance differs between any two servers, and after a restart.
	Instance string
	// End is where a physical log ends. Its Timeline changes when a replica is promoted.
	End      Position
	Timeline uint32
	// Transactions are those that a server with a logical log has committed.
	Transactions string
	// BlockBytes is the most that one piece holds. A physical log can be read from the start of any block.
	BlockBytes int64
	// Streaming says that the slot is in use.
	Streaming bool
	// HeldBytes is the log that the server keeps for the slot, and MostHeldBytes where it gives that up.
	HeldBytes, MostHeldBytes int64
	// Inexact says why a dump cannot tell its position in the log, and the remedy. It is empty if one can.
	Inexact string
}

// The failures to go on where an archive ends.
var (
	ErrLogRemoved  = errors.New("the server has removed the log that the archive needs next")
	ErrLogDiverged = errors.New("the server's log is not the one in the archive, so a new history begins")
)

// LogStream is a connection over which a server sends its log.
type LogStream interface {
	Status() LogStatus
	// Run sends chunks until it fails.
	Run(ctx context.Context, opts StreamOptions) error
	Close()
}

// PhysicalStream is the LogStream of a PhysicalLog.
type PhysicalStream interface {
	// TimelineAt returns the timeline on which the byte at that position was written.
	TimelineAt(Position) uint32
	// Files are what a recovery needs besides the log, by name. They hold no data, and never change.
	Files() map[string][]byte
}

// StreamOptions shape a stream.
type StreamOptions struct {
	// From is the position of the first chunk. In a physical log it is the start of a block.
	From Position
	// Timeline is that of a logical log's chunks. They follow After, or without it what the server has committed so far.
	Timeline uint32
	After    *Cursor
	// Poll is how often to send a chunk that tells the server's time.
	Poll   time.Duration
	Chunks chan<- LogChunk
	// Stored returns the position up to which the store has the log.
	Stored func() Position
}

// LogChunk is the next part of a log. It lies within one block, and may be empty. It is sent only once no failover
// that loses no acknowledged commit can discard it.
type LogChunk struct {
	Start    Position
	Data     []byte
	Timeline uint32
	// Time is by the server's clock. Every commit that was acknowledged before it is in this chunk or an earlier one,
	// and none of their commits is dated later. It may be zero.
	Time time.Time
	// HeldBytes is as in LogStatus.
	HeldBytes int64
	// Cursor is that of a logical log at the end of the chunk, or nil if it has not moved.
	Cursor *Cursor
}

// End returns the position after the chunk.
func (c LogChunk) End() Position { return c.Start + Position(len(c.Data)) }

// Base is what a log is replayed on: a copy of a server's files, or a dump. It is part of the stored format.
type Base struct {
	// Start is the block from which a recovery reads the archive. End is the first position at which it can stop.
	Start    Position `json:"start"`
	End      Position `json:"end"`
	Timeline uint32   `json:"timeline"`
	// Time is just after End, by the server's clock.
	Time time.Time `json:"time"`
	// Bytes is the size of the files, and BlockBytes is as in LogStatus.
	Bytes      int64 `json:"bytes"`
	BlockBytes int64 `json:"blockBytes"`
	// Dump is nil for files.
	Dump *DumpBase `json:"dump,omitempty"`
	// Detail is the engine's own. It is stored encrypted, apart from the rest.
	Detail json.RawMessage `json:"-"`
}

package postgres

import (
	"math"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
)

// longestHeldRecord bounds the memory for a record that has not ended. The rest of a longer one is passed on as it comes.
const longestHeldRecord = 4 << 20

// logBuffer holds the log that has been received until it may be archived: once the synchronous standbys have it, and
// up to the end of a record. A promoted standby begins its timeline at the end of its last whole record, so an archive
// that is filled this way never has to take anything back.
type logBuffer struct {
	blockBytes int64
	scanner    *wal.Scanner
	// received is the end of unconfirmed, and safe how far the standbys have come.
	received, safe engine.Position
	// The log passes through these in turn.
	unconfirmed, scanned, ready []engine.LogChunk

	// time is for the next chunk. It will be mark once the log has been scanned up to markAt.
	time, mark time.Time
	markAt     engine.Position
}

func newLogBuffer(from engine.Position, blockBytes int64) *logBuffer {
	b := &logBuffer{blockBytes: blockBytes, received: from}
	b.scanner = wal.NewScanner(uint64(from), func(r wal.Record) { b.advanceTime(r.Committed) })
	return b
}

func (b *logBuffer) advanceTime(t time.Time) {
	if t.After(b.time) {
		b.time = t
	}
}

func (b *logBuffer) scannedTo() engine.Position { return engine.Position(b.scanner.Position()) }
func (b *logBuffer) unconfirmedBytes() int64    { return int64(b.received - b.scannedTo()) }

// add copies what the server has sent.
func (b *logBuffer) add(timeline uint32, data []byte) error {
	if len(data) > 0 {
		b.unconfirmed = append(b.unconfirmed, engine.LogChunk{Start: b.received, Data: slices.Clone(data), Timeline: timeline})
		b.received += engine.Position(len(data))
	}
	return b.scan()
}

// confirm notes that the log is safe up to one position, and that up to another it has every commit before a time.
func (b *logBuffer) confirm(safe, complete engine.Position, at time.Time) error {
	if b.safe == math.MaxUint64 { // the server had no synchronous standby, and may have one now
		b.safe = b.scannedTo()
	}
	b.safe = max(b.safe, safe)
	if b.mark.IsZero() || complete <= b.markAt && !at.IsZero() {
		b.mark, b.markAt = at, complete
	}
	return b.scan()
}

func (b *logBuffer) scan() error {
	for len(b.unconfirmed) > 0 && b.scannedTo() < b.safe {
		blockEnd := b.scannedTo().Floor(b.blockBytes) + engine.Position(b.blockBytes)
		chunk := take(&b.unconfirmed, min(b.safe, blockEnd))
		if _, err := b.scanner.Write(chunk.Data); err != nil {
			return err
		}
		chunk.Time = b.time
		b.scanned = append(b.scanned, chunk)
	}
	end := engine.Position(b.scanner.Boundary())
	if b.scannedTo()-end > longestHeldRecord {
		end = b.scannedTo()
	}
	for len(b.scanned) > 0 && b.scanned[0].Start < end {
		b.ready = append(b.ready, take(&b.scanned, end))
	}
	if !b.mark.IsZero() && b.scannedTo() >= b.markAt {
		b.advanceTime(b.mark)
		b.mark = time.Time{}
		// Marks that wait for a store that is slow take one place.
		if last := len(b.ready) - 1; last >= 0 {
			b.ready[last].Time = b.time
		} else {
			b.ready = append(b.ready, engine.LogChunk{Start: end, Time: b.time})
		}
	}
	return nil
}

// take removes the first chunk, or its part before end.
func take(chunks *[]engine.LogChunk, end engine.Position) engine.LogChunk {
	first := (*chunks)[0]
	if first.End() <= end {
		(*chunks)[0], *chunks = engine.LogChunk{}, (*chunks)[1:]
		return first
	}
	rest := &(*chunks)[0]
	first.Data, rest.Data, rest.Start = first.Data[:end-first.Start], rest.Data[end-first.Start:], end
	return first
}

// peek returns the next chunk that may be archived, and pop removes it.
func (b *logBuffer) peek() (engine.LogChunk, bool) {
	if len(b.ready) == 0 {
		return engine.LogChunk{}, false
	}
	return b.ready[0], true
}

func (b *logBuffer) pop() { take(&b.ready, math.MaxUint64) }

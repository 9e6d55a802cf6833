package archive

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// mergedAtOnce is how many pieces of one level make one of the next. So a block that fills slowly has a few dozen
	// pieces at any time, and each byte is stored a few times over.
	mergedAtOnce = 16
	// acknowledgeDelay is how far the head's time is taken past the last commit, whose client learns of it a little later.
	acknowledgeDelay = 2 * time.Second
)

var errOtherWriter = errors.New("another streamer has written to this history")

// logWriter stores the chunks of one connection.
type logWriter struct {
	archive *Archive
	opts    StreamOptions
	files   map[string][]byte
	// head is as it was last written once claimed is set. Until then, found is the one in the store.
	head, found Head
	claimed     bool
	brokeAt     time.Time

	// buffer is the log from start on. It lies in one block, and one timeline.
	buffer   []byte
	start    engine.Position
	timeline uint32
	time     time.Time
	cursor   *engine.Cursor
	encoded  *bytes.Buffer

	// storedTo is the end of the last piece.
	storedTo engine.Position
	// pieces are stored, and will be replaced by one for the whole buffer. unchecked are those that an earlier
	// connection stored, until the server has sent the same again.
	pieces      []levelledPiece
	unchecked   []Piece
	headWritten time.Time
	// pieceTime is that of the last piece.
	pieceTime time.Time
}

type levelledPiece struct {
	Piece
	level int
}

// newLogWriter returns the writer of a new history. A physical log begins with the block that the server is writing.
func (s *streamer) newLogWriter(stream engine.LogStream) *logWriter {
	log, opts := stream.Status(), s.StreamOptions
	if size := int(log.BlockBytes); cap(s.buffer) != size {
		// A block that does not compress is a little longer once it is encoded.
		s.buffer, s.encoded = make([]byte, 0, size), bytes.NewBuffer(make([]byte, 0, size+size/64))
	}
	w := &logWriter{archive: s.archive, opts: opts, buffer: s.buffer, encoded: s.encoded, head: Head{
		Format: format, ID: repository.NewID(time.Now()), BlockBytes: log.BlockBytes, Instance: log.Instance,
		Streamer: rand.Text()[:10], MaxLagSeconds: opts.MaxLag.Seconds(), Recipients: append([]string{}, opts.Recipients.Names()...),
	}}
	if physical, ok := stream.(engine.PhysicalStream); ok {
		w.start, w.files = (log.End - 1).Floor(log.BlockBytes), physical.Files()
	} else {
		w.start, w.head.Timeline = engine.Position(log.BlockBytes), 1 // zero stands for no position
	}
	w.storedTo = w.start
	return w
}

func (w *logWriter) end() engine.Position { return w.start + engine.Position(len(w.buffer)) }

func (w *logWriter) add(ctx context.Context, chunk engine.LogChunk) error {
	w.cursor = cmp.Or(chunk.Cursor, w.cursor)
	if len(chunk.Data) == 0 {
		w.time = later(w.time, chunk.Time)
		return nil
	}
	if chunk.Start != w.end() {
		return fmt.Errorf("the log goes on at %s, and not at %s", chunk.Start, w.end())
	}
	if chunk.Timeline != w.timeline {
		if err := w.seal(ctx); err != nil {
			return err
		}
	}
	w.buffer, w.timeline, w.time = append(w.buffer, chunk.Data...), chunk.Timeline, later(w.time, chunk.Time)
	for len(w.unchecked) > 0 && w.unchecked[0].End <= w.end() {
		p := w.unchecked[0]
		if p.Start < w.start || p.Timeline != w.timeline || p.plainSum != plainSum(w.buffer[p.Start-w.start:p.End-w.start]) {
			return engine.ErrLogDiverged
		}
		w.pieces, w.unchecked = append(w.pieces, levelledPiece{Piece: p}), w.unchecked[1:]
	}
	if w.end().Floor(w.head.BlockBytes) == w.end() {
		return w.seal(ctx)
	}
	return nil
}

// seal leaves one piece for the whole buffer, and empties that.
func (w *logWriter) seal(ctx context.Context) error {
	if w.end() > w.storedTo || w.end() == w.storedTo && len(w.pieces) > 1 {
		if err := w.store(ctx, w.start, 0, 0); err != nil {
			return err
		}
	}
	w.start, w.buffer, w.pieces = w.end(), w.buffer[:0], nil
	return nil
}

// flush stores what has come since the last piece, and then the head.
func (w *logWriter) flush(ctx context.Context) error {
	// Until the server has sent something that fits, the history may be another's.
	unconfirmed := !w.claimed && w.end() == w.storedTo && (w.head.Position != w.storedTo || w.head.Timeline > 0)
	switch {
	case len(w.unchecked) > 0 || w.time.IsZero() || unconfirmed:
		return nil
	case w.end() > w.storedTo:
		from, first, level := w.storedTo, len(w.pieces), 0
		for ; first >= mergedAtOnce-1 && w.pieces[first-(mergedAtOnce-1)].level <= level; level++ {
			first -= mergedAtOnce - 1
			from = w.pieces[first].Start
		}
		if err := w.store(ctx, from, first, level); err != nil {
			return err
		}
	case w.claimed && w.head.Position == w.storedTo && w.head.Time.Sub(w.pieceTime) > acknowledgeDelay:
		return nil
	}
	return w.writeHead(ctx)
}

// noteIdle moves the head's time while the server writes no log.
func (w *logWriter) noteIdle(ctx context.Context) error {
	if !w.claimed || w.end() > w.storedTo || time.Since(w.headWritten) < idleInterval/2 {
		return nil
	}
	return w.writeHead(ctx)
}

// store writes a piece of the buffer from a position on, which replaces w.pieces from first on.
func (w *logWriter) store(ctx context.Context, from engine.Position, first, level int) error {
	plain := w.buffer[from-w.start:]
	p := Piece{Start: from, End: w.end(), Timeline: w.timeline, Time: w.time, plainSum: plainSum(plain)}
	w.encoded.Reset()
	if err := w.opts.Recipients.Encode(w.encoded, plain); err != nil {
		return err
	}
	p.Name = w.opts.Recipients.StoredName(p.baseName(w.encoded.Bytes()))
	err := w.write(ctx, func(ctx context.Context) error {
		if err := w.archive.put(ctx, p.key(w.head.ID), w.encoded.Bytes()); err != nil {
			return err
		}
		replaced := seq.Filter(w.pieces[first:], func(old levelledPiece) bool { return old.Name != p.Name })
		// A store that refuses keeps them until they are pruned.
		_ = w.archive.deleteAll(ctx, seq.Map(replaced, func(old levelledPiece) string { return old.key(w.head.ID) }))
		return nil
	})
	if err == nil {
		w.pieces, w.storedTo, w.pieceTime = append(slices.Clip(w.pieces[:first]), levelledPiece{p, level}), p.End, p.Time
	}
	return err
}

func (w *logWriter) writeHead(ctx context.Context) error {
	head := w.head
	if head.Point, head.Cursor = (Point{w.storedTo, w.time}), w.cursor; head.Began.IsZero() {
		head.Began = w.time
	}
	err := w.write(ctx, func(ctx context.Context) error { return putRecord(ctx, w.archive, path.Join(head.ID, headFile), head) })
	if err == nil {
		w.head, w.headWritten = head, time.Now()
	}
	return err
}

// write runs a write to the history if there is room, and no other streamer has been there.
func (w *logWriter) write(ctx context.Context, put func(context.Context) error) error {
	_, err := within(ctx, func(ctx context.Context) (bool, error) {
		if w.opts.CheckRoom != nil {
			if err := w.opts.CheckRoom(ctx); err != nil {
				return false, err
			}
		}
		if err := w.claim(ctx); err != nil {
			return false, err
		}
		return true, put(ctx)
	})
	return err
}

func (w *logWriter) claim(ctx context.Context) error {
	stored, err := w.archive.Head(ctx, w.head.ID)
	switch {
	case err != nil || stored.Streamer == w.head.Streamer:
		return err
	case w.claimed && stored.ID == "":
		// A head that is lost is written again, unless the whole history has been pruned.
		if folders, err := w.archive.logFolders(ctx, w.head.ID); err != nil || len(folders) == 0 {
			return cmp.Or(err, engine.ErrLogDiverged)
		}
	case w.claimed || stored.Streamer != w.found.Streamer || stored.Position != w.found.Position:
		return errOtherWriter
	}
	for name, content := range w.files {
		if err := w.archive.put(ctx, path.Join(w.head.ID, name), content); err != nil {
			return err
		}
	}
	w.claimed = true
	return putRecord(ctx, w.archive, path.Join(w.head.ID, headFile), w.head)
}

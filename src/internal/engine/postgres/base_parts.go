package postgres

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// partWriter cuts tar files into parts, and stores several of those at once.
type partWriter struct {
	ctx       context.Context
	group     *errgroup.Group
	sink      engine.Sink
	partBytes int
	// buffers has one for each part that may be under way, and for the one that is being filled.
	buffers chan []byte
	part    []byte
	tars    []tarParts
}

type tarParts struct {
	tablespace uint32
	names      []*string
}

// newPartWriter also returns a context that ends when a part cannot be stored.
func newPartWriter(ctx context.Context, sink engine.Sink, jobs int) (*partWriter, context.Context) {
	w := &partWriter{sink: sink, buffers: make(chan []byte, max(jobs, 1)+1)}
	w.group, w.ctx = errgroup.WithContext(ctx)
	for range max(jobs, 1) {
		w.buffers <- nil
	}
	return w, w.ctx
}

func (w *partWriter) beginTar(tablespace uint32) {
	w.flush()
	w.tars = append(w.tars, tarParts{tablespace: tablespace})
}

func (w *partWriter) write(data []byte) {
	if len(w.part)+len(data) > w.partBytes {
		w.flush()
	}
	if w.part == nil {
		w.part = make([]byte, 0, w.partBytes)
	}
	w.part = append(w.part, data...)
}

func (w *partWriter) flush() {
	if len(w.part) == 0 || len(w.tars) == 0 {
		return
	}
	tar, part, stored := &w.tars[len(w.tars)-1], w.part, new(string)
	tar.names = append(tar.names, stored)
	name := fmt.Sprintf("%dp%06d.tar", tar.tablespace, len(tar.names))
	w.group.Go(func() (err error) {
		defer func() { w.buffers <- part[:0] }()
		*stored, err = w.sink.Put(w.ctx, name, func(to io.Writer) error {
			_, err := to.Write(part)
			return err
		})
		return err
	})
	w.part = <-w.buffers
}

func (w *partWriter) close() (tars []baseTar, err error) {
	w.flush()
	err = w.group.Wait()
	for _, t := range w.tars {
		tar := baseTar{Tablespace: t.tablespace}
		for _, name := range t.names {
			tar.Parts = append(tar.Parts, *name)
		}
		tars = append(tars, tar)
	}
	return tars, err
}

package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// VersionedReader is what a back end's Get returns when it can tell an object from its replacement.
type VersionedReader struct {
	io.ReadCloser
	Version string
}

// resumingReader reads an object, and after a transient fault opens it again where it had got to.
type resumingReader struct {
	ctx       context.Context
	store     Store
	operation *operation
	key       string
	offset    int64
	version   string

	// body and attempt are those of the open stream; body is nil when there is none.
	body    io.ReadCloser
	attempt *attempt
	err     error
}

func (r *resumingReader) open() error {
	for r.ctx.Err() == nil {
		r.attempt = newAttempt(r.ctx, r.operation.policy.StallTimeout)
		body, err := r.store.Get(r.attempt.ctx, r.key, r.offset)
		r.attempt.pause()
		if err == nil {
			r.body = body
			if err = r.checkVersion(); err == nil {
				return nil
			}
		}
		if err := r.failed(err); err != nil {
			return err
		}
	}
	return r.operation.interrupted(r.ctx)
}

// checkVersion keeps the halves of two objects from being read as one.
func (r *resumingReader) checkVersion() error {
	body, ok := r.body.(VersionedReader)
	if !ok || body.Version == "" {
		return nil
	}
	if r.version != "" && r.version != body.Version {
		return Permanent(errors.New("the object was replaced while it was being read"))
	}
	r.version = body.Version
	return nil
}

func (r *resumingReader) Read(p []byte) (int, error) {
	for r.err == nil {
		if r.ctx.Err() != nil {
			r.err = r.operation.interrupted(r.ctx)
		} else if r.body == nil {
			r.err = r.open()
		} else if n := r.readOnce(p); n > 0 || len(p) == 0 {
			return n, nil
		}
	}
	return 0, r.err
}

func (r *resumingReader) readOnce(p []byte) int {
	r.attempt.resume()
	n, err := r.body.Read(p)
	r.attempt.pause()
	if n > 0 {
		r.offset += int64(n)
		r.operation.failures, r.operation.last = 0, nil
	}
	if err == io.EOF { // A wrapped EOF is a broken connection, not the object's end.
		r.err = io.EOF
	} else if err != nil {
		r.err = r.failed(err)
	}
	return n
}

func (r *resumingReader) failed(err error) error {
	err = r.attempt.explain(err)
	r.drop()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// Unwrapped, so that no decoder takes a fault of the store for an object that is too short.
		err = errors.New(err.Error())
	}
	return r.operation.failed(r.ctx, err)
}

func (r *resumingReader) drop() {
	if r.body != nil {
		_ = r.body.Close()
		r.body = nil
	}
	r.attempt.end()
}

func (r *resumingReader) Close() error {
	r.drop()
	r.err = fs.ErrClosed
	return nil
}

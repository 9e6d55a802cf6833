package bucket

import (
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/store"
)

const (
	// PartSize is all the memory that a Put needs, and puts 15 GiB in 1,000 parts. It does not grow,
	// as some stores refuse parts of unequal size.
	PartSize  = 16 << 20
	blockSize = 64 << 10
	// AbortTimeout fits in the grace period of a pod.
	AbortTimeout = 10 * time.Second
)

// Upload sends one object to an object store, which shows nothing of it before Finish.
type Upload interface {
	// SendPart sends a full part that is not the last.
	SendPart(ctx context.Context, part *Part) error
	// Finish sends the last part, which is empty only if the object is.
	Finish(ctx context.Context, part *Part) error
}

// PutInParts cuts what write writes into parts, and finishes the upload only if nothing failed.
func PutInParts(ctx context.Context, u Upload, explain func(error) error, write func(io.Writer) error) error {
	var part Part
	var failure error
	err := write(store.WriterFunc(func(p []byte) (n int, _ error) {
		for n < len(p) && failure == nil {
			if part.size < PartSize {
				n += part.fill(p[n:])
			} else if failure = explain(u.SendPart(ctx, &part)); failure == nil {
				part.size = 0
			}
		}
		return n, failure
	}))
	switch {
	case err != nil:
		return err
	case failure != nil:
		return failure
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if err := u.Finish(ctx, &part); err != nil {
		return explain(err) // a request that failed may still be reading the part
	}
	part.release()
	return nil
}

// TooManyParts is the error for an object that needs more parts than the store allows.
func TooManyParts(limit uint64) error {
	return store.Permanent(fmt.Errorf("an object cannot be larger than %s", humanize.IBytes(limit*PartSize)))
}

// blockPool keeps a run's memory at one part for each worker, and not at twice that in garbage.
var blockPool = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Part grows block by block, so that a small object costs little and nothing is copied twice.
type Part struct {
	blocks []*[blockSize]byte
	size   int64
}

// fill takes what fits in the current block.
func (b *Part) fill(p []byte) int {
	if b.size == int64(len(b.blocks))*blockSize {
		block, _ := blockPool.Get().(*[blockSize]byte)
		b.blocks = append(b.blocks, block)
	}
	n := copy(b.blocks[b.size/blockSize][b.size%blockSize:], p)
	b.size += int64(n)
	return n
}

func (b *Part) release() {
	for _, block := range b.blocks {
		blockPool.Put(block)
	}
	*b = Part{}
}

// ReadAt relies on Reader to stay within size.
func (b *Part) ReadAt(p []byte, offset int64) (int, error) {
	for n := 0; n < len(p); {
		at := offset + int64(n)
		n += copy(p[n:], b.blocks[at/blockSize][at%blockSize:])
	}
	return len(p), nil
}

// Size is the length of the part in bytes.
func (b *Part) Size() int64 { return b.size }

// Reader reads the part from its beginning.
func (b *Part) Reader() io.ReadSeeker { return io.NewSectionReader(b, 0, b.size) }

// MD5 returns the checksum of the part.
func (b *Part) MD5() []byte {
	hash := md5.New()
	_, _ = io.Copy(hash, b.Reader())
	return hash.Sum(nil)
}

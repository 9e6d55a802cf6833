package repository

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"sync"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

// An object is age(zstd(data)), or zstd(data) with no recipients. Each is coded on one goroutine,
// since chunks already keep every core busy.

const (
	// compressionWindow could be anything from 32 KiB to 4 MiB without a change in speed.
	compressionWindow = 1 << 20
	// maxWindow bounds the memory that a foreign object can demand.
	maxWindow = 32 << 20
)

var (
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(compressionWindow), zstd.WithZeroFrames(true)) // only bad options fail
		return e
	}}
	decoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // only bad options fail
		return d
	}}
)

func storedName(name string, encrypted bool) string {
	if encrypted {
		return name + ".zst.age"
	}
	return name + ".zst"
}

func encode(to io.Writer, recipients []age.Recipient, write func(io.Writer) error) error {
	finish := func() error { return nil }
	if len(recipients) > 0 {
		encrypter, err := age.Encrypt(to, recipients...)
		if err != nil {
			return err
		}
		to, finish = encrypter, encrypter.Close
	}
	compressor, _ := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(compressor)
	compressor.Reset(to)
	defer compressor.Reset(nil)
	if err := write(compressor); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	return finish()
}

// decode passes the plain data to read, and then reads to its end, where age and zstd make their checks.
func decode(from io.Reader, encrypted bool, identities Identities, read func(io.Reader) error) error {
	from = bufio.NewReaderSize(from, 128<<10)
	if encrypted {
		var err error
		if from, err = age.Decrypt(from, identities...); err != nil {
			return undecodable{err}
		}
	}
	decompressor, _ := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decompressor)
	if err := decompressor.Reset(from); err != nil {
		return undecodable{err}
	}
	defer decompressor.Reset(nil) //nolint:errcheck // it only lets go of the reader
	plain := &errorRecorder{Reader: decompressor}
	err := read(plain)
	if err == nil {
		_, _ = io.Copy(io.Discard, plain)
	}
	if plain.err != nil {
		return undecodable{plain.err}
	}
	return err
}

// undecodable is a failure of age or zstd, or of the reader beneath them.
type undecodable struct{ error }

func (u undecodable) Unwrap() error { return u.error }

// errorRecorder remembers the failure of a reader, which those above it may disguise.
type errorRecorder struct {
	io.Reader
	err error
}

func (t *errorRecorder) Read(p []byte) (int, error) {
	if t.err != nil {
		return 0, t.err
	}
	n, err := t.Reader.Read(p)
	if err != io.EOF { // only a bare EOF is the end of a stream
		t.err = err
	}
	return n, err
}

// digest measures stored bytes.
type digest struct {
	hash hash.Hash
	size int64
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return d.hash.Write(p)
}

func (d *digest) object(name string) Object {
	return Object{name, d.size, hex.EncodeToString(d.hash.Sum(nil))}
}

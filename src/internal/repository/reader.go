package repository

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Reader reads one backup, and never writes to the store. It implements engine.Source.
type Reader struct {
	Manifest
	repository *Repository
	identities Identities
	objects    map[string]Object
}

// Open reads a backup's manifest.
func (r *Repository) Open(ctx context.Context, id string, identities Identities) (*Reader, error) {
	b, err := r.readManifest(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case b == nil:
		return nil, fault.Errorf(fault.NoBackup, "the repository has no backup %s", id)
	case b.Refused != nil:
		return nil, b.Refusal()
	}
	return &Reader{b.Manifest, r, identities, seq.ToMap(b.Objects, func(o Object) (string, Object) { return o.Name, o })}, nil
}

// Describe returns the backup's databases. This is where a missing key shows.
func (r *Reader) Describe(ctx context.Context) ([]engine.Database, error) {
	var contents Contents
	err := r.Read(ctx, r.Contents, func(plain io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(plain, maxContentsBytes)).Decode(&contents); err != nil {
			return r.damaged(r.Contents, "is malformed: "+err.Error())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	agrees := slices.EqualFunc(contents.Databases, r.Databases, func(d engine.Database, t Total) bool {
		return d.Name == t.Name && d.Rows() == t.Rows
	})
	if contents.ID != r.ID || !agrees {
		return nil, r.damaged(r.Contents, "describes another backup than the manifest does")
	}
	return contents.Databases, nil
}

// Read implements engine.Source.
func (r *Reader) Read(ctx context.Context, name string, read func(io.Reader) error) error {
	encrypted := strings.HasSuffix(name, ".age")
	if encrypted && len(r.identities) == 0 {
		return errNoKey(r.Manifest, nil)
	}
	err := r.readStored(ctx, name, func(stored io.Reader) error { return decode(stored, encrypted, r.identities, read) })
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return errNoKey(r.Manifest, r.identities)
	}
	if _, ok := errors.AsType[undecodable](err); ok && ctx.Err() == nil {
		return r.damaged(name, "cannot be decoded: "+err.Error())
	}
	return err
}

// readStored checks the stored bytes even if read fails, so that damage is reported as such, by name,
// and not as whatever it did to the reader.
func (r *Reader) readStored(ctx context.Context, name string, read func(io.Reader) error) error {
	want, ok := r.objects[name]
	if !ok {
		return r.damaged(name, "is not in the manifest")
	}
	object, err := r.repository.store.Get(ctx, path.Join(r.ID, name), 0)
	if errors.Is(err, store.ErrNotFound) {
		return r.missing(ctx, name)
	} else if err != nil {
		return err
	}
	defer object.Close()

	seen := newDigest()
	stored := &errorRecorder{Reader: io.TeeReader(io.LimitReader(object, want.Size+1), seen)}
	readErr := read(stored)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, err := io.Copy(io.Discard, stored); err != nil {
		return fmt.Errorf("read %s/%s: %w", r.ID, name, err)
	}
	switch got := seen.object(name); {
	case got.Size < want.Size:
		return r.damaged(name, fmt.Sprintf("has %d of its %d bytes", got.Size, want.Size))
	case got != want:
		return r.damaged(name, "does not match its SHA-256")
	}
	return readErr
}

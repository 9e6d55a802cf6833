// Package repository is the stored format: a folder for each backup, and no catalog but the store.
// docs/format.md describes it for those who must read it without this code.
//
// What a crash leaves behind is decided by the order of writes. A run writes its start marker, its
// objects, its manifest and its verdict, in that order, so a backup is good only once it is whole.
// A removal deletes the verdict, then the manifest, and the start marker last. So a backup is never listed
// while objects of it are gone, what remains of it is swept, and a verdict without a manifest means a loss.
package repository

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// parallelism is how many small requests go to the store at once.
const parallelism = 8

// Repository holds the backups of one source.
type Repository struct {
	store store.Store
	// cache is nil unless the repository is from Cached.
	cache *catalogCache
}

// New returns the repository at the root of a store, which is from backends.Open or store.WithRetry.
func New(s store.Store) *Repository {
	return &Repository{store: s}
}

// Probe tests that the store takes, returns and deletes an object. A refused delete comes back
// apart, as it fails no backup.
func (r *Repository) Probe(ctx context.Context) (deleteErr, err error) {
	key, text := "holdfast-check", []byte("Holdfast writes this to test the store. It may be deleted.\n")
	if err = r.putBytes(ctx, key, text); err != nil {
		// Under a retention policy, what an earlier check could not delete cannot be replaced either.
		if _, left, _ := r.get(ctx, key, 0); left {
			key += "-" + rand.Text()[:10]
			err = r.putBytes(ctx, key, text)
		}
	}
	if err != nil {
		return nil, err
	}
	// Another check may have deleted it already.
	if _, _, err := r.get(ctx, key, maxRecordBytes); err != nil {
		return nil, err
	}
	return r.store.Delete(ctx, key), nil
}

// get returns up to limit+1 bytes of an object, so that the caller can tell one that is too large.
func (r *Repository) get(ctx context.Context, key string, limit int64) (data []byte, found bool, err error) {
	object, err := r.store.Get(ctx, key, 0)
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer object.Close()
	data, err = io.ReadAll(io.LimitReader(object, limit+1))
	return data, true, err
}

func (r *Repository) putBytes(ctx context.Context, key string, data []byte) error {
	return r.store.Put(ctx, key, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// putRecord writes a plain JSON file, and reads it back: no checksum covers these.
func putRecord[T any](ctx context.Context, r *Repository, folder, name string, record T) error {
	data, err := json.MarshalIndent(record, "", " ")
	if err != nil {
		return fmt.Errorf("encode %s: %w", name, err)
	}
	data = append(data, '\n')
	key := path.Join(folder, name)
	if err := r.putBytes(ctx, key, data); err != nil {
		return err
	}
	stored, _, err := r.get(ctx, key, int64(len(data)))
	if err == nil && string(stored) != string(data) {
		_ = r.store.Delete(ctx, key) // a garbled record would make its backup unreadable for good
		return fault.Errorf(fault.StoreFailed, "the store accepted %s, but does not give it back as it was written", key)
	}
	return err
}

package repository

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// cacheFolder holds what only saves work. A file in it is never replaced, as some buckets refuse that: a newer one of the
// same kind takes its place.
const (
	cacheFolder = "cache"
	cacheSuffix = ".json.zst"
	// maxCacheBytes has room for some 100,000 backups.
	maxCacheBytes = 128 << 20
)

// cacheListing is the names in cacheFolder, sorted.
type cacheListing []string

func (r *Repository) listCache(ctx context.Context) (cacheListing, error) {
	return r.store.List(ctx, cacheFolder)
}

func (l cacheListing) of(kind string) []string {
	return seq.Filter(l, func(name string) bool { return strings.HasPrefix(name, kind+"-") })
}

// newest returns "" if there is no file of that kind.
func (l cacheListing) newest(kind string) string {
	whole := seq.Filter(l.of(kind), func(name string) bool { return strings.HasSuffix(name, cacheSuffix) })
	return slices.Max(append(whole, ""))
}

// readCache returns the zero value for a file that is missing or cannot be read.
func readCache[T any](ctx context.Context, r *Repository, name string) (value T) {
	if name == "" {
		return value
	}
	data, _, err := r.get(ctx, path.Join(cacheFolder, name), maxCacheBytes)
	var stored T
	if err == nil && decode(bytes.NewReader(data), false, nil, func(plain io.Reader) error {
		return json.NewDecoder(io.LimitReader(plain, maxCacheBytes)).Decode(&stored)
	}) == nil {
		return stored
	}
	return value
}

// writeCache stores a value in place of the files of its kind that were listed, and returns its name.
func writeCache[T any](ctx context.Context, r *Repository, listed cacheListing, kind string, value T) (string, error) {
	name := kind + "-" + NewID(time.Now()) + cacheSuffix
	err := r.store.Put(ctx, path.Join(cacheFolder, name), func(w io.Writer) error {
		return encode(w, nil, func(plain io.Writer) error { return json.NewEncoder(plain).Encode(value) })
	})
	if err != nil {
		return "", err
	}
	r.discardCached(ctx, listed.of(kind))
	return name, nil
}

// discardCached stops at the first refusal, as a bucket that retains one file also retains the newer ones.
func (r *Repository) discardCached(ctx context.Context, oldestFirst []string) {
	for _, name := range oldestFirst {
		if r.store.Delete(ctx, path.Join(cacheFolder, name)) != nil {
			return
		}
	}
}

func (r *Repository) removeCache(ctx context.Context) error {
	return r.deleteIn(ctx, cacheFolder, func(name string) bool {
		kind, _, _ := strings.Cut(name, "-")
		return slices.Contains([]string{catalogKind, changeKind, recheckedKind}, kind)
	})
}

// Package backends picks a store by its URL. It is the only package that imports every store.
package backends

import (
	"context"
	"regexp"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/azure"
	"github.com/holdfast-db/holdfast/src/internal/store/file"
	"github.com/holdfast-db/holdfast/src/internal/store/gcs"
	"github.com/holdfast-db/holdfast/src/internal/store/s3"
)

// objectStores has a line for each store besides a directory.
var objectStores = []struct {
	scheme, form string
	open         func(context.Context, store.Config) (store.Store, error)
}{
	{"s3", "bucket/prefix", s3.Open},
	{"gs", "bucket/prefix", gcs.Open},
	{"azblob", "container/prefix", azure.Open},
}

// Open returns the store that config names, with the default retries.
// It creates nothing and does not ask the store whether it is there.
func Open(ctx context.Context, config store.Config) (store.Store, error) {
	return OpenWith(ctx, config, store.RetryPolicy{})
}

// OpenWith is Open with other retries.
func OpenWith(ctx context.Context, config store.Config, policy store.RetryPolicy) (store.Store, error) {
	backend, err := openBackend(ctx, config)
	if err != nil {
		return nil, err
	}
	return store.WithRetry(backend, policy), nil
}

func openBackend(ctx context.Context, config store.Config) (store.Store, error) {
	if isDirectory(config.URL) {
		return file.Open(ctx, config)
	}
	scheme, forms := schemeOf(config.URL), []string{"a path"}
	for _, s := range objectStores {
		if s.scheme == scheme {
			return s.open(ctx, config)
		}
		forms = append(forms, s.scheme+"://"+s.form)
	}
	choices := strings.Join(forms[:len(forms)-1], ", ") + " or " + forms[len(forms)-1]
	if scheme == "" {
		return nil, fault.Errorf(fault.InvalidInput, "no store is named; give %s", choices)
	}
	return nil, fault.Errorf(fault.InvalidInput, "the scheme %s:// is not supported; give %s", scheme, choices)
}

// Schemes returns the URL schemes of the object stores.
func Schemes() (schemes []string) {
	for _, s := range objectStores {
		schemes = append(schemes, s.scheme)
	}
	return schemes
}

// schemePattern matches "s3:/bucket" and "s3:bucket" too, which must not become local directories.
var schemePattern = regexp.MustCompile(`^(?i)(?:([a-z][a-z0-9+.-]*):/|(` + strings.Join(Schemes(), "|") + `):)`)

func schemeOf(location string) string {
	match := schemePattern.FindStringSubmatch(strings.TrimSpace(location))
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1] + match[2])
}

func isDirectory(location string) bool {
	scheme := schemeOf(location)
	return scheme == "file" || scheme == "" && strings.TrimSpace(location) != ""
}

// Directory returns the absolute path of a store that is a directory.
func Directory(location string) (dir string, ok bool) {
	dir, err := file.Path(location)
	return dir, err == nil && isDirectory(location)
}

// SpaceOf returns the room that a directory store has. It returns false for any other store.
func SpaceOf(location string) (file.Space, bool) {
	if dir, ok := Directory(location); ok {
		return file.SpaceOf(dir)
	}
	return file.Space{}, false
}

// Package store is the interface to where backups are kept, with the retries that every store gets.
// Each store is a package below this one, and package backends picks one by its URL.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// ErrNotFound means that the store answered, and has no such object. A missing bucket, a missing
// permission or a store that cannot be reached is never ErrNotFound.
var ErrNotFound = errors.New("no such object")

// ErrCold marks the failure to read an object that is in an archive tier.
var ErrCold = errors.New("bring the object back from the archive tier, and keep lifecycle rules from archiving backups")

// Store holds objects under slash-separated keys, relative to its own root. Stores whose roots
// merely share a prefix, such as orders and orders-2, never see each other's objects.
// A Store is safe for concurrent use.
type Store interface {
	// Put stores what write writes, replacing any object of that key. The object appears whole and
	// durable, or not at all; if write fails, nothing appears and Put returns write's error.
	// Put may call write again after a transient fault, so each call must start from the beginning.
	// Memory use does not grow with the size of the object.
	Put(ctx context.Context, key string, write func(io.Writer) error) error
	// Get reads an object from offset on.
	Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error)
	// List returns what is directly in a folder ("" is the root), sorted, without the folder's own
	// name. The names of sub-folders end in "/". A folder that does not exist is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes an object. Removing one that is not there is no error.
	Delete(ctx context.Context, key string) error
	// Close releases connections.
	Close() error
}

// PartialSuffix ends the name of a file that a directory store is still writing, or that a killed
// process left. List shows such files and Delete removes them, so that they can be swept.
const PartialSuffix = ".partial"

// Config says where a store is and how to reach it.
type Config struct {
	// URL is a path, s3://bucket/prefix, gs://bucket/prefix or azblob://container/prefix.
	URL      string
	Endpoint string
	// Region and PathStyle are for S3 alone.
	Region    string
	PathStyle bool
	// CA holds PEM certificates to trust besides the system's.
	CA []byte
	// Credentials are the keys of a Secret, with their values as found. When nil, the cloud SDK
	// looks in its usual places: variables, files, workload identity.
	Credentials map[string]string
}

// checkKey refuses what could lead out of a store's root, or name one object in two ways.
func checkKey(key string) error {
	if key == "." || !fs.ValidPath(key) || strings.ContainsRune(key, 0) {
		return Permanent(fmt.Errorf("%q is not a path inside the store", key))
	}
	return nil
}

// FolderPrefix returns what the keys in a folder begin with.
func FolderPrefix(folder string) (string, error) {
	if folder == "" {
		return "", nil
	}
	folder = strings.TrimSuffix(folder, "/")
	return folder + "/", checkKey(folder)
}

// WriterFunc makes an io.Writer of a function.
type WriterFunc func([]byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }

package store

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const urlForms = "a path, s3://bucket/prefix, gs://bucket/prefix or azblob://container/prefix"

// Open returns the store that config names, with the default Patience.
// It creates nothing and does not ask the store whether it is there.
func Open(ctx context.Context, config Config) (Store, error) {
	return OpenWith(ctx, config, Patience{})
}

// OpenWith is Open with another Patience.
func OpenWith(ctx context.Context, config Config, patience Patience) (Store, error) {
	backend, err := openBackend(ctx, config)
	if err != nil {
		return nil, err
	}
	return WithRetry(backend, patience), nil
}

func openBackend(ctx context.Context, config Config) (Store, error) {
	switch scheme := schemeOf(config.URL); scheme {
	case "", "file":
		dir, err := directoryOf(config.URL)
		if err != nil {
			return nil, err
		}
		if config.Endpoint != "" || config.Region != "" || config.PathStyle {
			return nil, fault.Errorf(fault.InvalidInput, "a directory has no endpoint, region or path style; remove them, or give a bucket's URL")
		}
		return &fileStore{dir: dir}, nil
	case "s3":
		return openS3(ctx, config)
	case "gs":
		return openGCS(ctx, config)
	case "azblob":
		return openAzure(config)
	default:
		return nil, fault.Errorf(fault.InvalidInput, "no store speaks %s://; give %s", scheme, urlForms)
	}
}

// schemePattern matches "s3:/bucket" and "s3:bucket" too, which must not become local directories.
var schemePattern = regexp.MustCompile(`^(?i)(?:([a-z][a-z0-9+.-]*):/|(s3|gs|azblob):)`)

func schemeOf(location string) string {
	match := schemePattern.FindStringSubmatch(strings.TrimSpace(location))
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1] + match[2])
}

// Directory returns the absolute path of a store that is a directory.
func Directory(location string) (dir string, ok bool) {
	dir, err := directoryOf(location)
	return dir, err == nil
}

// directoryOf returns the absolute path for a path or a file:// URL.
func directoryOf(location string) (string, error) {
	path := strings.TrimSpace(location)
	if schemeOf(path) != "" {
		u, err := url.Parse(path)
		if err != nil || u.Scheme != "file" || (u.Host != "" && u.Host != "localhost") || u.RawQuery != "" || u.Fragment != "" {
			return "", fault.Errorf(fault.InvalidInput, "the store's URL is not of the form file:///absolute/path")
		}
		path = u.Path
	}
	if path == "" {
		return "", fault.Errorf(fault.InvalidInput, "no store is named; give %s", urlForms)
	}
	dir, err := filepath.Abs(path)
	return dir, fault.With(fault.InvalidInput, err)
}

// checkKey refuses what could lead out of a store's root, or name one object in two ways.
func checkKey(key string) error {
	if key == "." || !fs.ValidPath(key) || strings.ContainsRune(key, 0) {
		return Permanent(fmt.Errorf("%q is not a path inside the store", key))
	}
	return nil
}

// folderPrefix returns what the keys in a folder begin with.
func folderPrefix(folder string) (string, error) {
	if folder == "" {
		return "", nil
	}
	folder = strings.TrimSuffix(folder, "/")
	return folder + "/", checkKey(folder)
}

package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

// mistypedURL matches a store's URL that has lost its colon.
var mistypedURL = regexp.MustCompile(`^(?i)(` + strings.Join(backends.Schemes(), "|") + `|file|https?)[;.]?//`)

// checkLocation returns the repository that was meant on the command line. A folder that is to be read
// must exist. A Job does not ask this, as its folder in a claim is made by the first run.
func checkLocation(location string, mustExist bool) (string, error) {
	location = strings.TrimSpace(location)
	dir, local := backends.Directory(location)
	if _, err := os.Stat(dir); !local || !errors.Is(err, fs.ErrNotExist) {
		return location, nil
	}
	switch first, rest, _ := strings.Cut(location, "/"); {
	case mistypedURL.MatchString(location):
		return "", fault.Errorf(fault.InvalidInput, "%s looks like a store's URL without its colon; "+
			"write it like s3://bucket/prefix, or begin a folder's name with ./", location)
	case first == "~": // a shell leaves it in quotes, and after --to=
		home, err := os.UserHomeDir()
		if err != nil || !filepath.IsAbs(home) {
			return "", fault.Errorf(fault.InvalidInput, "%s: there is no home directory; give the whole path", location)
		}
		return checkLocation(filepath.Join(home, rest), mustExist)
	case strings.HasPrefix(first, "~"):
		return "", fault.Errorf(fault.InvalidInput, "%s: the shell has not expanded %s; give the whole path", location, first)
	case mustExist:
		return "", fault.Errorf(fault.StoreFailed, "the folder %s does not exist; check the path, and that its disk is mounted", dir)
	}
	return location, nil
}

// whereElse says where the backups are if the user has named a folder above or inside a repository, else "".
func whereElse(ctx context.Context, r *repository.Repository) string {
	const most = 100
	if r.IsBackupFolder(ctx) {
		return "this is the folder of one backup; name the folder above it with --from, and the backup with --backup"
	}
	if below := r.Below(ctx); len(below) > 0 {
		return "there are repositories below it, so add one of these to --from: " + engine.UpTo(most, below)
	}
	return ""
}

package backup

import (
	"path/filepath"
	"strings"
)

// LockName returns Options.LockName for a repository. It is the same for the usual spellings of one repository.
func LockName(location string) string {
	location = strings.TrimPrefix(strings.TrimSpace(location), "file://")
	if strings.Contains(location, "://") {
		location, _, _ = strings.Cut(location, "?")
		return strings.TrimRight(location, "/")
	}
	if absolute, err := filepath.Abs(location); err == nil {
		return absolute
	}
	return location
}

package endpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// ReadMount returns the keys of a mounted Secret or ConfigMap, with their values untrimmed.
// One that is absent or empty is SecretMissing; one that lacks the mount's Key is SecretInvalid.
func ReadMount(mount Mount) (map[string]string, error) {
	values, err := ReadFiles(mount.Dir)
	if err != nil {
		return nil, fault.Errorf(fault.SecretInvalid, "read %s: %w", describe(mount), err)
	}
	if len(values) == 0 {
		return nil, fault.Errorf(fault.SecretMissing, "%s does not exist or is empty; create it in this namespace", describe(mount))
	}
	if _, ok := values[mount.Key]; !ok && mount.Key != "" {
		return nil, missingKey(mount, values, mount.Key, "")
	}
	return values, nil
}

// ReadFiles returns the keys of a mounted Secret or ConfigMap, all from one version of it.
func ReadFiles(dir string) (map[string]string, error) {
	// The kubelet points this link at each new version, and then removes the old one.
	link := filepath.Join(dir, "..data")
	for {
		version, _ := os.Readlink(link) // a plain directory has none
		values, err := readFiles(filepath.Join(dir, version))
		if now, _ := os.Readlink(link); now == version {
			return values, err
		}
	}
}

func readFiles(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	values := map[string]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "..") || entry.IsDir() {
			continue
		}
		value, err := ReadFile(filepath.Join(dir, entry.Name()), MaxFileBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has just been removed.
		}
		if err != nil {
			return nil, err
		}
		values[entry.Name()] = value
	}
	return values, nil
}

func describe(mount Mount) string {
	return cmp.Or(mount.Kind, "Secret") + ` "` + mount.Name + `"`
}

// missingKey lists the names of the keys, and never a value.
func missingKey(mount Mount, values map[string]string, wanted, remedy string) error {
	if remedy != "" {
		remedy = "; " + remedy
	}
	return fault.Errorf(fault.SecretInvalid, "%s has no %s (its keys: %s)%s",
		describe(mount), wanted, strings.Join(slices.Sorted(maps.Keys(values)), ", "), remedy)
}

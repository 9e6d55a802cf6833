package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FrozenDir has a directory for each release, with what that release stored and accepted.
func FrozenDir(t testing.TB) string { return filepath.Join(Root(t), "tests", "testdata", "frozen") }

// EachRelease runs a parallel test on each directory in FrozenDir.
func EachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Helper()
	dirs, err := filepath.Glob(filepath.Join(FrozenDir(t), "[0-9]*"))
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			test(t, dir)
		})
	}
}

// FreezeDir is where tests first write what this version stores and offers, or "" unless HOLDFAST_FREEZE names a release.
func FreezeDir(t testing.TB) string {
	if release := os.Getenv("HOLDFAST_FREEZE"); release != "" {
		return filepath.Join(FrozenDir(t), release)
	}
	return ""
}

// Freeze writes a file in FreezeDir, unless that is unset or has the file.
func Freeze(t testing.TB, name string, content []byte) {
	t.Helper()
	path := filepath.Join(FreezeDir(t), name)
	if _, err := os.Stat(path); FreezeDir(t) != "" && err != nil {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, content, 0o644))
	}
}

// KeepsInterface fails unless promises has each line that any release has in interfaces/<name>.txt.
func KeepsInterface(t *testing.T, name string, promises []string) {
	t.Helper()
	require.NotEmpty(t, promises)
	file, promises := filepath.Join("interfaces", name+".txt"), slices.Compact(slices.Sorted(slices.Values(promises)))
	Freeze(t, file, []byte(strings.Join(promises, "\n")+"\n"))
	EachRelease(t, func(t *testing.T, release string) {
		frozen, err := os.ReadFile(filepath.Join(release, file))
		require.NoError(t, err)
		gone := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(frozen)), "\n"),
			func(line string) bool { return slices.Contains(promises, line) })
		assert.Empty(t, Harmful(t, gone), "these have been removed or changed")
	})
}

// Harmful returns the changes to an interface that harmless.txt does not list.
func Harmful(t testing.TB, changes []string) []string {
	t.Helper()
	listed, err := os.ReadFile(filepath.Join(FrozenDir(t), "harmless.txt"))
	require.NoError(t, err)
	return slices.DeleteFunc(changes, func(change string) bool { return strings.Contains(string(listed), "\n"+change+"\n") })
}

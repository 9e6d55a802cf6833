//go:build release

package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

var lastRelease = flag.String("last-release", "", "its entry in tests/tools/versions")

// released returns the same shell with the last release's program.
func (s *shell) released() *shell {
	old := *s
	old.program = filepath.Join(testenv.Bin(s.t, *lastRelease), "holdfast")
	require.NotEqual(s.t, s.run("--version"), old.run("--version"))
	return &old
}

func TestWhatTheLastReleaseWroteIsVerifiedRestoredAndPrunedInEachStore(t *testing.T) {
	t.Parallel()
	stores := maps.Clone(clouds)
	stores["a folder"] = func(s *shell) (string, []string) { return s.t.TempDir(), nil }
	for name, prepare := range stores {
		for _, flavor := range frozenFlavors {
			t.Run(name+"/"+flavor, func(t *testing.T) {
				t.Parallel()
				s := frozenShell(t, filepath.Join(testenv.FrozenDir(t), "0.1.0"), flavor)
				repo, flags := prepare(s)
				takeOverRepository(t, s, repo, flags)
			})
		}
	}
}

func takeOverRepository(t *testing.T, s *shell, repo string, store []string) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	old, from := s.released(), append([]string{"--from", repo}, store...)
	encrypt, decrypt := append([]string{"--recipient", key.Recipient().String()}, store...), []string{"--identity", writeFile(t, key.String())}
	states := func(s *shell) map[string]report.State {
		states := map[string]report.State{}
		for _, b := range decode[[]output.Backup](t, s.run(append([]string{"list", "-o", "json"}, from...)...)) {
			states[b.ID] = b.State
		}
		return states
	}
	restoresWhole := func(by *shell, name string) {
		by.run(slices.Concat([]string{"restore", "--target", s.server.URL(s.db + name)}, from, decrypt)...)
		s.requireSame(s.db + name)
	}

	pinned := old.backUp(repo, encrypt...)
	old.run(append([]string{"pin", "--backup", pinned}, from...)...)
	old.backUp(repo, encrypt...)
	s.server.Exec(t, s.db, "CREATE TABLE later AS SELECT 1 AS n")
	newest := old.backUp(repo, encrypt...)
	require.Len(t, states(s), 3)
	assert.Equal(t, states(old), states(s))

	s.run(slices.Concat([]string{"verify"}, from, decrypt)...)
	restoresWhole(s, "_new")
	s.run(append([]string{"prune", "--retention", "1"}, from...)...)
	assert.Equal(t, map[string]report.State{pinned: report.Checksummed, newest: report.Verified}, states(s))

	// A run takes the old backups for its own server's, and the old release can still use what it leaves.
	s.server.Exec(t, s.db, "INSERT INTO later VALUES (2)")
	newest = s.backUp(repo, append(encrypt, "--verify", "restore", "--retention", "1")...)
	assert.Equal(t, map[string]report.State{pinned: report.Checksummed, newest: report.Verified}, states(old))
	restoresWhole(old, "_old")
}

func TestTheLastReleaseDeletesNothingThatItDoesNotKnow(t *testing.T) {
	forEachEngine(t, func(t *testing.T, a *archived) {
		a.encrypted()
		streamer := a.stream()
		a.prove()
		for range 21 { // a catalog of more than twenty is cached
			a.backUp(a.repo, append(a.encrypt, "--retention", "30")...)
		}
		var physical string
		if a.pg != nil {
			physical = a.prove("--method", "physical", "--retention", "30").ID
		}
		a.exec("DELETE FROM orders WHERE id > 1100")
		want, moment := a.contents(), a.moment()
		streamer.stop()
		require.NoError(t, os.WriteFile(filepath.Join(a.repo, "adopted.json"), []byte("{}"), 0o600))
		before := filesIn(t, a.repo)
		maps.DeleteFunc(before, func(path, _ string) bool {
			folder, _, _ := strings.Cut(path, "/")
			_, pinned := before[folder+"/pin.json"]
			return repository.IsID(folder) && folder != physical && !pinned
		})
		for _, prefix := range []string{"archive/", "history/", "cache/catalog-", "cache/rechecked-"} {
			require.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(path string) bool { return strings.HasPrefix(path, prefix) }), prefix)
		}

		old := a.released()
		newest := old.backUp(a.repo, append(a.encrypt, "--verify", "restore", "--retention", "1")...)
		old.run("prune", "--from", a.repo, "--retention", "1")
		require.Len(t, a.ids(a.repo), 2, "its own, and the physical backup or the base")
		after := filesIn(t, a.repo)
		for path, content := range before {
			assert.Equal(t, content, after[path], path)
		}

		assert.Equal(t, want, a.restored("--at", exactly(moment)))
		assert.Contains(t, a.run("report", "--from", a.repo, "-o", "json"), newest)
		a.stream()
		a.prove()
	})
}

// filesIn returns the hash of each file.
func filesIn(t *testing.T, dir string) map[string]string {
	files, tree := map[string]string{}, os.DirFS(dir)
	require.NoError(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		files[path] = fmt.Sprintf("%x", sha256.Sum256(content))
		return err
	}))
	return files
}

//go:build e2e && chaos

package harness

import (
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const branch = "main"

// GitRepository is a work tree whose commits are served over HTTP on loopback.
type GitRepository struct {
	t        *testing.T
	dir, url string
}

// ServeGit starts a repository with a copy of a directory of the source tree, and no commit.
func ServeGit(t *testing.T, source string) *GitRepository {
	t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	r := &GitRepository{t: t, dir: t.TempDir()}
	require.NoError(t, os.CopyFS(r.dir, os.DirFS(filepath.Join(testenv.Root(t), source))))
	r.Git("init", "--initial-branch", branch)

	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + r.dir, "GIT_HTTP_EXPORT_ALL=1"}})
	t.Cleanup(server.Close)
	r.url = server.URL + "/.git"
	return r
}

// Git runs git in the work tree, without the user's settings, and returns what it prints.
func (r *GitRepository) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git",
		append([]string{"-c", "user.name=Holdfast", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// Commit commits the whole work tree, even if nothing has changed.
func (r *GitRepository) Commit(message string) {
	r.t.Helper()
	r.t.Log("commit:", message)
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "--message", message)
}

// Remove deletes a file.
func (r *GitRepository) Remove(file string) {
	r.t.Helper()
	require.NoError(r.t, os.Remove(filepath.Join(r.dir, file)))
}

// Replace changes a text that a file has exactly once.
func (r *GitRepository) Replace(file, old, replacement string) {
	r.t.Helper()
	content := r.read(file)
	require.Equal(r.t, 1, strings.Count(content, old), "how often %s has %q", file, old)
	r.write(file, strings.Replace(content, old, replacement, 1))
}

// AddResource writes a manifest, and lists it in the kustomization.yaml beside it.
func (r *GitRepository) AddResource(file, manifest string) {
	r.t.Helper()
	r.write(file, manifest)
	dir, name := filepath.Split(file)
	r.Replace(dir+"kustomization.yaml", "resources:\n", "resources:\n  - "+name+"\n")
}

func (r *GitRepository) read(file string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, file))
	require.NoError(r.t, err)
	return string(content)
}

func (r *GitRepository) write(file, content string) {
	r.t.Helper()
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, file), []byte(content), 0o600))
}

//go:build e2e

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheTutorialWorksAsWritten(t *testing.T) {
	n := harness.New(t)
	reader := newTutorialReader(t, n)
	query := func(sql string) string {
		return strings.TrimSpace(n.Kubectl("exec", "shop-0", "--", "psql", "-XAt", "-h", "/tmp", "-U", "postgres", "app",
			"-c", sql))
	}
	const contents = "SELECT count(*), md5(string_agg(i::text, ',' ORDER BY id)) FROM invoices i"

	// "make e2e" depends on the same two targets, so the installation is done.
	require.Equal(t, "make up build\nexport PATH=\"$PWD/bin:$PATH\"\n", reader.next("Install Holdfast"))

	reader.follow("Start a database")
	original := query(contents)
	require.Regexp(t, `^1000\|`, original)

	assert.Contains(t, reader.follow("Take a verified backup"), "Verified")
	assert.Equal(t, "Verified", n.Kubectl("get", "dbbackup/shop-nightly", "-o", "jsonpath={.status.backups[0].state}"))

	reader.follow("Lose a table")
	require.Equal(t, "t", query("SELECT to_regclass('invoices') IS NULL"))

	reader.follow("Restore the table")
	assert.Equal(t, original, query(contents))
	assert.Equal(t, "app|t", query("SELECT tableowner, hasindexes FROM pg_tables WHERE tablename = 'invoices'"))

	reader.follow("Clean up")
	assert.Empty(t, n.Kubectl("get", "db,dbbackup,dbrestore", "-o", "name"))
	n.Kubectl("get", "pvc", "data-shop-0", "shop-nightly-backups")
	assert.Empty(t, reader.steps, "the tutorial has steps that this test does not run")
}

// tutorialStep is a section of the tutorial, with its sh blocks joined into one script.
type tutorialStep struct{ heading, script string }

// tutorialReader runs the tutorial's steps in order, in a shell whose kubectl defaults to the test's namespace.
type tutorialReader struct {
	t     *testing.T
	steps []tutorialStep
	env   []string
}

func newTutorialReader(t *testing.T, n *harness.Namespace) *tutorialReader {
	t.Helper()
	root, kubeconfig := testenv.Root(t), filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(n.Kubectl("config", "view", "--raw", "--flatten")), 0o600))
	n.Kubectl("config", "--kubeconfig", kubeconfig, "set-context", "--current", "--namespace", n.Name)
	path := os.Getenv("PATH") + string(os.PathListSeparator) + filepath.Join(root, "bin")
	reader := &tutorialReader{t: t, env: append(os.Environ(), "KUBECONFIG="+kubeconfig, "PATH="+path)}

	page, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	require.NoError(t, err)
	shellBlock := regexp.MustCompile("(?s)```sh\n(.*?)```")
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, body, _ := strings.Cut(section, "\n")
		var script strings.Builder
		for _, block := range shellBlock.FindAllStringSubmatch(body, -1) {
			script.WriteString(block[1])
		}
		if script.Len() > 0 {
			reader.steps = append(reader.steps, tutorialStep{heading: heading, script: script.String()})
		}
	}
	return reader
}

// next returns the script of the next step, which must have that heading.
func (r *tutorialReader) next(heading string) string {
	r.t.Helper()
	require.NotEmpty(r.t, r.steps, "the tutorial ends before %q", heading)
	step := r.steps[0]
	r.steps = r.steps[1:]
	require.Contains(r.t, step.heading, heading)
	return step.script
}

// follow runs the next step, and returns what it prints.
func (r *tutorialReader) follow(heading string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", r.next(heading))
	cmd.Env = r.env
	output, err := cmd.CombinedOutput()
	r.t.Logf("%s:\n%s", heading, output)
	require.NoError(r.t, err, heading)
	return string(output)
}

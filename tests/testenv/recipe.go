package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FollowRecipe runs the block under a heading of docs/format.md in dir, with age and the programs in bin on the PATH.
func FollowRecipe(t testing.TB, heading, dir, bin string, env ...string) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(Root(t), "docs", "format.md"))
	require.NoError(t, err)
	recipe := regexp.MustCompile("(?s)## " + heading + "\n.*?A test runs this block. -->\n```bash\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, recipe, heading)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", string(recipe[1]))
	path := strings.Join([]string{bin, Bin(t, "age"), os.Getenv("PATH")}, string(os.PathListSeparator))
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + path}, env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

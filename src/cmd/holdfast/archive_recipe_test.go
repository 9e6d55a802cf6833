package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheDocumentedRecipeRecoversAcrossAFailoverWithoutHoldfast(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "format.md"))
	require.NoError(t, err)
	recipe := regexp.MustCompile("(?s)## Recover to a moment by hand.*?```bash\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, recipe)

	a := newArchived(t, 17, testenv.WithSetting("wal_keep_size", "64MB")).encrypted()
	set := a.replicate(2)
	a.source = set.url(archiver, "secret", a.db)
	a.stream()
	writers := startClients(t, set.url(testenv.PostgresUser, testenv.PostgresPassword, a.db), 1)
	a.run(a.runArgs("--verify", "checksum")...)
	a.fillSegment()
	a.pg = set.failOver()
	writers.awaitMore(5)
	writers.stop()
	a.fillSegment()
	want, before := a.contents(), a.moment()
	a.exec("DROP TABLE orders")
	a.moment()

	recovered := testenv.StartPostgresOn(t, a.pg.Major, func(dir string) {
		cmd := exec.CommandContext(t.Context(), "bash", "-c", string(recipe[1]))
		cmd.Dir, cmd.Env = a.files("*")[0], []string{
			"PATH=" + strings.Join([]string{a.pg.Bin, testenv.Bin(t, "age"), os.Getenv("PATH")}, string(os.PathListSeparator)),
			"BASE=" + filepath.Base(a.files("*/base/*")[0]), "DATA=" + dir, "KEY=" + a.decrypt[1],
			"AT=" + before.UTC().Format("2006-01-02 15:04:05.000000+00"),
		}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		a.pg.Own(t, dir)
	})
	assert.Equal(t, want, rowsIn(recovered.Contents(t, a.db)))
}

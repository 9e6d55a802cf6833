//go:build bench

package bench

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const (
	scratchVolumeBytes = 256 << 20
	// wideRows of about 1 KiB take over ten times that volume.
	wideRows = 2_700_000
)

// TestAnySize verifies a table on a real volume of a tenth of its size, and then again with one wrong row in the backup.
func TestAnySize(t *testing.T) {
	t.Run("Postgres", func(t *testing.T) {
		pg := testenv.StartPostgres(t, postgresMajor, testenv.WithSetting("wal_level", "minimal"), testenv.WithSetting("max_wal_senders", "0"))
		db := pg.CreateDatabase(t)
		pg.Exec(t, db, fmt.Sprintf(`CREATE TABLE wide AS SELECT i AS id, 'row ' || i || '.' || repeat(md5(i::text), 31) AS body
			FROM generate_series(1, %d) i; ALTER TABLE wide ADD PRIMARY KEY (id); CREATE TABLE notes AS SELECT 1 AS id`, scaled(wideRows)))
		verifyOnSmallVolume(t, "PostgreSQL", pg.URL(db), pg.Bin, pg.Query(t, db, "SELECT pg_table_size('wide')")[0][0])
	})
	t.Run("MySQL", func(t *testing.T) {
		my := testenv.StartMySQL(t, testenv.MySQL84, testenv.WithFlags("--skip-log-bin", "--innodb-buffer-pool-size=1G"))
		db := my.CreateDatabase(t)
		my.Exec(t, db, fmt.Sprintf(`ALTER INSTANCE DISABLE INNODB REDO_LOG; SET cte_max_recursion_depth = %d;
			CREATE TABLE wide (id int PRIMARY KEY, body text); CREATE TABLE notes SELECT 1 AS id;
			INSERT INTO wide WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
			SELECT i, concat('row ', i, '.', repeat(md5(i), 31)) FROM n; ANALYZE TABLE wide`, scaled(wideRows)))
		size := my.Query(t, db, "SELECT data_length FROM information_schema.TABLES WHERE table_schema = database() AND table_name = 'wide'")
		verifyOnSmallVolume(t, "MySQL", my.URL(db), my.Bin, size[0][0])
	})
}

func verifyOnSmallVolume(t *testing.T, title, source, bin, tableBytes string) {
	repository := t.TempDir()
	volume, err := os.MkdirTemp("", "holdfast-volume-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.Remove(volume) })
	holdfast := func(args ...string) (output string, seconds float64) {
		mount := []string{"--mount", "sh", "-c", fmt.Sprintf(`mount -t tmpfs -o size=%d tmpfs "$TMPDIR" && exec "$@"`, scratchVolumeBytes), "sh"}
		if os.Geteuid() != 0 {
			mount = append([]string{"--map-current-user", "--keep-caps"}, mount...)
		}
		cmd := exec.CommandContext(t.Context(), "unshare", slices.Concat(mount, []string{builtProgram(t, "holdfast")}, args)...)
		cmd.Env = append(os.Environ(), "TMPDIR="+volume, "PATH="+bin+":/usr/bin:/bin")
		began := time.Now()
		said, _ := cmd.CombinedOutput()
		return string(said), time.Since(began).Seconds()
	}
	output, seconds := holdfast("backup", "--source", source, "--to", repository, "-o", "json")
	require.Contains(t, output, `"RestoredInParts"`)
	require.NotContains(t, output, "starting over")

	plantWrongRow(t, repository, "row 2.", "row 3.")
	output, _ = holdfast("verify", "--from", repository, "--scratch-size", fmt.Sprint(scratchVolumeBytes))
	require.Regexp(t, `wide has the source's \d+ rows in number, but not in content`, output)
	size, err := strconv.ParseFloat(tableBytes, 64)
	require.NoError(t, err)
	publish(t, title+": a table that does not fit the scratch volume", []string{"Table", "Volume", "Verified run", "A wrong row"},
		[]string{measured("%.0f MiB", size/mebibyte), measured("%.0f MiB", scratchVolumeBytes/mebibyte), measured("%.0f s", seconds), "caught"})
}

// plantWrongRow changes a chunk and corrects the manifest, so that no checksum tells.
func plantWrongRow(t *testing.T, repository, old, replacement string) {
	chunks, err := filepath.Glob(filepath.Join(repository, "*", "1-0*.zst"))
	require.NoError(t, err)
	entry := func(stored []byte) *regexp.Regexp {
		return regexp.MustCompile(fmt.Sprintf(`"size": ?%d,\s*"sha256": ?"%x"`, len(stored), sha256.Sum256(stored)))
	}
	for _, chunk := range chunks {
		stored, err := os.ReadFile(chunk)
		require.NoError(t, err)
		plain, err := zstd.DecodeTo(nil, stored)
		require.NoError(t, err)
		if !bytes.Contains(plain, []byte(old)) {
			continue
		}
		forged := zstd.EncodeTo(nil, bytes.Replace(plain, []byte(old), []byte(replacement), 1))
		path := filepath.Join(filepath.Dir(chunk), "manifest.json")
		manifest, err := os.ReadFile(path)
		require.NoError(t, err)
		manifest = entry(stored).ReplaceAll(manifest, fmt.Appendf(nil, `"size": %d, "sha256": "%x"`, len(forged), sha256.Sum256(forged)))
		require.NoError(t, errors.Join(os.WriteFile(chunk, forged, 0o600), os.WriteFile(path, manifest, 0o600)))
		return
	}
	t.Fatalf("no chunk has %q", old)
}

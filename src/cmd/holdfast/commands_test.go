package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestBackUpListVerifyAndRestore(t *testing.T) {
	t.Parallel()
	for name, repoOf := range map[string]func(*shell) string{
		"a directory": func(s *shell) string { return filepath.Join(s.t.TempDir(), "not", "yet", "made") },
		"S3": func(s *shell) string {
			s3 := testenv.SharedS3(s.t)
			s.env = append(s.env, s3.Env()...)
			return "s3://" + s3.CreateBucket(s.t) + "/orders"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			repo := repoOf(s)
			if !filepath.IsAbs(repo) { // a local folder must exist
				assert.JSONEq(t, "[]", s.run("list", "--from", repo, "-o", "json"))
			}
			neighbour := s.backUp(repo + "-2")
			oldest := s.backUp(repo)
			kept := s.backUp(repo + "/")

			out := s.run("backup", "--source", s.pg.URL(s.db), "--to", repo, "--retention", "2", "--jobs", "3")
			assert.Contains(t, out, "Verified: restored, and all 1,200 rows matched the source.\nPruned "+oldest)
			assert.Equal(t, []string{neighbour}, s.ids(repo+"-2"))

			// These names are the contract, so they are spelt out here.
			listed := decode[[]struct {
				ID           string    `json:"id"`
				Time         time.Time `json:"time"`
				Rows         int64     `json:"rows"`
				Bytes        int64     `json:"bytes"`
				Recipients   []string  `json:"recipients"`
				Verification struct {
					Method string    `json:"method"`
					Result string    `json:"result"`
					Time   time.Time `json:"time"`
				} `json:"verification"`
			}](t, s.run("list", "--from", repo, "-o", "json"))
			require.Len(t, listed, 2)
			assert.Equal(t, kept, listed[1].ID)
			assert.EqualValues(t, 1200, listed[0].Rows)
			assert.Positive(t, listed[0].Bytes)
			assert.Equal(t, []string{}, listed[0].Recipients)
			assert.Equal(t, "restore passed, checksum passed", fmt.Sprintf("%s %s, %s %s",
				listed[0].Verification.Method, listed[0].Verification.Result, listed[1].Verification.Method, listed[1].Verification.Result))
			assert.True(t, listed[0].Verification.Time.After(listed[0].Time))

			assert.Contains(t, s.run("verify", "--from", repo, "--backup", kept), "Verified")
			assert.Regexp(t, kept+` +\S+ +Verified +1,200 `, s.run("list", "--from", repo))

			assert.Contains(t, s.run("restore", "--from", repo, "--target", s.pg.URL(s.db+"_copy")), listed[0].ID)
			s.requireSame(s.db + "_copy")
		})
	}
}

func TestEncryptedBackupsVerifyWithoutAPrivateKeyAndNameAMissingOne(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	keys := make([]*age.X25519Identity, 3)
	for i := range keys {
		var err error
		keys[i], err = age.GenerateX25519Identity()
		require.NoError(t, err)
	}
	first, second, stranger := keys[0].Recipient().String(), keys[1].Recipient().String(), keys[2].Recipient().String()
	assert.Contains(t, s.run("backup", "--source", s.pg.URL(s.db), "--to", repo,
		"--recipient", first, "--recipients-file", writeFile(t, "# ops\r\n"+second+"\r\n")), "Verified")

	files, err := filepath.Glob(filepath.Join(repo, "*Z-*", "*"))
	require.NoError(t, err)
	evidence, err := filepath.Glob(filepath.Join(repo, "history", "*", "*"))
	require.NoError(t, err)
	for _, file := range append(files, evidence...) {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		if filepath.Ext(file) == ".json" {
			assert.NotContains(t, string(data), "orders", "no table is named in the clear")
		} else {
			assert.True(t, strings.HasPrefix(string(data), "age-encryption.org/v1\n"), file)
		}
	}
	s.run("verify", "--from", repo, "--mode", "checksum")

	restore := []string{"restore", "--from", repo, "--target", s.pg.URL(s.db + "_copy")}
	for _, args := range [][]string{restore, {"verify", "--from", repo}, {"export", "--from", repo}} {
		r := s.try(args...)
		assert.Equal(t, 8, r.code)
		assert.Contains(t, r.stderr, "is encrypted to "+first+", "+second+", and no private key was given")
		r = s.try(append(args, "--identity", writeFile(t, keys[2].String()))...)
		assert.Equal(t, 8, r.code)
		assert.Contains(t, r.stderr, "the private keys given belong to "+stranger)
	}
	s.run(append(restore, "--identity", writeFile(t, keys[2].String()), "--identity", writeFile(t, "# mine\r\n"+keys[1].String()+"\r\n"))...)
	s.requireSame(s.db + "_copy")
}

func TestVerifyingNeedsNothingOfTheCallersEnvironment(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	private := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	require.NoError(t, os.Mkdir(private, 0o700))
	s.env = append(s.env, "TMPDIR="+private, "PGHOSTADDR=127.0.0.1", "PGPORT=1", "PGUSER=someone", "PGCLIENTENCODING=LATIN1", "PGTZ=Asia/Tokyo")
	assert.Contains(t, s.run("backup", "--source", s.pg.URL(s.db), "--to", t.TempDir(), "--verify", "restore"), "Verified")
	left, err := os.ReadDir(private)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestPruneSaysWhyEachBackupStaysOrGoes(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	pinned, plain, onDemand, newest := s.backUp(repo), s.backUp(repo), s.backUp(repo, "--on-demand"), s.backUp(repo)
	s.run("pin", "--from", repo, pinned)

	assert.Equal(t, fmt.Sprintf(`ID                        ACTION   WHY
%s   keep     scheduled 1 of 1
%s   keep     on-demand 1 of 1
%s   remove   no rule keeps it
%s   keep     pinned
Dry run: nothing was removed.
`, newest, onDemand, plain, pinned), s.run("prune", "--from", repo, "--retention", "1", "--dry-run"))
	assert.Contains(t, s.run("prune", "--from", repo), "no retention is set")
	s.run("prune", "--from", repo, "--retention", "1", "--keep-within", "1h")
	assert.Len(t, s.ids(repo), 4)

	s.run("prune", "--from", repo, "--retention", "1")
	assert.Equal(t, []string{newest, onDemand, pinned}, s.ids(repo))
	s.run("unpin", "--from", repo, "--backup", pinned)
	s.run("prune", "--from", repo, "--retention", "1")
	assert.Equal(t, []string{newest, onDemand}, s.ids(repo))
	assert.NoDirExists(t, filepath.Join(repo, pinned))
}

func TestThePasswordMayComeFromAFileOrTheUsualVariables(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	args := []string{"backup", "--verify", "checksum", "--to", t.TempDir(), "--source", fmt.Sprintf("postgresql://postgres@127.0.0.1:%d/%s", s.pg.Port, s.db)}
	assert.Contains(t, s.try(args...).stderr, "no password was given")
	s.run(append(args, "--password-file", writeFile(t, testenv.PostgresPassword+"\r\n  \r\n"))...)

	clean := s.env
	for _, variable := range []string{"PGPASSWORD=" + testenv.PostgresPassword, "PGPASSFILE=" + writeFile(t, "*:*:"+s.db+":postgres:"+testenv.PostgresPassword)} {
		s.env = slices.Concat(clean, []string{variable})
		s.run(args...)
	}
}

func TestEachKindOfFailureHasItsExitCode(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	id := s.backUp(repo)
	damaged := t.TempDir()
	require.NoError(t, os.Remove(filepath.Join(damaged, s.backUp(damaged), "1-000001.copy.zst")))
	source := s.pg.URL(s.db)

	for _, c := range []struct {
		args  []string
		code  int
		words string
	}{
		{[]string{"backup", "--to", repo}, 2, `required flag(s) "source"`},
		{[]string{"backup", source, "--to", repo}, 2, "takes only flags"},
		{[]string{"backup", "--source", source, "--to", repo, "--retention", "0"}, 2, "at least 1"},
		{[]string{"backup", "--source", source, "--to", repo, "--keep-daily", "3"}, 2, "on top of --retention"},
		{[]string{"backup", "--source", source, "--to", repo, "--verify", "never"}, 2, "use auto, restore or checksum"},
		{[]string{"restore", "--from", repo, "--target", source, "--before", "2026-01-02"}, 2, "with its zone"},
		{[]string{"restore", "--from", repo, "--target", source, "--backup", "../x"}, 2, "is not a backup's ID"},
		{[]string{"backup", "--source", source, "--to", repo, "--timeout", "-1s"}, 2, "must not be negative"},
		{[]string{"restore", "--from", repo, "--target", source, "--replace", "--wait", "-1s"}, 2, "must not be negative"},
		{[]string{"prune", "--from", repo, "--retention", "1", "--keep-within", "7d"}, 2, "such as 90s or 48h"},
		{[]string{"restore", "--from", repo, "--target", source, "--database", "other"}, 2, `has no database "other"`},
		{[]string{"backup", "--source", s.pg.URLFor("postgres", "wrong", s.db), "--to", repo}, 3, "password authentication failed"},
		{[]string{"list", "--from", filepath.Join(repo, id, "manifest.json")}, 4, "not a directory"},
		{[]string{"verify", "--from", damaged, "--mode", "checksum"}, 5, "1-000001.copy.zst is missing"},
		{[]string{"restore", "--from", t.TempDir(), "--target", source}, 6, "has no backup"},
		{[]string{"restore", "--from", repo, "--target", source, "--before", "2001-01-01T00:00:00Z"}, 6, "from before 2001"},
		{[]string{"pin", "--from", repo, "20260101T000000Z-000000"}, 6, "has no backup"},
		{[]string{"restore", "--from", damaged, "--target", source}, 7, "no good backup"},
		{[]string{"restore", "--from", repo, "--target", source}, 9, "exists and is not empty"},
		{[]string{"backup", "--source", source, "--to", repo, "--timeout", "1ns"}, 12, "timed out after 1ns"},
	} {
		r := s.try(c.args...)
		assert.Equal(t, c.code, r.code, r.stderr)
		assert.Contains(t, r.stderr, c.words)
	}
	assert.Equal(t, []string{id}, s.ids(repo))
}

func TestChecksumsDoNotCallABackupGoodThatFailedItsRestore(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	id := s.backUp(repo)
	assert.Contains(t, s.run("verify", "--from", repo, "--mode", "checksum"), "Good, but not verified")
	verdict := fmt.Appendf(nil, `{"id": %q, "method": "restore", "result": "failed", "reason": "Mismatch", "message": "rows differ"}`, id)
	require.NoError(t, os.WriteFile(filepath.Join(repo, id, "verdict.json"), verdict, 0o600))

	r := s.try("verify", "--from", repo, "--mode", "checksum")

	assert.Contains(t, r.stdout, "Backup "+id+".\nIts checksums match, but it is still not good.\nWarning (Mismatch)")
	assert.Contains(t, r.stderr, "rows differ")
}

func TestATerminalGetsABarAndAPipeGetsJSON(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	args := []string{"backup", "--source", s.pg.URL(s.db), "--to", t.TempDir(), "--verify", "checksum"}

	type line struct {
		Msg, Stage string
		Percent    int
	}
	var lines []line
	for text := range strings.Lines(s.try(args...).stderr) {
		lines = append(lines, decode[line](t, text))
	}
	assert.Contains(t, lines, line{"progress", "back up " + s.db, 100})

	cmd := s.command(args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 100})
	require.NoError(t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // Linux ends it with an error
	require.NoError(t, cmd.Wait())
	assert.Regexp(t, `back up `+s.db+` +0% \|`, string(screen))
	assert.NotContains(t, string(screen), `"msg"`)
}

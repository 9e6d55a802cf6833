package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/evidence"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

func inEachShell(t *testing.T, test func(*testing.T, *shell)) {
	t.Helper()
	for name, open := range map[string]func(*testing.T) *shell{"PostgreSQL": newShell, "MySQL": newMySQLShell} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func TestADraftMasksARestoreAndAnExport(t *testing.T) {
	t.Parallel()
	inEachShell(t, func(t *testing.T, s *shell) {
		repo, key := t.TempDir(), writeFile(t, "sixteen or more characters\n")
		s.backUp(repo)
		rules, private := writeFile(t, s.run("mask", "init", "--from", repo)), s.server.Query(t, s.db, `SELECT note FROM orders WHERE id = 1`)[0][0]
		assert.Contains(t, s.run("restore", "--from", repo, "--target", s.server.URL(s.db+"_masked"), "--mask", rules, "--mask-key", key),
			"1,200 rows, masked and compared")
		masked := s.server.Query(t, s.db+"_masked", `SELECT note FROM orders WHERE id = 1`)[0][0]
		script := s.run("export", "--from", repo, "--table", "orders", "--mask", rules, "--mask-key", writeFile(t, "\ufeffsixteen or more characters\r\n"))
		assert.Contains(t, script, masked)
		assert.NotContains(t, script, private)

		for cause, flags := range map[string][]string{
			"hash needs a masking key": {"--mask", rules}, "--mask-key needs --mask": {"--mask-key", key}, "--mask: ": {"--mask", ""},
			"orders.note (text)": {"--mask", writeFile(t, "columns: []")}, "it is empty": {"--mask", writeFile(t, "")},
		} {
			r := s.try(append([]string{"export", "--from", repo}, flags...)...)
			assert.Equal(t, result{"", r.stderr, 2}, r)
			assert.Contains(t, r.stderr, cause)
		}
	})
}

func TestListAndDiffFindTheLastBackupThatHadTheRows(t *testing.T) {
	t.Parallel()
	inEachShell(t, func(t *testing.T, s *shell) {
		repo := t.TempDir()
		s.server.Exec(t, s.db, `CREATE TABLE same (n int); CREATE TABLE edited (n int); CREATE TABLE widened (n int); CREATE TABLE dropped (n int);
			INSERT INTO same VALUES (1); INSERT INTO edited VALUES (1)`)
		before := s.backUp(repo)
		s.server.Exec(t, s.db, `DELETE FROM orders WHERE id > 100; UPDATE edited SET n = 2; ALTER TABLE widened ADD m int; DROP TABLE dropped;
			CREATE TABLE added (n int)`)
		after := s.backUp(repo)

		assert.Regexp(t, `orders +100 +[0-9a-f]{8}`, s.run("list", "--from", repo, "--tables"))
		assert.Len(t, decode[tableList](t, s.run("list", "--from", repo, "--tables", "--backup", before, "-o", "json")).Tables, 5)
		changes := decode[[]backup.TableChange](t, s.run("diff", "--from", repo, before, after, "-o", "json"))
		assert.Equal(t, []string{"added added", "dropped removed", "edited rows", "orders rows", "widened columns"},
			seq.Map(changes, func(c backup.TableChange) string {
				return fmt.Sprint(strings.TrimPrefix(c.Table, "public."), " ", c.Change)
			}))
		assert.Regexp(t, `orders +1,200 +100 +rows changed`, s.run("diff", "--from", repo, before, after))
		assert.Contains(t, s.run("diff", "--from", repo, after, after), "the same rows")
		assert.Equal(t, 6, s.try("diff", "--from", repo, before, "20200101T000000Z-aaaaaa").code)
	})
}

func TestTheReportKnowsBackupsThatArePrunedAndNeedsNoKey(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), filepath.Join(t.TempDir(), "repository")
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	flags := []string{"--recipient", identity.Recipient().String(), "--retention", "1", "--verify", "restore"}
	fail := func() { require.Equal(t, 3, s.try("backup", "--source", s.server.URL("absent"), "--to", repo).code) }
	fail()
	_, err = os.Stat(repo)
	require.ErrorIs(t, err, os.ErrNotExist, "a first run that fails makes no repository")

	pruned, kept := s.backUp(repo, flags...), s.backUp(repo, flags...)
	fail()
	s.run("pin", "--from", repo, kept)
	s.run("unpin", "--from", repo, kept)
	s.run("verify", "--from", repo, "--identity", writeFile(t, identity.String()))

	r := decode[evidence.Report](t, s.run("report", "--from", repo, "--since", "2020-01-01", "-o", "json"))
	assert.Equal(t, []string{pruned + " verified false", kept + " verified true"},
		seq.Map(r.Backups, func(b evidence.Backup) string { return fmt.Sprint(b.ID, " ", b.State, " ", b.Kept) }))
	assert.NotZero(t, r.Backups[0].Pruned)
	assert.Positive(t, r.Backups[0].RestoreSeconds)
	assert.Equal(t, 3, r.Summary.RestoreTests)
	assert.Equal(t, []string{"run DatabaseMissing", "pin ", "unpin "}, seq.Map(r.Events, func(e evidence.Event) string { return fmt.Sprint(e.Action, " ", e.Reason) }))
	assert.Contains(t, s.run("report", "--from", repo), "Days with a verified backup:")
	assert.Contains(t, s.run("report", "--from", repo, "-o", "html", "--time-zone", "Asia/Tokyo"), pruned)
	assert.Equal(t, 2, s.try("report", "--from", repo, "--since", "last week").code)
}

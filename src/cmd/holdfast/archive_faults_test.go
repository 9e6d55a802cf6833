package main

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

var (
	momentCount = flag.Int("moments", 6, "how many random moments to restore")
	momentSeed  = flag.Uint64("seed", 1, "what picks those moments")
)

// behindSwitch puts the repository in S3, and returns the switch that makes that refuse all requests.
func (a *archived) behindSwitch() *atomic.Bool {
	s3 := testenv.SharedS3(a.t)
	target, err := url.Parse(s3.Endpoint)
	require.NoError(a.t, err)
	next, away := httputil.NewSingleHostReverseProxy(target), &atomic.Bool{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	}))
	a.t.Cleanup(front.Close)
	a.env = slices.Concat(a.env, s3.Env(), []string{"AWS_ENDPOINT_URL=" + front.URL})
	a.repo = "s3://" + s3.CreateBucket(a.t) + "/orders"
	return away
}

func TestRandomMomentsRestoreExactlyAcrossFailoversAndFaults(t *testing.T) {
	forEachEngine(t, restoreRandomMoments)
}

func restoreRandomMoments(t *testing.T, a *archived) {
	storeAway := a.encrypted().behindSwitch()
	a.engine.replicate(3)
	streamer, writers := a.stream(), a.startClients(3)
	oldest := a.takeBase()
	a.engine.outweighBase()
	a.prove()
	began := time.Now()
	// Each fault gets a share of the moments, however long it takes on this machine.
	var spans [][2]time.Time
	for _, fault := range []func(){
		a.engine.failOver,
		func() { streamer.kill(); writers.awaitMore(50); a.engine.fill(); streamer = a.stream() },
		func() { storeAway.Store(true); writers.awaitMore(200); a.engine.fill(); storeAway.Store(false) },
		a.engine.failOver,
		func() {
			a.prove()
			a.run("prune", "--from", a.repo, "--retention", "1", "--point-in-time", time.Since(began).String())
		},
	} {
		from := time.Now()
		writers.awaitMore(30)
		fault()
		writers.awaitMore(30)
		spans = append(spans, [2]time.Time{from, time.Now()})
	}
	writers.stop()
	a.moment()
	require.Empty(t, a.window().Gaps)
	requireExit(t, a.tryRestore("pruned", "--at", exactly(oldest.Time)), 6, "before the recovery window")

	commits, final := writers.commits(), ledgerOf(t, a.server, a.db)
	require.Empty(t, commits.Lost(final))
	require.Greater(t, writers.lastID.Load(), int64(len(final)), "the failovers have discarded commits")
	random := rand.New(rand.NewPCG(*momentSeed, 0))
	for i := range *momentCount {
		span := spans[i%len(spans)]
		moment := span[0].Add(time.Duration(random.Int64N(int64(span[1].Sub(span[0]))))).Truncate(time.Microsecond)
		name := newCopyName()
		r := a.tryRestore(name, "--at", exactly(moment))
		require.Zero(t, r.code, r.stderr)
		stored := ledgerOf(t, a.target(), name)
		missing, early := commits.Around(moment, stored)
		require.Empty(t, missing, "at %s", moment)
		require.Empty(t, early, "at %s", moment)
		for id := range stored {
			require.True(t, final[id], "row %d, which a failover discarded, is restored at %s", id, moment)
		}
	}
	t.Logf("%d moments restored exactly, of %d acknowledged commits and %d discarded or refused ones",
		*momentCount, len(commits), writers.lastID.Load()-int64(len(final)))
}

func TestWithTheStoreAwayTheServerGivesUpItsLogAndTheNextRunClosesTheGap(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 16, testenv.WithSetting("max_slot_wal_keep_size", "4MB"),
		testenv.WithSetting("max_wal_size", "4MB"), testenv.WithSetting("min_wal_size", "2MB"))
	a.loseLogWhileTheStoreIsAway(func() {
		for range 40 {
			a.engine.fill()
		}
		a.exec("CHECKPOINT")
		assert.Equal(t, "0", a.value(a.db, "SELECT count(*) FROM pg_stat_replication"), "the streamer has disconnected")
		assert.Equal(t, "t", a.value(a.db, "SELECT sum(size) < 16 << 20 FROM pg_ls_waldir()"), "the server's log stays small")
	})
}

// loseLogWhileTheStoreIsAway returns what the streamer says when it finds the gap.
func (a *archived) loseLogWhileTheStoreIsAway(lose func()) string {
	t := a.t
	// A repository that cannot be read or written fails at once, where S3's retries would take half a minute.
	streamer := a.stream()
	a.takeBase()
	want, before := a.contents(), a.moment()
	require.NoError(t, os.Rename(a.repo, a.repo+".away"))
	require.NoError(t, os.WriteFile(a.repo, nil, 0o600))
	a.engine.fill()
	streamer.awaitWords("not streaming")
	lost := time.Now()
	lose()

	streamer.kill()
	require.NoError(t, os.Remove(a.repo))
	require.NoError(t, os.Rename(a.repo+".away", a.repo))
	streamer = a.stream()
	streamer.awaitWords("the archive has a gap")
	a.moment()
	requireExit(t, a.tryRestore("never", "--at", "latest"), 6, "no base can be replayed to it")
	requireExit(t, a.tryRestore(newCopyName(), "--at", "latest", "--keep-going"), 17, "rows are missing from the log from")

	assert.Contains(t, reasonsOf(a.prove().Warnings), fault.ArchiveGap)
	gaps := a.window().Gaps
	require.Len(t, gaps, 1)
	requireExit(t, a.tryRestore("never", "--at", exactly(lost)), 6, "it is in a gap", exactly(gaps[0].From), exactly(gaps[0].To))
	assert.Equal(t, want, a.restored("--at", exactly(before)))
	assert.Equal(t, a.contents(), a.restored("--at", "latest"))
	assert.NotContains(t, reasonsOf(a.takeBase().Warnings), fault.ArchiveGap)
	return streamer.said()
}

func TestAMissingDamagedOrSwappedPieceIsFoundAndNeverEndsARestoreInSilence(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(t *testing.T, piece, next string){
		"missing": func(t *testing.T, piece, _ string) { require.NoError(t, os.Remove(piece)) },
		"damaged": func(t *testing.T, piece, _ string) { require.NoError(t, os.Truncate(piece, 100)) },
		"swapped": func(t *testing.T, piece, next string) {
			for _, move := range [][2]string{{piece, piece + "~"}, {next, piece}, {piece + "~", next}} {
				require.NoError(t, os.Rename(move[0], move[1]))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(t *testing.T, a *archived) { harmAPiece(t, a, harm) })
		})
	}
}

func harmAPiece(t *testing.T, a *archived, harm func(t *testing.T, piece, next string)) {
	streamer := a.encrypted().stream()
	a.takeBase()
	want, before := a.contents(), a.moment()
	for range 5 {
		a.engine.fill()
	}
	after := a.moment()
	pieces := a.files("*/log/*/*")
	harm(t, pieces[len(pieces)-4], pieces[len(pieces)-3])
	for _, at := range []string{exactly(after), "latest"} {
		r := a.tryRestore("never", "--at", at)
		assert.Contains(t, []int{5, 6}, r.code, r.stderr)
	}
	requireExit(t, a.try("backup", "--source", a.target().URL("never"), "--to", t.TempDir()), 3, "never")

	other := filepath.Join(t.TempDir(), "repo")
	require.NoError(t, streamer.cmd.Process.Signal(syscall.SIGSTOP)) // or a file that it is writing may vanish under the copy
	require.NoError(t, errors.Join(os.CopyFS(other, os.DirFS(a.repo)), streamer.cmd.Process.Signal(syscall.SIGCONT)))
	requireExit(t, a.try("verify", "--from", other, "--mode", "checksum"), 18, "archive/")
	ran := a.try(a.runArgs()...)
	requireExit(t, ran, 18, "archive/", "ReplayMismatch")
	assert.Equal(t, report.Verified, decode[output.Backup](t, ran.stdout).State, "tonight's dump is as good as ever")

	assert.Len(t, a.window().Gaps, 1)
	assert.Equal(t, want, a.restored("--at", exactly(before)))
	a.prove()
}

func TestARowThatTheLogDoesNotExplainFailsTheProof(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	a.exec("CREATE TABLE accounts (owner text) WITH (autovacuum_enabled = off); INSERT INTO accounts VALUES ('the right owner')")
	a.stream()
	proven := *a.prove().RecoveryWindow.ProvenTo
	a.engine.fill()
	doubtful := a.moment()

	// The disk changes a row behind the server's back.
	file := filepath.Join(a.pg.DataDir, a.value(a.db, "SELECT pg_relation_filepath('accounts')"))
	a.pg.Stop(t)
	page, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, bytes.Replace(page, []byte("right"), []byte("wrong"), 1), 0o600))
	a.pg.StartAgain(t)

	ran := a.try(a.runArgs()...)
	requireExit(t, ran, 18, "table public.accounts has the source's 1 rows in number, but not in content")
	assert.Equal(t, report.Verified, decode[output.Backup](t, ran.stdout).State)
	w := a.window()
	require.Len(t, w.Gaps, 1)
	assert.WithinDuration(t, proven, w.Gaps[0].From, time.Second)
	assert.WithinDuration(t, proven, *w.ProvenTo, time.Second)
	assert.Len(t, a.files("*/base/*"), 2)

	requireExit(t, a.tryRestore("never", "--at", exactly(doubtful)), 6, "keeps going")
	assert.Equal(t, []string{"the right owner"}, a.restored("--at", exactly(doubtful), "--keep-going")["rows of public.accounts"])
	a.prove()
}

func TestCorruptFilesAreNamedWhenABaseIsTaken(t *testing.T) {
	t.Parallel()
	for reason, initdb := range map[fault.Reason]string{fault.BaseFailed: "--data-checksums", fault.CorruptIndex: "--no-sync"} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			a := newArchived(t, 17, testenv.WithInitdb(initdb))
			a.exec("CREATE TABLE words (word text PRIMARY KEY); INSERT INTO words VALUES ('aaaa'), ('bbbb'), ('cccc')")
			file := filepath.Join(a.pg.DataDir, a.value(a.db, "SELECT pg_relation_filepath('words_pkey')"))
			a.pg.Stop(t)
			pages, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(file, bytes.Replace(pages, []byte("aaaa"), []byte("zzzz"), 1), 0o600))
			a.pg.StartAgain(t)
			a.stream()
			b := decode[output.Backup](t, a.run(a.runArgs()...))
			assert.Equal(t, report.Verified, b.State)
			assert.Contains(t, reasonsOf(b.Warnings), reason, "%+v", b.Warnings)
		})
	}
}

func TestAFailoverThatLosesCommitsBeginsANewHistory(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	standby := a.pg.StartStandby(t)
	streamer := a.stream()
	a.prove()
	standby.Set(t, "primary_conninfo", "")
	eventually(t, func() error {
		return unless(len(standby.Query(t, "postgres", "SELECT 1 FROM pg_stat_wal_receiver")) == 0, "the standby still receives")
	})
	a.exec("INSERT INTO orders (note) VALUES ('only the old primary has this')")
	want, before := a.contents(), a.moment()

	// Both go on, as when a copy is promoted by mistake.
	standby.Exec(t, "postgres", "SELECT pg_promote()")
	second := *a
	second.shell = &shell{t: t, server: standby, pg: standby, db: a.db, env: a.env}
	second.source, second.engine = standby.URL(a.db), &postgresArchive{archived: &second}
	second.stream()
	second.exec("DELETE FROM orders WHERE id < 100")
	second.prove()
	require.Len(t, a.files("*"), 2)
	assert.Equal(t, want, a.restored("--at", exactly(before)), "the old history has the commit that the failover lost")

	time.Sleep(5 * time.Second) // two servers count as writing at once after that long
	both := time.Now()
	a.engine.fill()
	second.engine.fill()
	var refusal result
	eventually(t, func() error {
		refusal = a.try("export", "--from", a.repo, "--at", exactly(both), "--database", "none")
		return unless(refusal.code == 7, "%s", refusal.stderr)
	})
	requireExit(t, a.tryRestore("never", "--at", "latest"), 7, "more than one server")
	streamer.stop()
	id := both.UTC().Format("20060102T150405.000000Z") + "-" + a.files("*")[0][len(a.files("*")[0])-6:]
	require.Contains(t, refusal.stderr, id)
	name := newCopyName()
	assert.Equal(t, id, decode[backup.Restored](t, a.tryRestore(name, "--backup", id, "-o", "json").stdout).BackupID)
	assert.Equal(t, want, rowsIn(a.target().Contents(t, name)))
}

func TestAServerThatWasPutBackFromASnapshotBeginsANewHistory(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	streamer := a.stream()
	a.prove()
	a.pg.Stop(t)
	a.pg.Run(t, nil, "cp", "-a", a.pg.DataDir, a.pg.DataDir+".snapshot")
	a.pg.StartAgain(t)
	a.exec("UPDATE orders SET note = 'first life' WHERE id = 1")
	want, before := a.contents(), a.moment()
	streamer.stop()

	// The timeline is the same, and the log is longer than the archive's, so only its bytes tell.
	a.pg.Stop(t)
	a.pg.Run(t, nil, "sh", "-c", `rm -r "$0" && mv "$0.snapshot" "$0"`, a.pg.DataDir)
	a.pg.StartAgain(t)
	a.exec("UPDATE orders SET note = 'second life'")
	a.stream().awaitWords("a new history begins")
	a.prove()
	assert.Len(t, a.files("*"), 2)
	assert.Equal(t, want, a.restored("--at", exactly(before)))
	assert.Equal(t, a.contents(), a.restored("--at", "latest"))
}

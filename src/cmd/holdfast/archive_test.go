package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

func TestEachVersionIsProvenAndRestoredToAMoment(t *testing.T) {
	t.Parallel()
	for major := 14; major <= 18; major++ {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			a := newArchived(t, major)
			if major%2 == 0 {
				a.encrypted()
			}
			a.stream()
			first := a.prove()
			assert.Equal(t, report.Verified, first.State)

			a.exec("CREATE TABLE later AS SELECT g, repeat(md5(g::text), g % 90) filler FROM generate_series(1, 3000) g")
			a.exec("UPDATE orders SET note = 'changed' WHERE id % 7 = 0")
			want, before := a.contents(), a.moment()
			a.exec("DROP TABLE later; DELETE FROM orders WHERE id > 1000")
			a.prove()
			assert.Len(t, a.files("*/base/*"), 1, "no second base is due")
			assert.Empty(t, a.window().Gaps)

			assert.Equal(t, want, a.restored("--at", exactly(before)))
			copied := a.recovered("--at", "latest")
			assert.Equal(t, a.contents(), rowsIn(copied.Contents(t, a.db)))
			const identity = "SELECT system_identifier FROM pg_control_system()"
			assert.NotEqual(t, a.value(a.db, identity), copied.Query(t, a.db, identity)[0][0])
		})
	}
}

func TestOneTableComesBackBesideTheOthers(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	a.stream()
	a.prove()
	a.exec(`CREATE TABLE "Invoices" (id int PRIMARY KEY, total numeric); INSERT INTO "Invoices" VALUES (1, 9.5), (2, 20)`)
	before := a.moment()
	a.exec(`DROP TABLE "Invoices"; DELETE FROM orders WHERE id > 700`)

	restore := []string{"restore", "--from", a.repo, "--target", a.pg.URL(a.db), "--at", exactly(before)}
	whole := a.try(restore...)
	requireExit(t, whole, 9, "exists and is not empty")
	assert.NotContains(t, whole.stderr, "unpack the base", "it is refused before the replay")
	requireExit(t, a.try(append(restore, "--table", "receipts")...), 2, "has no table receipts")

	r := a.try(append(restore, "--table", "Invoices")...)
	require.Zero(t, r.code, r.stderr)
	assert.Contains(t, r.stderr, `"stage":"replay the log","percent":100`)
	assert.Contains(t, r.stdout, "as it was at "+exactly(before.Truncate(time.Microsecond)))
	assert.Equal(t, "29.5 700", a.value(a.db, `SELECT (SELECT sum(total) FROM "Invoices") || ' ' || count(*) FROM orders`))
	assert.Contains(t, a.run("export", "--from", a.repo, "--at", exactly(before), "--table", "Invoices"), "9.5")
}

func TestAwkwardRowsAndSeveralDatabasesAreProvenUnderLoad(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 16)
	a.source = a.pg.URL("")
	awkward := a.pg.CreateDatabase(t)
	a.stream()
	a.prove()
	a.pg.LoadFile(t, awkward, filepath.Join(testenv.Root(t), "tests", "testdata", "awkward.postgres.sql"))
	clients := a.startClients(3)
	assert.NotContains(t, reasonsOf(a.prove().Warnings), fault.ReplayNotTested)
	clients.stop()

	// Each keeps its name, as in a restore of the dumps.
	target := testenv.StartPostgres(t, 16)
	a.moment()
	restored := decode[backup.Restored](t, a.run("restore", "--from", a.repo, "--target", target.URL(""), "--at", "latest", "-o", "json"))
	assert.Len(t, restored.Databases, 2)
	assert.Equal(t, a.contents(), rowsIn(target.Contents(t, a.db)))
	for _, table := range a.pg.Query(t, awkward, "SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relpersistence = 'u'") {
		a.pg.Exec(t, awkward, "TRUNCATE "+table[0])
	}
	assert.Equal(t, rowsIn(a.pg.Contents(t, awkward)), rowsIn(target.Contents(t, awkward)))
}

func TestAReplayCopesWithWhatTheSourceHasAroundItsRows(t *testing.T) {
	t.Parallel()
	for _, major := range []int{14, 18} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			replayAnUnusualServer(t, newArchived(t, major, testenv.WithSetting("max_prepared_transactions", "2"), testenv.WithInitdb("--wal-segsize=32")))
		})
	}
}

func replayAnUnusualServer(t *testing.T, a *archived) {
	ran := filepath.Join(a.pg.MakeDir(t, "ran"), "ran")
	a.pg.Set(t, "archive_cleanup_command", "touch "+ran)
	a.pg.Set(t, "recovery_end_command", "touch "+ran)
	a.exec("CREATE TABLESPACE early LOCATION '" + a.pg.MakeDir(t, "early") + "'")
	a.exec("CREATE TABLE in_early TABLESPACE early AS SELECT 1 n; CREATE UNLOGGED TABLE sessions AS SELECT 1 n")
	doomed := a.pg.CreateDatabase(t)
	a.pg.Exec(t, doomed, "CREATE TABLE kept AS SELECT 42 n")
	a.stream()
	assert.Contains(t, reasonsOf(a.prove().Warnings), fault.NotRestored, "it says that unlogged tables come back empty")

	a.pg.Set(t, "max_connections", "150")
	a.pg.Stop(t)
	a.pg.StartAgain(t)
	late := a.pg.MakeDir(t, "late")
	a.exec("CREATE TABLESPACE late LOCATION '" + late + "'")
	a.exec("CREATE TABLE in_late TABLESPACE late AS SELECT 2 n")
	a.exec("BEGIN; INSERT INTO in_early VALUES (10); PREPARE TRANSACTION 'done'")
	a.exec("COMMIT PREPARED 'done'")
	a.exec("BEGIN; TRUNCATE in_late; PREPARE TRANSACTION 'open'")
	time.Sleep(time.Millisecond)
	before := time.Now()
	a.exec("DROP DATABASE " + doomed)
	a.exec("ROLLBACK PREPARED 'open'")
	a.exec("INSERT INTO in_late VALUES (3); CHECKPOINT")
	a.prove()

	name := newCopyName()
	r := a.tryRestore(name, "--at", exactly(before))
	require.Zero(t, r.code, r.stderr)
	assert.Contains(t, r.stdout, "come back empty in")
	assert.Equal(t, [][]string{{"11", "2", "0"}},
		a.target().Query(t, name, "SELECT (SELECT sum(n) FROM in_early), (SELECT sum(n) FROM in_late), (SELECT count(*) FROM sessions)"))

	copied := a.recovered("--at", exactly(before))
	assert.Equal(t, [][]string{{"42"}}, copied.Query(t, doomed, "SELECT n FROM kept"), "the moment before a DROP DATABASE has its files")
	copied.Exec(t, a.db, "ROLLBACK PREPARED 'open'")
	copied.Exec(t, a.db, "UPDATE in_late SET n = 0; CHECKPOINT")

	assert.NoFileExists(t, ran, "the source's commands do not run")
	a.pg.Stop(t)
	a.pg.StartAgain(t)
	assert.Equal(t, "5", a.value(a.db, "SELECT sum(n) FROM in_late"), "no replay has touched the source's tablespace")
}

func TestAPhysicalBackupHasNoDumpAndKeepsWhatItNeeds(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17).encrypted()
	a.stream()
	physical := []string{"--method", "physical", "--retention", "1"}
	first := a.prove(physical...)
	assert.Equal(t, report.Verified, first.State)
	assert.True(t, first.Physical)
	assert.EqualValues(t, 1200, first.Rows)
	stored, err := os.ReadDir(filepath.Join(a.repo, first.ID))
	require.NoError(t, err)
	assert.Len(t, stored, 4, "a start marker, the sums, a manifest and a verdict")
	a.run("pin", "--from", a.repo, "--backup", first.ID)
	want := a.contents()

	// The log comes to outweigh the base, and so the next run takes another.
	for range 45 {
		a.exec("DELETE FROM orders WHERE id = (SELECT min(id) FROM orders); SELECT pg_switch_wal()")
	}
	a.prove(physical...)
	require.Len(t, a.files("*/base/*"), 2)
	a.engine.fill()
	last := a.prove(append(physical, "--point-in-time", "1ms")...)
	assert.Equal(t, []string{last.ID, first.ID}, a.ids(a.repo))
	assert.Less(t, len(a.files("*/log/*/*")), 20, "the log between the two is pruned")
	requireExit(t, a.tryRestore(newCopyName(), "--at", exactly(first.Time)), 6, "before the recovery window")
	assert.Empty(t, a.window().Gaps)

	assert.Equal(t, want, a.restored("--backup", first.ID))
	assert.Equal(t, a.contents(), a.restored())
	assert.Contains(t, a.run(slices.Concat([]string{"verify", "--from", a.repo, "--backup", first.ID}, a.decrypt)...), "Verified: replayed")

	a.run("unpin", "--from", a.repo, "--backup", first.ID)
	a.run("prune", "--from", a.repo, "--retention", "1", "--point-in-time", "1ms")
	assert.Len(t, a.files("*/base/*"), 1)
}

func TestWithoutAKeyOrAnExactPositionTheArchiveRestoresButIsNotProven(t *testing.T) {
	t.Parallel()
	for words, setting := range map[string]string{"--identity": "logical", "wal_level is replica": "replica"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			a := newArchived(t, 15, testenv.WithSetting("wal_level", setting)).encrypted()
			decrypt := a.decrypt
			if setting == "logical" {
				a.decrypt = nil
			}
			a.stream()
			b := decode[output.Backup](t, a.run(a.runArgs("--method", "physical")...))
			assert.Equal(t, report.Checksummed, b.State)
			assert.Nil(t, a.window().ProvenTo)
			require.Equal(t, []fault.Reason{fault.ReplayImpossible}, reasonsOf(b.Warnings))
			assert.Contains(t, b.Warnings[0].Message, words)

			a.exec("DELETE FROM orders WHERE id = 1")
			at := exactly(a.moment())
			a.decrypt = nil
			requireExit(t, a.tryRestore(newCopyName(), "--at", at), 8, "no private key was given")
			a.decrypt = decrypt
			assert.Equal(t, a.contents(), a.restored("--at", at))
		})
	}
}

func TestTheArchiveWorksInEachCloud(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	s3, gcs, azure := testenv.SharedS3(t), testenv.SharedGCS(t), testenv.SharedAzure(t)
	a.env = slices.Concat(a.env, s3.Env(), gcs.Env(), azure.Env())
	for _, bucket := range []string{"s3://" + s3.CreateBucket(t), "gs://" + gcs.CreateBucket(t), "azblob://" + azure.CreateContainer(t)} {
		a.repo = bucket + "/orders"
		streamer := a.stream()
		a.takeBase()
		a.engine.fill()
		a.moment()
		streamer.stop()
		assert.Equal(t, a.contents(), a.restored("--at", "latest"), bucket)
	}
}

func TestARunStandsInForAStreamerAndTheArchiveGoesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	assert.Contains(t, reasonsOf(a.prove().Warnings), fault.NotStreaming)
	const slots = "SELECT count(*) FROM pg_replication_slots"
	assert.Equal(t, "1", a.value(a.db, slots))

	plain := decode[output.Backup](t, a.run("backup", "--source", a.source, "--to", a.repo, "--retention", "1", "-o", "json"))
	assert.Equal(t, []fault.Reason{fault.ArchiveLeftAlone}, reasonsOf(plain.Warnings))
	assert.NotNil(t, a.window().From)
	assert.Equal(t, plain.ID, decode[backup.Restored](t, a.tryRestore(newCopyName(), "--at", "latest", "-o", "json").stdout).BackupID,
		"a dump that is later than the archive's end is the latest")

	streamer := a.stream()
	stream := []string{"stream", "--source", a.source, "--to", a.repo}
	requireExit(t, a.try(stream...), 10, "another streamer")
	streamer.stop()
	a.run(append(stream, "--release")...)
	assert.Equal(t, "0", a.value(a.db, slots))

	assert.Contains(t, a.run("prune", "--from", a.repo, "--point-in-time", "0", "--dry-run"), "/base/")
	assert.NotEmpty(t, a.files("*"))
	a.run("prune", "--from", a.repo, "--point-in-time", "0")
	assert.NoDirExists(t, filepath.Join(a.repo, "archive"))
	assert.Equal(t, []string{plain.ID}, a.ids(a.repo))
}

func TestWhatCannotBeArchivedOrRestoredIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17, testenv.WithHBA("host replication walled all reject"))
	a.exec(`CREATE ROLE reader LOGIN PASSWORD 'secret' IN ROLE pg_read_all_data;
		CREATE ROLE walled LOGIN REPLICATION PASSWORD 'secret' IN ROLE pg_read_all_data`)
	refused := func(pg *testenv.Postgres, source string, code int, words string) {
		t.Helper()
		requireExit(t, a.try("stream", "--source", source, "--to", a.repo), code, words)
		requireExit(t, a.try("backup", "--source", source, "--to", a.repo, "--point-in-time", "1h"), code, words)
		assert.NoDirExists(t, a.repo)
		assert.Empty(t, pg.Query(t, "postgres", "SELECT 1 FROM pg_replication_slots"))
	}
	refused(a.pg, a.pg.URLFor("reader", "secret", a.db), 3, `ALTER ROLE "reader" REPLICATION`)
	refused(a.pg, a.pg.URLFor("walled", "secret", a.db), 3, "host replication walled")
	for setting, values := range map[string][2]string{
		"max_slot_wal_keep_size": {"-1", "1GB"}, "synchronous_standby_names": {`ANY 1 (a, "*")`, ""},
	} {
		a.pg.Set(t, setting, values[0])
		refused(a.pg, a.source, 11, setting)
		a.pg.Set(t, setting, values[1])
	}
	standby := a.pg.StartStandby(t)
	refused(standby, standby.URL(a.db), 11, "is a standby")
	a.exec("CREATE ROLE rds_superuser")
	refused(a.pg, a.pg.URLFor("reader", "secret", a.db), 11, "RDS, Cloud SQL and Azure do not allow")
	minimal := testenv.StartPostgres(t, 17, testenv.WithSetting("wal_level", "minimal"), testenv.WithSetting("max_wal_senders", "0"))
	refused(minimal, minimal.URL("postgres"), 11, "set wal_level = logical")

	a.stream()
	w := *a.prove().RecoveryWindow
	requireExit(t, a.tryRestore("never", "--at", exactly(w.From.Add(-time.Microsecond))), 6, "the earliest time that can be is "+exactly(*w.From))
	requireExit(t, a.tryRestore("never", "--at", exactly(time.Now().Add(time.Hour))), 6, "the latest time that can be is")
	requireExit(t, a.tryRestore("never", "--at", "2026-03-01 14:02"), 2, "is not a date and time with its zone")
	requireExit(t, a.tryRestore("never", "--at", "latest", "--before", exactly(*w.To)), 2, "none of the others")
	requireExit(t, a.try("restore", "--from", a.repo, "--data-dir", a.pg.DataDir), 9, "is not empty")
	requireExit(t, a.try("backup", "--source", a.source, "--to", a.repo, "--method", "physical"), 2, "--point-in-time")
	assert.Equal(t, a.contents(), a.restored("--at", w.From.In(time.FixedZone("", 3600)).Format("2006-01-02 15:04:05.999999-07")),
		"the window's first moment restores, written as psql prints it")
}

func TestFilesThatAnotherLibrarySortedAreNamed(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	a.exec(`CREATE COLLATION elsewhere (provider = icu, locale = 'en', version = '0.1'); CREATE INDEX ON orders (note COLLATE elsewhere)`)
	a.stream()
	a.takeBase()
	said := a.run("restore", "--from", a.repo, "--data-dir", a.pg.MakeDir(t, "copy"))
	assert.Contains(t, said, "REINDEX DATABASE: elsewhere (version 0.1 there")
}

func TestAReplayOnAMachineWithoutTheSourcesLocaleSaysSo(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 16)
	a.exec("UPDATE pg_database SET datcollate = 'xx_XX.utf8' WHERE datname = 'postgres'")
	b := decode[output.Backup](t, a.run(a.runArgs()...))
	assert.Equal(t, report.Verified, b.State)
	assert.Contains(t, reasonsOf(b.Warnings), fault.ReplayNotTested)
	requireExit(t, a.tryRestore(newCopyName(), "--at", exactly(*b.RecoveryWindow.To)), 11, "lacks a locale", "xx_XX.utf8")
}

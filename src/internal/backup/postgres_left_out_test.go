package backup_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestABackupOfAServerNamesTheDatabasesThatItLeavesOut(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, usualMajor)
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop)
	for _, sql := range []string{
		`CREATE DATABASE sealed ALLOW_CONNECTIONS false`, `CREATE DATABASE blueprint IS_TEMPLATE true`,
		`CREATE DATABASE half_dropped`, `UPDATE pg_database SET datconnlimit = -2 WHERE datname = 'half_dropped'`,
		`CREATE DATABASE private`, `REVOKE CONNECT ON DATABASE private FROM PUBLIC`,
	} {
		f.exec(sql)
	}
	f.opts.Source = parse(t, pg.URLFor(createRole(t, pg, "IN ROLE pg_read_all_data"), "secret", ""))
	outcome, err := f.run()
	require.NoError(t, err)
	require.Len(t, outcome.Manifest.Databases, 1)
	assert.Equal(t, f.db, outcome.Manifest.Databases[0].Name)
	assert.Len(t, outcome.Warnings, 4)
	assert.Regexp(t, `"blueprint".*template.*\n.*"half_dropped".*invalid.*\n.*"private".*GRANT CONNECT.*\n.*"sealed".*ALLOW_CONNECTIONS`,
		warned(outcome.Warnings, fault.NotBackedUp))

	pg.Exec(t, "postgres", `ALTER DATABASE `+f.db+` ALLOW_CONNECTIONS false`)
	_, err = f.run()
	assert.ErrorContains(t, err, "no database that this user can back up")
}

// schedulerExtension is an extension with the traits of pg_cron.
const schedulerExtension = `
	CREATE TABLE job (id serial, username text DEFAULT current_user);
	ALTER TABLE job ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON job USING (username = current_user);
	CREATE TABLE history (n int); CREATE TABLE secret (n int); CREATE TABLE setting (n int);
	GRANT SELECT ON job, history, setting TO PUBLIC;
	SELECT pg_extension_config_dump('job', ''); SELECT pg_extension_config_dump('job_id_seq', '');
	SELECT pg_extension_config_dump('history', ''); SELECT pg_extension_config_dump('secret', '');
	SELECT pg_extension_config_dump('setting', '');`

func TestWhatAnExtensionHidesFromTheUserIsLeftOutAndNamed(t *testing.T) {
	t.Parallel()
	share, err := os.MkdirTemp("", "extension") // the server's user cannot reach t.TempDir
	require.NoError(t, err)
	defer os.RemoveAll(share)
	require.NoError(t, os.Chmod(share, 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(share, "extension"), 0o755))
	for name, content := range map[string]string{"scheduler.control": "default_version = '1'", "scheduler--1.sql": schedulerExtension} {
		require.NoError(t, os.WriteFile(filepath.Join(share, "extension", name), []byte(content), 0o644))
	}
	pg := testenv.StartPostgres(t, 18, testenv.WithSetting("extension_control_path", share+":$system"))
	admin := createRole(t, pg, "CREATEDB CREATEROLE")
	f := fixtureOn(t, pg, pg.CreateDatabase(t, "OWNER "+admin), `CREATE EXTENSION scheduler;
		INSERT INTO job (username) VALUES ('`+admin+`'), ('provider');
		INSERT INTO history VALUES (1); INSERT INTO secret VALUES (1); INSERT INTO setting VALUES (1);
		SET ROLE `+admin+`;`+smallShop+`RESET ROLE`)
	f.opts.Source = parse(t, pg.URLFor(admin, "secret", f.db))
	f.opts.ExcludeTableData = []string{"history"}

	checked, err := f.Check(t.Context(), f.opts, true)
	require.NoError(t, err)
	outcome, err := f.run()
	require.NoError(t, err)
	assert.Len(t, outcome.Warnings, 2)
	assert.Equal(t, checked.Warnings, outcome.Warnings)
	assert.Regexp(t, `data of public.job_id_seq, public.secret, .*\n.*rows of public.job that .*BYPASSRLS`, warned(outcome.Warnings, fault.NotBackedUp))
	assert.Equal(t, [][]string{{admin, "0", "0", "1", "500"}}, pg.Query(t, f.restoreCopy(backup.Choice{}), `SELECT username,
		(SELECT count(*) FROM history), (SELECT count(*) FROM secret), (SELECT count(*) FROM setting), (SELECT count(*) FROM orders)
		FROM job`))
}

func TestAPatternThatExcludesNothingIsNamed(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.opts.ExcludeTableData = []string{"*.ord?rs", "audit_*"}
		if f.pg != nil {
			f.exec(`CREATE TABLE log (n int) PARTITION BY LIST (n); CREATE TABLE log_1 PARTITION OF log DEFAULT`)
			f.opts.ExcludeTableData = append(f.opts.ExcludeTableData, "log_1")
		}
		outcome, err := f.run()
		require.NoError(t, err)
		assert.Regexp(t, `^[^\n]*"audit_\*" matches no table[^\n]*$`, warned(outcome.Warnings, fault.UnusedPattern))
	})
}

package backup_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// The stock images' entrypoints load the time zone tables, which a scratch server and a Database lack.
func TestMySQLEventInANamedTimeZoneRestoresWhereTheNameIsUnknown(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, `
		INSERT IGNORE INTO mysql.time_zone VALUES (1, 'N');
		INSERT IGNORE INTO mysql.time_zone_name VALUES ('Asia/Kolkata', 1);
		INSERT IGNORE INTO mysql.time_zone_transition_type VALUES (1, 0, 19800, 0, 'IST');
		CREATE TABLE t (n int); INSERT INTO t VALUES (1);
		SET time_zone = 'Asia/Kolkata';
		CREATE EVENT e ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 03:00' DO DELETE FROM t`)
	f.backUpAndVerify()

	const schedule = "SELECT time_zone, CAST(starts AS char) FROM information_schema.events WHERE event_schema = database()"
	for version, zone := range map[testenv.MySQLVersion]string{usualMySQL: "Asia/Kolkata", testenv.MySQL9: "+05:30"} {
		target, name := testenv.SharedMySQL(t, version), uniqueName("copy")
		_, err := f.restoreTo(target.URL(name), backup.RestoreOptions{})
		require.NoError(t, err, version)
		assert.Equal(t, [][]string{{zone, "2037-01-01 03:00:00"}}, target.Query(t, name, schedule), version)
	}
}

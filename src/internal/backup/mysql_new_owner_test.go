package backup_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMySQLANewOwnerGetsTheDatabaseAndWhatAnUnknownAccountDefined(t *testing.T) {
	t.Parallel()
	my, newOwner, name := testenv.SharedMySQL(t, testenv.MySQL84), uniqueName("owner"), uniqueName("copy")
	f := &fixture{t: t, db: my.CreateDatabase(t), dir: t.TempDir()}
	f.Engines = backup.Engines{endpoint.MySQL: mysql.Engine{}}
	f.Work = engine.Work{Jobs: 1, Log: slog.New(slog.DiscardHandler), Meter: progress.None{}}
	f.opts = backup.Options{Source: parse(t, my.URL(f.db)), LockName: f.dir,
		Verification: backup.Verification{Mode: backup.ByChecksum}}
	f.useStore(f.openStore())
	my.Exec(t, f.db, fmt.Sprintf(`CREATE TABLE notes (n int PRIMARY KEY); INSERT INTO notes VALUES (1);
		CREATE USER %[1]s_former; GRANT SELECT ON notes TO %[1]s_former; CREATE DEFINER = %[1]s_former VIEW noted AS SELECT n FROM notes`, newOwner))
	f.backUp()
	my.Exec(t, f.db, fmt.Sprintf("DROP VIEW noted; DROP USER %[1]s_former; CREATE USER %[1]s", newOwner))

	_, err := f.restoreTo(my.URL(f.db), backup.RestoreOptions{Options: options{NewOwner: newOwner}})
	require.ErrorContains(t, err, "exists")
	assert.Empty(t, my.Query(t, "mysql", "SELECT Db FROM db WHERE User = '"+newOwner+"'"),
		"a restore that is refused grants nothing")

	_, err = f.restoreTo(my.URL(name), backup.RestoreOptions{Options: options{NewOwner: newOwner}})

	require.NoError(t, err)
	// The view reads with the rights of its definer.
	assert.Equal(t, [][]string{{"1", newOwner + "@%"}}, my.Query(t, name,
		"SELECT n, definer FROM noted, information_schema.views WHERE table_schema = database()"))
}

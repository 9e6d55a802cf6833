package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestANewOwnerGetsAllButWhatOnlyASuperuserMayOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`; CREATE EXTENSION postgres_fdw; SELECT lo_from_bytea(0, 'an attachment');
		CREATE FUNCTION noted() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'; CREATE EVENT TRIGGER noted ON sql_drop EXECUTE FUNCTION noted()`)
	f.backUp()
	newOwner, admin := createRole(t, f.pg, ""), createRole(t, f.pg, "SUPERUSER")
	occupied := f.pg.CreateDatabase(t, "OWNER "+newOwner)
	f.pg.Connect(t, occupied)

	for _, name := range []string{uniqueName("copy"), f.pg.CreateDatabase(t, "OWNER "+newOwner), occupied} {
		_, err := f.restoreTo(f.pg.URLFor(admin, "secret", name), backup.RestoreOptions{Options: options{NewOwner: newOwner}})
		require.NoError(t, err)
		assert.Equal(t, f.contents(f.db), f.contents(name))
		assert.Equal(t, [][]string{{newOwner, newOwner, newOwner, "f"}}, f.pg.Query(t, name, fmt.Sprintf(`SELECT (%s), pg_get_userbyid(datdba),
			(SELECT pg_get_userbyid(lomowner) FROM pg_largeobject_metadata),
			(SELECT pg_get_userbyid(proowner) = '%s' FROM pg_proc WHERE proname = 'postgres_fdw_handler')
			FROM pg_database WHERE datname = current_database()`, ordersOwner, newOwner)))
	}
}

func TestOnlyARepositoryWithNoTraceOfABackupIsEmpty(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	reason := func(choice backup.Choice) fault.Reason {
		_, err := f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{Choice: choice, Options: options{NewOwner: "app"}})
		return fault.Of(err)
	}
	assert.Equal(t, fault.RepositoryEmpty, reason(backup.Choice{}))
	assert.Equal(t, fault.NoBackup, reason(backup.Choice{Before: time.Now()}))
	assert.Equal(t, fault.NoBackup, reason(backup.Choice{ID: "20260102T030405Z-a1b2c3"}))

	id := f.backUp()
	require.NoError(t, os.Remove(filepath.Join(f.dir, id, "manifest.json")))
	assert.Equal(t, fault.Damaged, reason(backup.Choice{}))
	require.NoError(t, os.Remove(filepath.Join(f.dir, id, "verdict.json")))
	assert.Equal(t, fault.NoBackup, reason(backup.Choice{}))
}

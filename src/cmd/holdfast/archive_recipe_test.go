package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func (a *archived) followRecipe(heading, dir, bin string, env ...string) {
	testenv.FollowRecipe(a.t, heading, dir, bin, append(env, "KEY="+a.decrypt[1])...)
}

func TestTheDocumentedRecipeRecoversAcrossAFailoverWithoutHoldfast(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17, testenv.WithSetting("wal_keep_size", "64MB")).encrypted()
	a.engine.replicate(2)
	a.stream()
	writers := a.startClients(1)
	a.takeBase()
	a.engine.fill()
	a.engine.failOver()
	writers.awaitMore(5)
	writers.stop()
	a.engine.fill()
	want, before := a.contents(), a.moment()
	a.exec("DROP TABLE orders")
	a.moment()

	recovered := testenv.StartPostgresOn(t, a.pg.Major, func(dir string) {
		a.followRecipe("Recover to a moment by hand", a.files("*")[0], a.pg.Bin, "BASE="+filepath.Base(a.files("*/base/*")[0]), "DATA="+dir,
			"AT="+before.UTC().Format("2006-01-02 15:04:05.000000+00"))
		a.pg.Own(t, dir)
	})
	assert.Equal(t, want, rowsIn(recovered.Contents(t, a.db)))
}

func TestTheDocumentedRecipeRecoversMySQLWithoutHoldfast(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84).encrypted()
	streamer, writers := a.stream(), a.startClients(1)
	writers.awaitMore(20)
	backupID := a.takeBase().ID
	a.engine.fill()
	streamer.kill()
	writers.awaitMore(5)
	writers.stop()
	a.stream()
	a.engine.fill()
	want, before := a.contents(), time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(before))
	a.exec("DROP TABLE orders")
	a.moment()

	target := testenv.StartMySQL(t, testenv.MySQL84)
	target.Exec(t, "", "CREATE DATABASE "+a.db)
	login := []string{
		"MYSQL_HOST=127.0.0.1", fmt.Sprint("MYSQL_TCP_PORT=", target.Port), "MYSQL_USER=" + testenv.MySQLUser, "MYSQL_PWD=" + testenv.MySQLPassword,
	}
	a.followRecipe("MySQL by hand", filepath.Join(a.repo, backupID), target.Bin, append(login, "TARGET="+a.db)...)
	stored, err := os.ReadFile(a.files("*/dumps/*")[0])
	require.NoError(t, err)
	record := decode[struct {
		Base struct {
			Start int64
			Dump  struct{ Header, Transactions string }
		}
	}](t, string(stored)).Base
	a.followRecipe("MySQL to a moment by hand", a.files("*")[0], target.Bin, append(login, fmt.Sprint("START=", record.Start),
		"HEADER="+record.Dump.Header, "DUMPED="+record.Dump.Transactions, "AT="+before.UTC().Format(time.DateTime))...)
	got := target.Contents(t, a.db)
	for _, table := range []string{"orders", "ledger"} {
		assert.NotEmpty(t, got["rows of "+table])
		assert.Equal(t, want["rows of "+table], got["rows of "+table])
	}
}

package backup_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestAPoolerInTransactionModeIsRefusedAndLeftClean(t *testing.T) {
	t.Parallel()
	for _, roundRobin := range []int{0, 1} {
		f := newFixture(t, smallShop)
		url := testenv.StartPgBouncer(t, f.pg, "pool_mode = transaction", fmt.Sprint("server_round_robin = ", roundRobin)) + f.db

		// Three open transactions leave three backends in the pool, and afterwards visit them all.
		settingsOfPool := func() (settings []string) {
			for range 3 {
				conn, err := pgconn.Connect(t.Context(), url)
				require.NoError(t, err)
				defer conn.Close(t.Context())
				results, err := conn.Exec(t.Context(), `BEGIN; SELECT pg_backend_pid() || ' ' || string_agg(name || '=' || setting, ' ') FROM pg_settings`).ReadAll()
				require.NoError(t, err)
				defer func() { require.NoError(t, conn.Exec(t.Context(), "COMMIT").Close()) }()
				settings = append(settings, string(results[1].Rows[0][0]))
			}
			return settings
		}
		// PgBouncer sets application_name for each client itself, so both sides have the same.
		url += "?application_name=holdfast"
		before := settingsOfPool()

		f.opts.Source = parse(t, url)
		f.requireRefused(fault.Unsupported, "pooler in transaction or statement mode", "PgBouncer")
		assert.ElementsMatch(t, before, settingsOfPool())
	}
}

func TestAPoolerInSessionModeWorks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.Source = parse(t, testenv.StartPgBouncer(t, f.pg, "pool_mode = session")+f.db)
	f.backUp()
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
}

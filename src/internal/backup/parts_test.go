package backup_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// inParts leaves so little room that each part is the smallest.
func (f *fixture) inParts() backup.Verification {
	how := f.opts.Verification
	how.Mode, how.Room = backup.Auto, 1<<20
	return how
}

func (f *fixture) runInParts() backup.Outcome {
	f.t.Helper()
	opts := f.opts
	opts.Verification = f.inParts()
	outcome, err := f.Run(f.t.Context(), opts)
	require.NoError(f.t, err)
	require.True(f.t, outcome.Verdict.InParts)
	return outcome
}

func TestATableThatDoesNotFitIsComparedInPartsAndAWrongRowIsCaught(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.exec(`INSERT INTO orders (id, customer, note) SELECT 1000 + a.id * 20 + b.id, 1, concat(a.note, a.note, a.note) FROM orders a, customers b;
			INSERT INTO orders (id, customer, note) VALUES (99999, 1, 'the last row')`)
		f.opts.ChunkBytes = 0
		outcome := f.runInParts()
		assert.Equal(t, fault.RestoredInParts, outcome.Verdict.Reason)
		assert.Contains(t, outcome.Verdict.Message, "all 10,521 rows matched")
		assert.True(t, f.catalog()[0].Verified())
		assert.Empty(t, outcome.Warnings)
		listed := seq.Map(outcome.Omissions, func(o engine.Omission) string { return o.String() + " " + string(o.Class) })
		assert.Regexp(t, `(constraint public.orders.orders_pkey|index orders.PRIMARY) MadeEmpty`, strings.Join(listed, "\n"))

		id := outcome.Manifest.ID
		chunks := f.chunks(id, "orders")
		f.forge(chunks[len(chunks)-1], "the last row", "the lost row")
		_, err := f.Verify(t.Context(), id, nil, f.inParts())
		assert.Equal(t, fault.Mismatch, fault.Of(err))
		assert.ErrorContains(t, err, e.orders)
		assert.False(t, f.catalog()[0].Good())
	})
}

func TestAwkwardDataIsComparedInParts(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*testing.T) *fixture{
		"PostgreSQL": func(t *testing.T) *fixture { return awkwardFixture(t, usualMajor) },
		"a search path": func(t *testing.T) *fixture {
			source := testenv.SharedPostgres(t, usualMajor)
			owner := createRole(t, source, "")
			return fixtureOn(t, source, source.CreateDatabase(t, "OWNER "+owner), "SET ROLE "+owner+";"+unqualified)
		},
		"a search path that another user may write to": func(t *testing.T) *fixture {
			f := newFixture(t, unqualified)
			f.exec("GRANT CREATE ON SCHEMA public TO " + createRole(t, f.pg, ""))
			return f
		},
		"MySQL":   func(t *testing.T) *fixture { return newMySQLFixture(t, "").loadAwkward() },
		"MariaDB": func(t *testing.T) *fixture { return mysqlFixture(t, testenv.MariaDB, "").loadAwkward() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdict := arrange(t).runInParts().Verdict
			assert.Equal(t, fault.RestoredInParts, verdict.Reason, verdict.Message)
		})
	}
}

func TestATestInPartsDoesNotHideWhatAWholeOneHasFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`SET session_replication_role = replica; INSERT INTO orders (customer) VALUES (-1)`)
	id := f.runVerified().Manifest.ID
	verified, err := f.Verify(t.Context(), id, nil, f.inParts())
	require.NoError(t, err)
	assert.Equal(t, fault.RestoredInParts, verified.Verdict.Reason)
	assert.Contains(t, verified.Verdict.Message, "orders_customer_fkey")
	assert.Equal(t, fault.Incomplete, f.catalog()[0].Verdict.Reason)
}

func TestRowsThatATableRefusesAreComparedInParts(t *testing.T) {
	t.Parallel()
	outcome := newFixture(t, brokenShop).runInParts()
	assert.Equal(t, fault.Incomplete, outcome.Verdict.Reason)
	assert.Equal(t, "made without NOT NULL on n", outcomesOf(outcome.Omissions)["table public.sized"])
}

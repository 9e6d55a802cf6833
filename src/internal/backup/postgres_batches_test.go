package backup_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/backup"
)

func TestALargeTableComesBackVisibleToAll(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.Work.Jobs = 2
	f.backUp()
	name := f.restoreCopy(backup.Choice{})
	assert.Equal(t, f.contents(f.db), f.contents(name))
	assert.Equal(t, "true", f.value(name, `SELECT (relallvisible = relpages AND relpages > 0)::text FROM pg_class WHERE relname = 'orders'`))
}

func TestAnIndexThatReadsAnotherTableWaitsForItsRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`
		CREATE TABLE rates AS SELECT g AS id, g AS rate FROM generate_series(1, 20000) g;
		CREATE FUNCTION last_rate(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
			BEGIN RETURN $1 / (SELECT count(*) FROM (SELECT FROM public.rates LIMIT 1) r); END $$;
		CREATE INDEX rated ON orders (last_rate(id))`)
	f.backUp()
	name := f.restoreCopy(backup.Choice{})
	assert.Equal(t, f.contents(f.db), f.contents(name))
	assert.Equal(t, "customers orders rated rates", f.value(name,
		`SELECT string_agg(DISTINCT tablename, ' ' ORDER BY tablename) FROM pg_stats WHERE schemaname = 'public'`), "all have statistics")
}

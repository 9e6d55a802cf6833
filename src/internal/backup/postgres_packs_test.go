package backup_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// manySmallTables has enough of them to be packed, with rows that look like the script around them.
const manySmallTables = `DO $$ BEGIN FOR i IN 1..70 LOOP
	EXECUTE format('CREATE TABLE small%1$s AS SELECT %1$s AS n, unnest(%2$L::text[]) AS note', i,
		ARRAY['\.', E'\n\\.\n', 'COPY small1 FROM stdin;', '-- it''s', 'row of ' || i || '.']);
END LOOP; END $$`

func TestSmallTablesShareAChunk(t *testing.T) {
	t.Parallel()
	f := awkwardFixture(t, usualMajor)
	f.exec(manySmallTables)
	f.exec(`CREATE SEQUENCE small; CREATE SEQUENCE small71; SELECT nextval('small'), nextval('small71');
		CREATE TABLE "smallä" AS SELECT 1 AS n; CREATE TABLE "smallö" AS SELECT 2 AS n; CREATE TABLE "small""|(" AS SELECT 3 AS n`)
	f.opts.ChunkBytes = 0
	id := f.backUp()
	pack := f.chunks(id, "small1")
	require.Equal(t, pack, f.chunks(id, "small70"))
	want := f.contents(f.db)
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))

	var script bytes.Buffer
	require.NoError(t, f.Export(t.Context(), backup.ExportOptions{}, &script))
	exported := f.pg.CreateDatabase(t)
	require.NoError(t, f.psql(exported, script.Bytes()))
	assert.Equal(t, want, f.contents(exported))

	single := f.pg.CreateDatabase(t)
	_, err := f.restoreTo(f.pg.URL(single), backup.RestoreOptions{Options: options{Tables: []string{"small7"}}})
	require.NoError(t, err)
	assert.Equal(t, want["rows of public.small7"], f.contents(single)["rows of public.small7"])
	assert.Equal(t, "1", f.value(single, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`))

	f.forge(pack[0], "row of 7.", "row of 8.")
	_, err = f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	assert.Equal(t, fault.Mismatch, fault.Of(err))
	assert.ErrorContains(t, err, "public.small7 has")
	assert.ErrorContains(t, f.Export(t.Context(), backup.ExportOptions{}, &script), "public.small7 has")

	byHand := f.pg.CreateDatabase(t)
	f.dir = t.TempDir()
	f.useStore(f.openStore())
	f.followRecipe("Restore by hand", f.pg.Bin, false, "TARGET="+f.pg.URL(byHand))
	assert.Equal(t, want, f.contents(byHand))
}

// Export sums each row whole, and so checks the sum of one that was read in parts.
func TestRowsLongerThanTheReadBufferComeBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
		CREATE TABLE in_binary AS SELECT repeat(md5(n::text), n) AS body FROM unnest('{40000, 1, 8191, 8192, 16384, 2}'::int[]) n;
		CREATE TABLE in_text AS SELECT ARRAY[body] AS bodies FROM in_binary`)
	f.backUp()
	want := f.contents(f.db)
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))

	var script bytes.Buffer
	require.NoError(t, f.Export(t.Context(), backup.ExportOptions{}, &script))
	exported := f.pg.CreateDatabase(t)
	require.NoError(t, f.psql(exported, script.Bytes()))
	assert.Equal(t, want, f.contents(exported))
}

package postgres

import (
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

type discardingSink struct{}

func (discardingSink) Put(_ context.Context, name string, write func(io.Writer) error) (string, error) {
	return name, write(io.Discard)
}

func TestAWrongChunkBoundaryFailsTheDump(t *testing.T) {
	pg := testenv.StartPostgres(t, 16)
	pg.Exec(t, "postgres", `CREATE TABLE events (id int) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF events DEFAULT;
		INSERT INTO events SELECT generate_series(1, 5000)`)
	at, err := endpoint.Parse(pg.URL("postgres"))
	require.NoError(t, err)
	source, err := Engine{Path: pg.Bin}.Connect(t.Context(), at)
	require.NoError(t, err)

	dumpWithBoundaryMovedBy := func(pages int64) error {
		work := engine.Work{Jobs: 2, Log: slog.New(slog.DiscardHandler), Meter: progress.None{}}
		d, err := source.(*server).newDump(t.Context(), "postgres", discardingSink{}, engine.DumpOptions{Work: work, ChunkBytes: 64 << 10})
		require.NoError(t, err)
		defer d.close()
		require.NoError(t, d.plan(t.Context()))
		d.batches[1][0].pages.first += pages
		_, err = d.store(t.Context())
		return err
	}
	require.NoError(t, dumpWithBoundaryMovedBy(0))
	for _, pages := range []int64{-1, 1} {
		err := dumpWithBoundaryMovedBy(pages)
		assert.Equal(t, fault.Mismatch, fault.Of(err))
		assert.ErrorContains(t, err, `"public"."rest" has 5000 rows in the snapshot`)
	}
}

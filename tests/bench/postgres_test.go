//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// postgresCases compare Holdfast with pg_dump and pg_restore.
type postgresCases struct {
	*suite
	bin string
}

func TestPostgres(t *testing.T) {
	e := &postgres{}
	c := postgresCases{newSuite(t, e), testenv.Bin(t, e.tool())}
	publishVersions(t, "PostgreSQL", filepath.Join(c.bin, "postgres"), filepath.Join(c.bin, "pg_dump"))
	t.Run("backup", c.backupCase)
	t.Run("restore", c.restoreCase)
	t.Run("distant", func(t *testing.T) { c.overSlowLink(t, "PostgreSQL", c.bestDump) })
	t.Run("row", func(t *testing.T) {
		c.unsplittableCase(t, "big_row", fmt.Sprintf("a row of %g MB", float64(bigRowBytes())/1e6))
	})
	t.Run("tables", func(t *testing.T) { c.unsplittableCase(t, "small_tables", fmt.Sprint(smallTables(), " small tables")) })
	t.Run("many", func(t *testing.T) { c.manyTables(t, "PostgreSQL") })
	t.Run("tenfold", func(t *testing.T) { c.tenfold(t, "PostgreSQL") })
	t.Run("s3", func(t *testing.T) { c.toS3(t, "PostgreSQL", c.bestDump) })
}

func (c postgresCases) backupCase(t *testing.T) {
	c.open(t, "shop")
	shop := c.local("shop")
	ours, usual, best, baseline := c.holdfastDump(t, shop), c.pgDump(shop, "`pg_dump -Fc`", "-Fc"), c.bestDump(shop), c.baseline()
	publishCase(t, "PostgreSQL: back up the shop", c.runInTurn(t, ours.candidate, usual.candidate, best.candidate, baseline),
		speedupAtLeast(4, ours.result, usual.result),
		speedupAtLeast(1.2, ours.result, best.result),
		ratioAtMost(1.05, "size against "+best.name, ours.stored/best.stored),
		shareOfBaseline(ours.result, baseline.result),
		memoryTarget(ours.result))
}

func (c postgresCases) restoreCase(t *testing.T) {
	c.open(t, "shop")
	best := c.bestDump(c.local("shop"))
	c.restoreCases(t, "PostgreSQL", 1.3, best, c.pgRestore(best))
}

// unsplittableCase backs up and restores a database that gives parallel reading nothing to gain.
func (c postgresCases) unsplittableCase(t *testing.T, db, what string) {
	c.open(t, db)
	ours, peer := c.holdfastDump(t, c.local(db)), c.bestDump(c.local(db))
	publishCase(t, "PostgreSQL: back up "+what, c.runInTurn(t, ours.candidate, peer.candidate),
		timeAtMost(1.5, ours.result, peer.result))
	ourRestore, peerRestore := c.holdfastRestore(ours), c.pgRestore(peer)
	publishCase(t, "PostgreSQL: restore "+what, c.runInTurn(t, ourRestore, peerRestore),
		timeAtMost(1.5, ourRestore.result, peerRestore.result))
}

func (c postgresCases) pgDump(from source, name string, flags ...string) dump {
	return c.peerDump(from, name, func(path string) [][]string {
		return [][]string{append([]string{filepath.Join(c.bin, "pg_dump"), "--dbname", c.engine.url(from.port, from.db),
			"--file", path}, flags...)}
	})
}

// bestDump is the fastest stock way that compresses.
func (c postgresCases) bestDump(from source) dump {
	jobs := fmt.Sprint("-j", workers)
	return c.pgDump(from, "`pg_dump -Fd "+jobs+" -Z zstd:1`", "-Fd", jobs, "-Z", "zstd:1")
}

func (c postgresCases) pgRestore(from dump) candidate {
	jobs := fmt.Sprint("-j", workers)
	return c.peerRestore(from, "`pg_restore "+jobs+"`",
		[]string{filepath.Join(c.bin, "pg_restore"), jobs, "--dbname", c.engine.url(c.port, restored), from.path})
}

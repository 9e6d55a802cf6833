//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// baseline reads the shop's rows with as many connections as the others have, and throws them away.
func (a *suite) baseline() candidate {
	return a.register("back up shop", "The floor: read and discard", func(t *testing.T) sample {
		a.flushWrites(t)
		start := time.Now()
		var group errgroup.Group
		for part := range workers {
			group.Go(func() error { return a.engine.discard(t, part) })
		}
		require.NoError(t, group.Wait())
		return sample{wall: time.Since(start).Seconds()}
	})
}

// toS3 compares a backup to SeaweedFS with Holdfast's own and a peer's to the local disk.
func (a *suite) toS3(t *testing.T, title string, peerOf func(source) dump) {
	a.open(t, "shop")
	s3, shop, rows := testenv.SharedS3(t), a.local("shop"), a.count(t, "shop")
	ours := a.register("back up shop", "`holdfast backup` to S3", func(t *testing.T) sample {
		return a.backUp(t, shop, rows, s3.Env(), "s3://"+s3.CreateBucket(t)+"/shop?pathStyle=true")
	})
	toDisk, peer := a.holdfastDump(t, shop), peerOf(shop)
	publishCase(t, title+": back up to S3; the others write to the local disk",
		a.runInTurn(t, ours, toDisk.candidate, peer.candidate),
		speedup(ours.result, toDisk.result), speedupAtLeast(1, ours.result, peer.result), memoryTarget(ours.result))
}

// overSlowLink backs up through a link on which one connection cannot carry all that the server can send.
func (a *suite) overSlowLink(t *testing.T, title string, peerOf func(source) dump) {
	a.open(t, "shop")
	const roundTrip = 10 * time.Millisecond
	shop := source{"shop", startSlowLink(t, a.port, roundTrip)}
	ours, peer := a.holdfastDump(t, shop), peerOf(shop)
	title = fmt.Sprintf("%s: back up from %d ms away, at %d MB/s a connection", title, roundTrip.Milliseconds(),
		bytesPerSecond/1_000_000)
	publishCase(t, title, a.runInTurn(t, ours.candidate, peer.candidate), speedup(ours.result, peer.result))
}

func (a *suite) tenfold(t *testing.T, title string) {
	a.open(t, "once", "tenfold")
	once, tenfold := a.holdfastDump(t, a.local("once")), a.holdfastDump(t, a.local("tenfold"))
	once.name, tenfold.name = "one time the data", "ten times the data"
	publishCase(t, title+": back up ten times the data", a.runInTurn(t, tenfold.candidate, once.candidate),
		timeAtMost(11, tenfold.result, once.result),
		// The same, but for when the garbage collector happens to run.
		ratioAtMost(1.1, "peak RSS against "+once.name, tenfold.peak/once.peak),
		memoryTarget(tenfold.result))
}

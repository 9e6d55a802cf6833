package archive

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/file"
)

// The histories here have one block of log for each hour. src/cmd/holdfast tests those that real servers write.
const block = 1000

var midnight = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

func hour(n int) time.Time { return midnight.Add(time.Duration(n) * time.Hour) }

func endOf(n int) engine.Position { return engine.Position(n * block) }

// newHistory has the hours from 1 to the last, and a base at the end of those given.
func newHistory(last int, bases ...int) *History {
	h := &History{Head: Head{
		Format: format, ID: "20260301T000000Z-aaaaaa", BlockBytes: block, Source: engine.Info{Identity: "server"},
		Began: hour(1), Point: Point{endOf(last), hour(last)},
	}}
	for n := 2; n <= last; n++ {
		p := Piece{Start: endOf(n - 1), End: endOf(n), Timeline: 1, Time: hour(n)}
		p.Name = p.baseName(nil) + ".zst"
		h.Pieces = append(h.Pieces, p)
	}
	for _, n := range bases {
		h.Bases = append(h.Bases, Base{
			ID: fmt.Sprint("base-", n), Read: true,
			Base: engine.Base{Start: endOf(n - 1), End: endOf(n), Timeline: 1, Time: hour(n), Bytes: 50 * block, BlockBytes: block},
		})
	}
	return h
}

func (h *History) lose(n int) {
	h.Pieces = slices.DeleteFunc(h.Pieces, func(p Piece) bool { return p.End == endOf(n) })
}

func (h *History) apply(r Removal) {
	h.PrunedTo = r.prunedTo
	h.Pieces = slices.DeleteFunc(h.Pieces, func(p Piece) bool { return slices.Contains(r.Pieces, p) })
	h.Bases = slices.DeleteFunc(h.Bases, func(b Base) bool {
		return slices.ContainsFunc(r.Bases, func(gone Base) bool { return gone.ID == b.ID })
	})
}

func TestAHoleIsAGapUntilTheNextBase(t *testing.T) {
	h := newHistory(30, 2, 20)
	h.lose(10)
	assert.Equal(t, Window{From: new(hour(2)), To: new(hour(30)), Gaps: []Span{{hour(9), hour(20)}}}, Index{h}.Window())
	_, err := Index{h}.PlanAt(Moment{Time: hour(15)}, true)
	assert.Equal(t, fault.OutsideWindow, fault.Of(err))
	assert.ErrorContains(t, err, "2026-03-01T09:00:00Z and 2026-03-01T20:00:00Z")
}

func TestALaterTimelineOfALogicalLogCutsTheEarlierOnes(t *testing.T) {
	pieces := []Piece{
		{Start: 0, End: 10, Timeline: 1}, {Start: 10, End: 30, Timeline: 1, Time: hour(1)}, {Start: 30, End: 40, Timeline: 1},
		{Start: 25, End: 35, Timeline: 2}, {Start: 20, End: 50, Timeline: 3},
	}
	cutAtLaterTimelines(pieces)
	pieces = slices.DeleteFunc(pieces, func(p Piece) bool { return p.End == p.Start })
	assert.ElementsMatch(t, []Piece{
		{Start: 0, End: 10, Timeline: 1}, {Start: 10, End: 20, Timeline: 1, cutBytes: 10}, {Start: 20, End: 50, Timeline: 3},
	}, pieces)
}

func TestTheProofMovesOnWhileTheLogStandsStill(t *testing.T) {
	h := newHistory(30, 2)
	for _, at := range []int{10, 20, 15} {
		h.NoteMatch(Plan{Base: h.Bases[0]}, Point{Position: 100, Time: hour(at)})
	}
	assert.Equal(t, hour(20), h.Proven.Time)
}

func TestABaseIsDue(t *testing.T) {
	broken, old := newHistory(30, 2), newHistory(2+7*24+1, 2)
	broken.lose(10)
	for why, h := range map[string]*History{
		"": newHistory(30, 2), "there is none": newHistory(30), "none can be replayed to the end of the log": broken,
		"the last one is seven days old": old, "the log since the last one outweighs it": newHistory(53, 2),
	} {
		assert.Equal(t, why, h.BaseDue())
	}
}

func TestPruningKeepsEveryMomentOfTheWindowAndOfAHeldBackup(t *testing.T) {
	const last = 60
	var pruned int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		bases := random.Perm(last - 1)[:1+random.IntN(5)]
		for i := range bases {
			bases[i] += 2
		}
		slices.Sort(bases)
		h := newHistory(last, bases...)
		for range random.IntN(3) {
			h.lose(2 + random.IntN(last-1))
		}
		window := 1 + random.IntN(last)
		from, catalog := last-window, repository.Catalog{}
		if held := random.IntN(3 * last); held < last {
			from = min(from, held)
			catalog = append(catalog, repository.Backup{Manifest: repository.Manifest{Time: hour(held)}, Hold: &repository.Hold{}})
		}
		restorable := func() (hours []int) {
			for n := from; n <= last; n++ {
				if _, err := (Index{h}).PlanAt(Moment{Time: hour(n)}, false); err == nil {
					hours = append(hours, n)
				}
			}
			return hours
		}
		before := restorable()
		for _, r := range (Index{h}).Retain(time.Duration(window)*time.Hour, catalog, "server") {
			pruned += len(r.Bases)
			h.apply(r)
		}
		require.Equal(t, before, restorable(), "seed %d", seed)
		require.Empty(t, Index{h}.Retain(time.Duration(window)*time.Hour, catalog, "server"), "seed %d: it is done in one go", seed)
	}
	assert.Greater(t, pruned, 100)
}

func TestAServerThatHasNoBaseYetPrunesNothingOfItsPredecessor(t *testing.T) {
	old, restored := newHistory(30, 2, 20), newHistory(90)
	restored.ID, restored.Source.Identity = "20260302T000000Z-bbbbbb", "copy"
	assert.Empty(t, Index{restored, old}.Retain(time.Hour, nil, "copy"))
}

type countingStore struct {
	store.Store
	requests atomic.Int64
}

func (s *countingStore) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	s.requests.Add(1)
	return s.Store.Get(ctx, key, offset)
}

func (s *countingStore) List(ctx context.Context, folder string) ([]string, error) {
	s.requests.Add(1)
	return s.Store.List(ctx, folder)
}

func TestCheckingADaysLogTakesAsManyRequestsInAnOldArchiveAsInANewOne(t *testing.T) {
	requests := func(hours int) int64 {
		folder, err := file.Open(t.Context(), store.Config{URL: t.TempDir()})
		require.NoError(t, err)
		counting := &countingStore{Store: folder}
		a, h := &Archive{store: counting}, newHistory(hours)
		h.archive, h.ReadTo = a, endOf(hours-24)
		for _, p := range h.Pieces {
			require.NoError(t, a.put(t.Context(), p.key(h.ID), nil))
		}
		require.NoError(t, putRecord(t.Context(), a, path.Join(h.ID, headFile), h.Head))
		require.NoError(t, h.SaveChecks(t.Context()))

		index, err := a.Index(t.Context())
		require.NoError(t, err)
		damage, err := index[0].Check(t.Context(), index[0].ReadTo, engine.Work{Meter: progress.None{}})
		require.NoError(t, err)
		require.Empty(t, damage)
		require.Equal(t, endOf(hours), index[0].ReadTo)
		return counting.requests.Load()
	}
	assert.Equal(t, requests(26), requests(300))
}

// The server is idle from a dump until its log is lost, and pruning takes the piece that ends at that dump.
func TestADumpRightBeforeABreakStaysInTheWindowWhenPruned(t *testing.T) {
	dump := func(id string, at engine.Position, taken time.Time) Base {
		return Base{ID: id, Base: engine.Base{Start: at, End: at, Time: taken, Dump: &engine.DumpBase{Reached: at}}}
	}
	h := &History{Pieces: []Piece{{Start: 100, End: 110, Time: hour(0)}, {Start: 200, End: 210, Time: hour(6)}}}
	h.Source.Identity, h.Point, h.Cursor = "server", Point{210, hour(8)}, &engine.Cursor{}
	h.Breaks, h.Bases = []Break{{Point{110, hour(4)}, 200}}, []Base{dump("old", 110, hour(1)), dump("new", 210, hour(7))}
	want := Window{From: new(hour(1)), To: new(hour(8)), Gaps: []Span{{hour(4), hour(7)}}}
	require.Equal(t, want, Index{h}.Window())

	removals := Index{h}.Retain(24*time.Hour, nil, "server")
	require.Len(t, removals, 1)
	require.Equal(t, h.Pieces[:1], removals[0].Pieces)
	h.Pieces, h.PrunedTo = h.Pieces[1:], removals[0].prunedTo

	assert.Equal(t, want, Index{h}.Window())
	assert.Empty(t, Index{h}.Retain(24*time.Hour, nil, "server"))
	plan, err := Index{h}.PlanAt(Moment{Time: hour(3)}, false)
	require.NoError(t, err)
	assert.Equal(t, "old", plan.Base.ID)
}

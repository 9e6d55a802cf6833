package backup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// mishap is what befalls one operation of a store.
type mishap string

const (
	// After these two the store answers no more, which is all that a killed process sees of it.
	killedBefore mishap = "killed before"
	killedAfter  mishap = "killed after"
	// These pass: the next try works.
	fails  mishap = "fails"
	stalls mishap = "stalls"
	// truncates loses the second half of the data, and says nothing.
	truncates mishap = "truncates"
)

var (
	errGone   = store.Permanent(errors.New("the process is gone"))
	errFailed = errors.New("503 slow down")
)

// faulty is a store in which the nth change, or the nth read of something that exists, has a mishap.
type faulty struct {
	store.Store
	mishap mishap
	reads  bool
	nth    int

	mu     sync.Mutex
	seen   int
	victim string
	dead   bool
	puts   map[string]int
}

// next says what befalls an operation.
func (f *faulty) next(isRead bool, key string) mishap {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.dead {
		return killedBefore
	}
	if isRead != f.reads {
		return ""
	}
	if f.seen++; f.seen != f.nth {
		return ""
	}
	f.victim, f.dead = key, f.mishap == killedBefore || f.mishap == killedAfter
	return f.mishap
}

func (f *faulty) isDead() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.dead
}

func (f *faulty) change(ctx context.Context, m mishap, do func() error) error {
	switch m {
	case killedBefore:
		return errGone
	case killedAfter:
		return errors.Join(errGone, do())
	case fails:
		return errFailed
	case stalls:
		<-ctx.Done()
		return ctx.Err()
	}
	return do()
}

func (f *faulty) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	m := f.next(false, key)
	f.mu.Lock()
	f.puts[key]++
	f.mu.Unlock()
	switch m {
	case fails: // in the middle of the data
		return f.Store.Put(ctx, key, func(io.Writer) error { return write(failingWriter{}) })
	case truncates:
		var whole bytes.Buffer
		if err := write(&whole); err != nil {
			return err
		}
		write = func(w io.Writer) error {
			_, err := w.Write(whole.Bytes()[:whole.Len()/2])
			return err
		}
	}
	return f.change(ctx, m, func() error { return f.Store.Put(ctx, key, write) })
}

func (f *faulty) Delete(ctx context.Context, key string) error {
	return f.change(ctx, f.next(false, key), func() error { return f.Store.Delete(ctx, key) })
}

func (f *faulty) List(ctx context.Context, folder string) ([]string, error) {
	if f.isDead() {
		return nil, errGone
	}
	return f.Store.List(ctx, folder)
}

func (f *faulty) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	if f.isDead() {
		return nil, errGone
	}
	object, err := f.Store.Get(ctx, key, offset)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data, err := io.ReadAll(object)
	half := bytes.NewReader(data[:len(data)/2])
	switch f.next(true, key) {
	case fails:
		return io.NopCloser(io.MultiReader(half, iotest.ErrReader(errFailed))), err
	case stalls:
		return io.NopCloser(io.MultiReader(half, stalledReader(ctx.Done()))), err
	case truncates:
		return io.NopCloser(half), err
	}
	return io.NopCloser(bytes.NewReader(data)), err
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, errFailed }

type stalledReader <-chan struct{}

func (s stalledReader) Read([]byte) (int, error) {
	<-s
	return 0, context.Canceled
}

// TestNoFaultOfTheStoreCostsABackup has each mishap befall each operation of a run in turn. The
// repository has a pinned backup and two more, and the run prunes to two.
func TestNoFaultOfTheStoreCostsABackup(t *testing.T) {
	t.Parallel()
	onEachEngine(t, tryEachMishap)
}

func tryEachMishap(t *testing.T, e dialect) {
	base := e.newFixture(t, e.loneTable)
	pinned, oldest, previous := base.backUp(), base.backUp(), base.backUp()
	require.NoError(t, base.Repository.Pin(t.Context(), pinned))
	want, stored := base.contents(base.db), base.files()
	for _, id := range base.ids() {
		require.Equal(t, want, base.contents(base.restoreCopy(backup.Choice{ID: id})))
	}

	// try returns false once the run has fewer operations than nth.
	try := func(t *testing.T, m mishap, reads bool, nth int) bool {
		f := fixtureOn(t, base.server, base.db, "")
		require.NoError(t, os.CopyFS(f.dir, os.DirFS(base.dir)))
		f.opts.Policy.Count = 2
		s := &faulty{Store: f.openStore(), mishap: m, reads: reads, nth: nth, puts: map[string]int{}}
		policy := store.RetryPolicy{Backoff: time.Millisecond}
		if m == stalls {
			policy.StallTimeout = 100 * time.Millisecond
		}
		f.useStore(store.WithRetry(s, policy))
		outcome, err := f.run()
		if s.victim == "" {
			require.NoError(t, err)
			require.Greater(t, nth, 12, "the run has as many operations as expected")
			return false
		}
		context := fmt.Sprintf("%s %s, with the result: %v", m, s.victim, err)

		if m == fails || m == stalls {
			require.NoError(t, err, context)
			assert.Equal(t, []string{outcome.Manifest.ID, previous, pinned}, f.ids(), context)
		}
		for key, times := range s.puts {
			assert.True(t, m == stalls || times == 1 || key == s.victim, "only what failed is written again; %s", context)
		}
		newGood := f.requireGoodOnesRestore(stored, want, context)
		assert.True(t, err != nil || newGood == 1, "a run that succeeds leaves a good backup; %s", context)
		assert.Subset(t, f.ids(), []string{pinned, previous}, context)
		if newGood == 0 {
			assert.Contains(t, f.ids(), oldest, "nothing is pruned without a new good backup; %s", context)
		}

		f.useStore(f.openStore())
		f.opts.Policy.Count = 1
		next := f.backUp()
		assert.Equal(t, []string{next, pinned}, f.ids(), context)
		if !strings.Contains(s.victim, oldest) { // its start marker is of another lock, and has to expire
			assert.Len(t, f.folders(), 2, "the next run sweeps; %s", context)
		}
		return true
	}
	for _, c := range []struct {
		mishap mishap
		reads  bool
	}{
		{killedBefore, false}, {killedAfter, false}, {fails, false}, {stalls, false}, {truncates, false},
		{fails, true}, {stalls, true}, {truncates, true},
	} {
		t.Run(fmt.Sprintf("%s, reads %t", c.mishap, c.reads), func(t *testing.T) {
			t.Parallel()
			// A run reads the same few kinds of object again and again, so a sample will do.
			step := 1
			if c.reads {
				step = 3
			}
			for nth := 1; try(t, c.mishap, c.reads, nth); {
				nth += step
			}
		})
	}
}

// requireGoodOnesRestore restores each good backup, unless its files are those known to restore.
// It returns how many others there were.
func (f *fixture) requireGoodOnesRestore(known map[string]string, want map[string][]string, context string) (fresh int) {
	f.t.Helper()
	f.useStore(f.openStore())
	for _, b := range f.catalog() {
		of := func(files map[string]string) map[string]string {
			files = maps.Clone(files)
			maps.DeleteFunc(files, func(path, _ string) bool { return filepath.Dir(path) != b.ID })
			return files
		}
		if b.Good() && !maps.Equal(of(known), of(f.files())) {
			fresh++
			name := f.restoreCopy(backup.Choice{ID: b.ID})
			require.Equal(f.t, want, f.contents(name), context)
		}
	}
	return fresh
}

// refusingDeletes is a bucket with a retention policy.
type refusingDeletes struct{ store.Store }

func (refusingDeletes) Delete(context.Context, string) error {
	return store.Permanent(errors.New("AccessDenied: object is WORM protected"))
}

func TestARefusedDeleteIsReportedAndFailsNoBackup(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.useStore(store.WithRetry(refusingDeletes{f.openStore()}, store.RetryPolicy{}))
		f.opts.Policy.Count = 1
		f.backUp()
		f.backUp()
		outcome, err := f.run()
		require.NoError(t, err)
		require.Len(t, outcome.Warnings, 1)
		assert.Regexp(t, `WORM protected \(and 1 more\)`, outcome.Warnings[0].Message)
		assert.Len(t, f.ids(), 3)

		outcome, err = f.Check(t.Context(), f.opts, true)
		require.NoError(t, err)
		assert.Len(t, outcome.Warnings, 1)
	})
}

func TestAStoreThatCannotBeReadIsNotEmpty(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.backUp()
		f.useStore(store.WithRetry(&faulty{dead: true}, store.RetryPolicy{}))
		_, err := f.restoreTo(f.server.URL(uniqueName("copy")), backup.RestoreOptions{})
		requireFault(t, err, fault.StoreFailed)
	})
}

package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const logEnd = 100

// fakeDriver plays a server. Only its own fields are locked, so the race detector still
// sees how the agent shares its state with the poller and the endpoint.
type fakeDriver struct {
	volume volume

	mu               sync.Mutex
	running, primary bool
	position         uint64
	// calls lists those that change the server. Follow and Lead add the state that the volume had at that moment.
	calls []string
	// faults are what calls return, by name. A call whose fault is context.Canceled hangs until it is cancelled.
	faults map[string]error
	// followers and cannotCatchUp are passed on by Maintain.
	followers     map[string]failover.Follower
	cannotCatchUp string
}

func (d *fakeDriver) locked(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}

func (d *fakeDriver) fail(call string, err error) { d.locked(func() { d.faults[call] = err }) }

// call records a call, and runs effect unless it is to fail.
func (d *fakeDriver) call(ctx context.Context, call string, effect func()) (err error) {
	name, _, _ := strings.Cut(call, " ")
	d.locked(func() {
		if name != "Maintain" {
			d.calls = append(d.calls, call)
		}
		if err = d.faults[name]; err == nil {
			effect()
		}
	})
	if errors.Is(err, context.Canceled) {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (d *fakeDriver) stored() string {
	state, _, _ := d.volume.load()
	return fmt.Sprintf("epoch=%d promoted=%d", state.Epoch, state.PromotedIn)
}

func (d *fakeDriver) Initialize(ctx context.Context, dir string) error {
	if err := d.call(ctx, "Initialize", func() {}); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o700)
}

func (d *fakeDriver) Clone(ctx context.Context, dir string, r failover.Record) error {
	if err := d.call(ctx, "Clone "+r.Primary,
		func() { d.cannotCatchUp, d.position = "", cmp.Or(r.History.Last().Start, logEnd) }); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o700)
}

func (d *fakeDriver) Configure(ctx context.Context, _ contract.Config) error {
	return d.call(ctx, "Configure", func() {})
}

func (d *fakeDriver) Fence(ctx context.Context) (position uint64, err error) {
	err = d.call(ctx, "Fence", func() { d.running, position = true, d.position })
	return position, err
}

func (d *fakeDriver) Follow(ctx context.Context, r failover.Record) error {
	return d.call(ctx, "Follow "+r.Primary+" "+d.stored(), func() {})
}

func (d *fakeDriver) Lead(ctx context.Context, _ failover.Record) error {
	return d.call(ctx, "Lead "+d.stored(), func() { d.primary = true })
}

func (d *fakeDriver) Maintain(ctx context.Context, r failover.Record) (o Observation, err error) {
	err = d.call(ctx, "Maintain", func() {
		o = Observation{Position: d.position, Streaming: true, CaughtUp: true, CannotCatchUp: d.cannotCatchUp}
		if d.primary {
			o = Observation{Position: d.position, Applied: r.Revision, Admitting: r.Established, Followers: d.followers}
		}
	})
	return o, err
}

func (d *fakeDriver) StepDown() {
	_ = d.call(context.Background(), "StepDown", func() { d.primary = false })
}

func (d *fakeDriver) Stop(graceful bool) {
	_ = d.call(context.Background(), fmt.Sprint("Stop graceful=", graceful), func() { d.running, d.primary = false, false })
}

func (d *fakeDriver) Running() (running bool) {
	d.locked(func() { running = d.running })
	return running
}

// fixture runs the agent of one of three members, on synctest's clock: its timeouts pass in no real time.
type fixture struct {
	t      *testing.T
	name   string
	driver *fakeDriver
	agent  *agent
	// version is that of the next pod.
	version string
	// terminate does what SIGTERM does, and exited is closed once the agent's loop has returned.
	terminate context.CancelFunc
	exited    chan struct{}

	mu        sync.Mutex
	published publishedRecord
	readErr   error
}

// runAgentTest gives test a fixture whose agent has not started, with an empty volume and the record of a new Database.
func runAgentTest(t *testing.T, name string, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		driver := &fakeDriver{volume: volume{filepath.Join(t.TempDir(), "postgres-17")}, position: logEnd, faults: map[string]error{}}
		test(t, &fixture{t: t, name: name, driver: driver, published: publishedRecord{
			record:        failover.New([]string{"db-0", "db-1", "db-2"}),
			runtimeConfig: contract.RuntimeConfig{Data: "postgres-17"},
		}})
	})
}

// start starts an agent on the volume as it is.
func (f *fixture) start() {
	terminating, terminate := context.WithCancel(context.Background())
	config := contract.Config{Engine: "postgres", Series: "17", Version: f.version}
	a, exited := newAgent(terminating, f.name, config, f.driver, f.read, slog.New(slog.DiscardHandler)), make(chan struct{})
	a.volume = f.driver.volume
	f.agent, f.terminate, f.exited = a, terminate, exited
	go func() {
		defer close(exited)
		running, stop := context.WithCancel(context.Background())
		defer stop()
		a.run(running)
	}()
	f.t.Cleanup(func() {
		terminate()
		<-exited
	})
}

// startServing brings the member to its role under an established db-0, and forgets the calls that this took.
func (f *fixture) startServing() {
	f.t.Helper()
	if f.name == "db-0" {
		f.setFollower(logEnd)
		f.start()
		f.awaitRole(failover.Primary)
		f.publish(establish)
	} else {
		f.publish(establish)
		f.start()
	}
	f.await("ready", func(s contract.Status) bool { return s.Ready })
	f.takeCalls()
}

func establish(r *failover.Record) { r.Initialized, r.Established, r.HasHadPrimary = true, true, true }

func beginElection(r *failover.Record) { r.Epoch, r.Electing, r.Established = r.Epoch+1, true, false }

// elect ends the election in favour of a member whose log ends at position.
func elect(winner string, position uint64) func(*failover.Record) {
	return func(r *failover.Record) {
		r.Electing, r.Primary = false, winner
		r.History = append(slices.Clone(r.History), failover.EpochStart{Epoch: r.Epoch, Start: position})
	}
}

func (f *fixture) read(context.Context) (publishedRecord, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.published, f.readErr
}

func (f *fixture) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// publish changes the record, as the operator would.
func (f *fixture) publish(change func(*failover.Record)) {
	f.locked(func() { change(&f.published.record) })
}

func (f *fixture) failReads(err error) { f.locked(func() { f.readErr = err }) }

// setFollower connects db-1 to the primary, holding its log up to position.
func (f *fixture) setFollower(position uint64) {
	f.driver.locked(func() { f.driver.followers = map[string]failover.Follower{"db-1": {Position: position}} })
}

// takeCalls returns the driver's calls since the last time, once the agent has nothing left to do at this instant.
func (f *fixture) takeCalls() (calls []string) {
	synctest.Wait()
	f.driver.locked(func() { calls, f.driver.calls = f.driver.calls, nil })
	return calls
}

// status is what the endpoint would answer. Like the endpoint, it runs beside the agent's loop.
func (f *fixture) status() contract.Status {
	r, _, _ := f.agent.records.latest()
	return f.agent.snapshot().status(r)
}

// advance moves the fake clock on, and asks for the status all the while.
func (f *fixture) advance(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); <-time.After(fastStepInterval) {
		f.status()
	}
}

func (f *fixture) await(what string, holds func(contract.Status) bool) contract.Status {
	f.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; f.advance(fastStepInterval) {
		status := f.status()
		if holds(status) {
			return status
		}
		require.True(f.t, time.Now().Before(deadline), "the member never became %s: %+v", what, status)
	}
}

func (f *fixture) awaitRole(role failover.Role) contract.Status {
	f.t.Helper()
	return f.await(string(role), func(s contract.Status) bool { return s.Role == role })
}

// awaitVote waits until the member is fenced in that epoch.
func (f *fixture) awaitVote(epoch int64) contract.Status {
	f.t.Helper()
	return f.await("a voter", func(s contract.Status) bool { return s.Role == failover.Fenced && s.Epoch == epoch })
}

func (f *fixture) hasExited() bool {
	synctest.Wait()
	select {
	case <-f.exited:
		return true
	default:
		return false
	}
}

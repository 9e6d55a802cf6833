package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

const (
	settledInterval = 500 * time.Millisecond
	urgentInterval  = 100 * time.Millisecond
	// stuckInterval takes the place of urgentInterval once nothing has changed for patience.
	stuckInterval = time.Second
	StuckAfter    = time.Minute
	// sampleInterval is how often lag and space are passed on while nothing else changes.
	sampleInterval = 15 * time.Second
	roundTimeout   = 10 * time.Second
)

var errGone = errors.New("the Database is gone")

// supervisor is the only writer of one Database's role labels, and of its record once that exists.
type supervisor struct {
	all *Manager

	// These are shared with the reconciler.
	auth      atomic.Pointer[AgentAuth]
	published atomic.Pointer[Observation]
	nudged    chan struct{}

	cluster.Cluster
	poller poller
	watch  failover.Watch
	// stored is the record's ConfigMap as last read or written, or nil.
	stored           *corev1.ConfigMap
	summary          string
	changed, sampled time.Time
}

func (v *supervisor) run(ctx context.Context) {
	defer v.poller.close()
	v.changed, v.sampled = time.Now(), time.Now()
	for {
		wait, err := v.round(ctx)
		switch {
		case errors.Is(err, errGone) || ctx.Err() != nil:
			return
		case apierrors.IsConflict(err):
			wait = urgentInterval
		case err != nil:
			log.FromContext(ctx).Error(err, "supervising failed")
			wait = settledInterval
		}
		select {
		case <-ctx.Done():
		case <-v.nudged:
		case <-time.After(wait):
		}
	}
}

// round polls, takes one step, and acts on what is stored. It returns how long to wait for the next.
func (v *supervisor) round(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if err := v.refresh(ctx); err != nil {
		return 0, err
	}
	pods, err := v.ListPods(ctx, v.all.cache)
	if err != nil {
		return 0, err
	}
	// A poll that nobody waits for outlasts the round, and has a limit of its own.
	seen := Observation{
		Answers: v.poller.poll(context.WithoutCancel(ctx), pods, *v.auth.Load()),
		State:   v.InitialState(), Generation: v.Generation, Pods: map[string]types.UID{}, Steady: time.Since(v.changed),
	}
	for member, pod := range pods {
		seen.Pods[member] = pod.UID
	}
	stepped, err := v.step(ctx, &seen, pods)
	if apierrors.IsConflict(err) {
		return 0, err
	}
	if seen.Record != nil {
		err = errors.Join(err, v.moveLabels(ctx, pods, seen))
	}
	v.publish(ctx, seen)

	switch {
	case stepped:
		return 0, err
	case seen.Serving() && seen.Record.Settled(v.Intent(seen.State)) && seen.Plan.Activity == "":
		return settledInterval, err
	case time.Since(v.changed) >= StuckAfter:
		return stuckInterval, err
	}
	return urgentInterval, err
}

// refresh asks the API server only for what the cache disagrees about, as it may be the one behind.
func (v *supervisor) refresh(ctx context.Context) error {
	db := &v1alpha1.Database{}
	err := v.all.cache.Get(ctx, v.Key(v.Name), db)
	if err != nil || db.UID != v.UID {
		db = &v1alpha1.Database{}
		err = v.all.live.Get(ctx, v.Key(v.Name), db)
	}
	switch {
	case apierrors.IsNotFound(err), err == nil && (db.UID != v.UID || cluster.Deleting(db)):
		return errGone
	case err != nil:
		return fmt.Errorf("read the Database: %w", err)
	}
	v.Database = db

	cached, stored, key := &corev1.ConfigMap{}, &corev1.ConfigMap{}, v.Key(v.Names().Record())
	if v.all.cache.Get(ctx, key, cached) == nil && v.stored != nil && cached.ResourceVersion == v.stored.ResourceVersion {
		return nil
	}
	switch err := v.all.live.Get(ctx, key, stored); {
	case apierrors.IsNotFound(err), err == nil && !v.Owner().Made(stored):
		v.stored = nil
	case err != nil:
		return fmt.Errorf("read the record: %w", err)
	default:
		v.stored = stored
	}
	return nil
}

// step leaves in seen what is stored, and reports whether that has just changed.
func (v *supervisor) step(ctx context.Context, seen *Observation, pods map[string]*corev1.Pod) (bool, error) {
	if v.stored == nil {
		return v.rebuild(ctx, seen.Reports())
	}
	record, state, unreadable := cluster.DecodeRecord(v.stored)
	if unreadable != nil {
		seen.Unreadable = unreadable.Error()
		return false, nil //nolint:nilerr // It is for the status to tell, as no retry can mend it.
	}
	seen.Record, seen.State = &record, state
	view, next := v.view(*seen, pods, time.Now()), *seen
	backup, unlisted := v.backupOutcome(ctx, state)
	view.Backup = backup

	next.Record = new(failover.Record)
	next.State, *next.Record = rollout.Step(state, record, view)
	next.Plan = rollout.PlanOf(next.State, *next.Record, view)
	intent := v.Intent(next.State)
	intent.Retire = next.Plan.Retire
	*next.Record = failover.Step(*next.Record, intent, v.watch.View(*next.Record, next.Reports(), time.Now()))

	update := v.stored.DeepCopy()
	if v.EncodeRecord(update, *next.Record, next.State); maps.Equal(update.Data, v.stored.Data) {
		seen.Plan = next.Plan
		return false, unlisted
	}
	if err := v.all.client.Update(ctx, update); err != nil {
		// The write may have gone through, so the next round must read it again.
		v.stored = nil
		// No pod may be touched on the strength of a state that is not known to be stored.
		seen.Plan = rollout.PlanOf(state, record, view)
		return false, fmt.Errorf("write the record: %w", err)
	}
	v.stored, *seen = update, next
	v.announce(ctx, append(failoverEvents(record, *next.Record), rolloutEvents(state, next.State, backup)...)...)
	return true, unlisted
}

// rebuild makes a record for volumes that have lost theirs, if a person has asked for that. Its epoch must
// pass those on the volumes, so it waits a while for every member to tell its own.
func (v *supervisor) rebuild(ctx context.Context, reports map[string]failover.Report) (bool, error) {
	if v.Annotations[v1alpha1.AcceptDataLossAnnotation] == "" || len(reports) == 0 {
		return false, nil
	}
	claims, err := v.ListClaims(ctx, v.all.cache)
	if err != nil {
		return false, err
	}
	members := v.MemberNames(v.SizeOf(claims))
	last := v.published.Load()
	if len(reports) < len(members) && (last == nil || last.Record != nil || last.Steady < StuckAfter) {
		return false, nil
	}
	stored := v.NewRecord(failover.Rebuild(members, reports))
	if err := v.all.client.Create(ctx, stored); err != nil {
		return false, fmt.Errorf("rebuild the record: %w", err)
	}
	v.stored = stored
	v.announce(ctx, controller.Event{Warning: true, Reason: "RecordRebuilt", Message: "made a new record; its election waits for every member"})
	return true, nil
}

// publish passes an observation on to the reconciler, and wakes that if more than lag and space differ.
func (v *supervisor) publish(ctx context.Context, seen Observation) {
	now, summary, last := time.Now(), seen.summary(), v.published.Load()
	sameRecord := last == nil || last.decisions() == seen.decisions()
	due := now.Sub(v.sampled) >= sampleInterval
	if summary == v.summary && !due || seen.doubtful() && sameRecord && now.Sub(v.sampled) < StuckAfter {
		return
	}
	changed := summary != v.summary
	if changed {
		v.summary, v.changed = summary, now
	}
	seen.Steady, v.sampled = now.Sub(v.changed), now
	v.published.Store(&seen)
	if changed {
		select {
		case v.all.Changes <- event.GenericEvent{Object: v.Database}:
		case <-ctx.Done():
		}
	}
}

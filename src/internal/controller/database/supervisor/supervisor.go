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
	fastInterval    = 100 * time.Millisecond
	// stuckInterval takes the place of fastInterval once nothing has changed for StuckAfter.
	stuckInterval = time.Second
	StuckAfter    = time.Minute
	// sampleInterval is how often lag and space are passed on while nothing else changes.
	sampleInterval = 15 * time.Second
	roundTimeout   = 10 * time.Second
)

var errGone = errors.New("the Database is gone")

// supervisor is the only writer of one Database's role labels, and of its record once that exists.
type supervisor struct {
	manager *Manager

	// These are shared with the reconciler.
	auth      atomic.Pointer[AgentAuth]
	published atomic.Pointer[Observation]
	wake      chan struct{}

	cluster.Cluster
	poller   poller
	observer failover.Observer
	// stored is the record's ConfigMap as last read or written, or nil.
	stored           *corev1.ConfigMap
	summary          string
	changed, sampled time.Time
}

// Start supervises until the Database is gone or ctx ends.
func (s *supervisor) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("namespace", s.Namespace, "name", s.Name))
	defer s.manager.forget(s.UID)
	defer s.poller.close()
	s.changed, s.sampled = time.Now(), time.Now()
	for {
		wait, err := s.round(ctx)
		switch {
		case errors.Is(err, errGone) || ctx.Err() != nil:
			return nil // an error would stop the operator
		case apierrors.IsConflict(err):
			wait = fastInterval
		case err != nil:
			log.FromContext(ctx).Error(err, "supervising the Database failed")
			wait = settledInterval
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(wait):
		}
	}
}

// round polls, takes one step, and acts on what is stored. It returns how long to wait for the next.
func (s *supervisor) round(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if err := s.refresh(ctx); err != nil {
		return 0, err
	}
	pods, err := s.ListPods(ctx, s.manager.cache)
	if err != nil {
		return 0, err
	}
	// A poll that nobody waits for outlasts the round, and has a limit of its own.
	observed := Observation{
		Answers: s.poller.poll(context.WithoutCancel(ctx), pods, *s.auth.Load()),
		State:   s.InitialState(), Generation: s.Generation, Pods: map[string]types.UID{}, UnchangedFor: time.Since(s.changed),
	}
	for member, pod := range pods {
		observed.Pods[member] = pod.UID
	}
	stepped, err := s.step(ctx, &observed, pods)
	if apierrors.IsConflict(err) {
		return 0, err
	}
	if observed.Record != nil {
		err = errors.Join(err, s.moveLabels(ctx, pods, observed))
	}
	s.publish(ctx, observed)

	switch {
	case stepped:
		return 0, err
	case observed.Serving() && observed.Record.Settled(s.Intent(observed.State)) && observed.Plan.Activity == "":
		return settledInterval, err
	case time.Since(s.changed) >= StuckAfter || s.Paused(observed.State):
		return stuckInterval, err
	}
	return fastInterval, err
}

// refresh asks the API server only for what the cache disagrees about, as it may be the one behind.
func (s *supervisor) refresh(ctx context.Context) error {
	db := &v1alpha1.Database{}
	err := s.manager.cache.Get(ctx, s.Key(s.Name), db)
	if err != nil || db.UID != s.UID {
		db = &v1alpha1.Database{}
		err = s.manager.live.Get(ctx, s.Key(s.Name), db)
	}
	switch {
	case apierrors.IsNotFound(err), err == nil && (db.UID != s.UID || cluster.Deleting(db)):
		return errGone
	case err != nil:
		return fmt.Errorf("read the Database: %w", err)
	}
	s.Database = db

	cached, stored, key := &corev1.ConfigMap{}, &corev1.ConfigMap{}, s.Key(s.Names().Record())
	if s.manager.cache.Get(ctx, key, cached) == nil && s.stored != nil && cached.ResourceVersion == s.stored.ResourceVersion {
		return nil
	}
	exists, err := controller.Get(ctx, s.manager.live, key, stored)
	if err != nil {
		return err
	}
	if s.stored = nil; exists && s.Owner().Made(stored) {
		s.stored = stored
	}
	return nil
}

// step leaves in observed what is stored, and reports whether that has just changed.
func (s *supervisor) step(ctx context.Context, observed *Observation, pods map[string]*corev1.Pod) (bool, error) {
	if s.stored == nil {
		return s.rebuild(ctx, observed.Reports())
	}
	record, state, unreadable := cluster.DecodeRecord(s.stored)
	if unreadable != nil {
		observed.Unreadable = unreadable.Error()
		return false, nil //nolint:nilerr // It is for the status to tell, as no retry can fix it.
	}
	observed.Record, observed.State = &record, state
	s.LoadBootstrap(s.stored) // the status may be behind
	if s.Paused(state) {
		// The members that stop are not lost, and the time counts towards no timeout once they start again.
		s.observer, s.changed, observed.Plan = failover.Observer{}, time.Now(), rollout.Plan{Template: state.StableSettings()}
		return false, nil
	}
	backups, listErr := s.backups(ctx, *observed)
	input, next := s.observeRollout(*observed, pods, backups, time.Now()), *observed
	input.Backup = backupOutcome(BackupRequest(s.Cluster, state), backups, listErr)

	next.Record = new(failover.Record)
	next.State, *next.Record = rollout.Step(state, record, input)
	next.Plan = rollout.PlanOf(next.State, *next.Record, input)
	intent := s.Intent(next.State)
	intent.Switchover = next.Plan.Switchover
	*next.Record = failover.Step(*next.Record, intent, s.observer.Observe(*next.Record, next.Reports(), time.Now()))

	update := s.stored.DeepCopy()
	if s.EncodeRecord(update, *next.Record, next.State); maps.Equal(update.Data, s.stored.Data) {
		observed.Plan = next.Plan
		return false, listErr
	}
	if err := s.manager.client.Update(ctx, update); err != nil {
		// The write may have gone through, so the next round must read it again.
		s.stored = nil
		// No pod may be touched on the strength of a state that is not known to be stored.
		observed.Plan = rollout.PlanOf(state, record, input)
		return false, fmt.Errorf("write the record: %w", err)
	}
	s.stored, *observed = update, next
	s.recordEvents(ctx, append(failoverEvents(record, *next.Record), rolloutEvents(state, next.State, input.Backup)...)...)
	return true, listErr
}

// rebuild makes a record for volumes that have lost theirs, if a person has asked for that. Its epoch must
// pass those on the volumes, so it waits a while for every member to tell its own.
func (s *supervisor) rebuild(ctx context.Context, reports map[string]failover.Report) (bool, error) {
	if s.Annotations[v1alpha1.AcceptDataLossAnnotation] == "" || len(reports) == 0 {
		return false, nil
	}
	claims, err := s.ListClaims(ctx, s.manager.cache)
	if err != nil {
		return false, err
	}
	members := s.MembersOf(claims)
	last := s.published.Load()
	if len(reports) < len(members) && (last == nil || last.Record != nil || last.UnchangedFor < StuckAfter) {
		return false, nil
	}
	stored := s.NewRecord(failover.Rebuild(members, reports))
	if err := s.manager.client.Create(ctx, stored); err != nil {
		return false, fmt.Errorf("rebuild the record: %w", err)
	}
	s.stored = stored
	s.recordEvents(ctx, controller.Event{Warning: true, Reason: "RecordRebuilt",
		Message: "made a new record; its election waits for every member"})
	return true, nil
}

// publish passes an observation on to the reconciler, and wakes that if more than lag and space differ,
// or a volume may have to grow.
func (s *supervisor) publish(ctx context.Context, observed Observation) {
	now, summary, last := time.Now(), observed.summary(), s.published.Load()
	sameRecord := last == nil || last.decisions() == observed.decisions()
	mustGrow := s.Spec.AutoGrow != nil && last != nil && last.lowSpace() != observed.lowSpace()
	due := mustGrow || now.Sub(s.sampled) >= sampleInterval
	if summary == s.summary && !due || observed.mayBeSlow() && sameRecord && now.Sub(s.sampled) < StuckAfter {
		return
	}
	changed := summary != s.summary
	if changed {
		s.summary, s.changed = summary, now
	}
	observed.UnchangedFor, s.sampled = now.Sub(s.changed), now
	s.published.Store(&observed)
	if changed || mustGrow {
		select {
		case s.manager.Changes <- event.GenericEvent{Object: s.Database}:
		case <-ctx.Done():
		}
	}
}

package databasebackup

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// releaseTries is how many Jobs try to drop the slot once pointInTime has been removed. A deletion waits for one only.
const releaseTries = 5

// release stops the streamer, and then has a Job drop its slot.
func (r *reconciler) release(ctx context.Context, s reconcileState) error {
	stopped, err := r.stopStreamer(ctx, s)
	// A run that was started before may stand in for the streamer, and so make the slot again.
	if !stopped || s.activeJob(jobs.RoleRelease) != nil || s.activeJob(jobs.RoleRun) != nil {
		return err
	}
	if !s.mayHaveSlot() {
		s.Status.Streamer = nil
		return nil
	}
	if last := s.lastRelease(); last != nil && !s.isDue(last.Time.Add(jobs.Backoff(last.Failures))) {
		return nil
	}
	next, err := s.releaseJob()
	if err == nil {
		_, err = r.jobs.Start(ctx, next)
	}
	return err
}

// mayHaveSlot is false for MySQL, which keeps no log for a streamer that is gone.
func (s reconcileState) mayHaveSlot() bool {
	return s.Status.Server == nil || s.Status.Server.Flavor == endpoint.Postgres || s.Status.Streamer.Slot != ""
}

// releaseBeforeDeletion is release for the finalizer, which must count the Jobs itself.
func (r *reconciler) releaseBeforeDeletion(ctx context.Context, s reconcileState, seen []jobs.Observation) ([]controller.Event, error) {
	var err error
	if s.database, s.databaseUnusable, err = r.databases.Find(ctx, s.Namespace, s.Spec.ClusterRef); err != nil {
		return nil, err
	}
	var ended []jobs.EndedJob
	s.Status.Jobs, ended = jobs.Track(s.Status.Jobs, seen, s.now)
	if e := seq.Find(ended, func(e jobs.EndedJob) bool { return e.Role == jobs.RoleRelease }); e.Name != "" {
		return s.recordRelease(e), nil
	}
	if s.databaseUnusable != nil && s.database == nil && s.mayHaveSlot() {
		if stopped, err := r.stopStreamer(ctx, s); !stopped {
			return nil, err
		}
		return s.giveUpSlot("the Database is gone, and only its volumes may have the slot"), nil
	}
	return nil, r.release(ctx, s)
}

func (s reconcileState) releaseJob() (*batchv1.Job, error) {
	task := s.streamerTask()
	task.Role, task.Command, task.Inputs, task.Claim = jobs.RoleRelease, job.CommandRelease, s.inputsDigest(), ""
	task.Spec.Repository, task.Spec.Timeout = job.Repository{}, checkTimeout
	return task.Job(jobs.Name(s.owner(), jobs.RoleRelease, s.Status.Streamer.Since.String(), jobs.NameOf(s.lastRelease())), s.config.Pods)
}

func (s reconcileState) lastRelease() *v1alpha1.JobOutcome {
	if s.Status.Streamer == nil {
		return nil
	}
	return s.Status.Streamer.LastRelease
}

func (s reconcileState) recordRelease(e jobs.EndedJob) []controller.Event {
	streamer := s.Status.Streamer
	if streamer == nil {
		return nil
	}
	streamer.LastRelease = e.ToOutcome(streamer.LastRelease)
	switch {
	case e.Failure == nil:
		s.Status.Streamer = nil
		return []controller.Event{{Reason: "SlotReleased", Message: "the server keeps no more log for the archive"}}
	case streamer.LastRelease.Failures >= releaseTries || !s.DeletionTimestamp.IsZero():
		return s.giveUpSlot(e.Failure.Message)
	}
	return nil
}

func (s reconcileState) giveUpSlot(cause string) []controller.Event {
	message := fmt.Sprintf("%s is left: %s", s.describeSlot(), cause)
	s.Status.Streamer = nil
	return []controller.Event{{Warning: true, Reason: controller.LeftBehindReason, Message: message}}
}

// describeSlot also says how to drop it.
func (s reconcileState) describeSlot() string {
	if streamer := s.Status.Streamer; streamer != nil && streamer.Slot != "" {
		return fmt.Sprintf("the streamer's slot, which `SELECT pg_drop_replication_slot('%s')` drops,", streamer.Slot)
	}
	return "the streamer's slot, if pg_replication_slots lists one,"
}

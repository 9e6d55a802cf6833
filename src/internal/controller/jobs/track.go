package jobs

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// lingerLimit is how long a pod may take to stop after its work is done.
const lingerLimit = 30 * time.Second

// EndedJob is a Job that has just ended, with its outcome.
type EndedJob struct {
	v1alpha1.JobStatus
	Outcome
}

// Track returns the Jobs that a status should now remember, and those that have ended since it
// remembered known, oldest first. A Job that went away has failed.
func Track(known []v1alpha1.JobStatus, seen []Observation, now time.Time) (next []v1alpha1.JobStatus, ended []EndedJob) {
	for _, o := range seen {
		entry := cmp.Or(Find(known, o.Job), StatusOf(o.Job))
		switch {
		case entry.Ended:
		case o.Outcome != nil:
			ended = append(ended, endedJob(entry, *o.Outcome))
			entry.Ended, entry.Obstacle = true, nil
		case !sameObstacle(entry.Obstacle, o.Obstacle):
			entry.Obstacle = o.Obstacle
		}
		next = append(next, entry)
	}
	for _, entry := range known {
		if !entry.Ended && !slices.ContainsFunc(seen, func(o Observation) bool { return o.Job.UID == entry.UID }) {
			gone := controller.Problemf(JobVanished, "Job %s was deleted before it reported", entry.Name)
			ended = append(ended, endedJob(entry, Outcome{Time: now, Failure: gone}))
		}
	}
	slices.SortStableFunc(ended, func(a, b EndedJob) int { return a.Time.Compare(b.Time) })
	return next, ended
}

// sameObstacle goes by the reason, as the kubelet words one obstacle in several ways. A stuck pod
// that is deleted at its Job's deadline is no new obstacle either.
func sameObstacle(before, after *v1alpha1.Problem) bool {
	return before != nil && after != nil && (after.Reason == before.Reason || after.Reason == controller.PodNotCreated)
}

// endedJob gives a Job that never started its obstacle as the cause of its failure.
func endedJob(entry v1alpha1.JobStatus, outcome Outcome) EndedJob {
	if entry.Obstacle != nil && outcome.Report == nil && outcome.Failure.Reason != controller.OOMKilled {
		outcome.Failure = entry.Obstacle
	}
	return EndedJob{entry, outcome}
}

// Find returns what is remembered of a Job, or the zero value.
func Find(known []v1alpha1.JobStatus, j *batchv1.Job) v1alpha1.JobStatus {
	return seq.Find(known, func(entry v1alpha1.JobStatus) bool { return entry.UID == j.UID })
}

// MustBeDeleted reports whether a Job that has been counted as ended should go rather than stay for its
// logs: its pod lives on and blocks the CronJob, or it holds an ephemeral volume or a member's claim.
func (o Observation) MustBeDeleted(now time.Time) bool {
	if !Finished(o.Job) {
		return o.Outcome == nil || FailedFor(o.Outcome.Failure, controller.NodeLost) || now.Sub(o.Outcome.Time) >= lingerLimit
	}
	return slices.ContainsFunc(o.Job.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Ephemeral != nil || v.Name == memberVolume
	})
}

// StatusOf returns what a Job says of its own Task.
func StatusOf(j *batchv1.Job) v1alpha1.JobStatus {
	return v1alpha1.JobStatus{
		Name:     j.Name,
		UID:      j.UID,
		Role:     j.Labels[RoleLabel],
		Inputs:   j.Annotations[inputsAnnotation],
		Image:    j.Annotations[imageAnnotation],
		OnDemand: j.Annotations[onDemandAnnotation] == "true",
	}
}

// Active returns the first Job that has not ended, or nil.
func Active(list []v1alpha1.JobStatus) *v1alpha1.JobStatus {
	if i := slices.IndexFunc(list, func(j v1alpha1.JobStatus) bool { return !j.Ended }); i >= 0 {
		return &list[i]
	}
	return nil
}

// AllEnded is false also while a Job that was given up is still there, so that two never work at once.
func AllEnded(seen []Observation) bool {
	return !slices.ContainsFunc(seen, func(o Observation) bool { return o.Outcome == nil })
}

// Abandon counts a Job that cannot start as failed, and returns its outcome.
func Abandon(j *v1alpha1.JobStatus, previous *v1alpha1.JobOutcome, now time.Time) *v1alpha1.JobOutcome {
	outcome := EndedJob{*j, Outcome{Time: now, Failure: j.Obstacle}}.ToOutcome(previous)
	j.Ended, j.Obstacle = true, nil
	return outcome
}

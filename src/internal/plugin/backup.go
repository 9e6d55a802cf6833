package plugin

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Run is a backup that was asked for.
type Run struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Request is the value that holdfast.dev/backup-now was given.
	Request string `json:"request"`

	// The fields below are known only after a wait.

	Job     string            `json:"job,omitempty"`
	Backup  *v1alpha1.Backup  `json:"backup,omitempty"`
	Verdict *v1alpha1.Verdict `json:"verdict,omitempty"`
	Failure *v1alpha1.Problem `json:"failure,omitempty"`
	// Warnings are those of the run, and of the repository after it.
	Warnings []v1alpha1.Problem `json:"warnings,omitempty"`
}

// Incomplete returns fault.Incomplete if the run took a backup with objects that cannot be restored.
func (r *Run) Incomplete() error {
	if r.Backup == nil || r.Backup.State != string(report.Incomplete) {
		return nil
	}
	return fault.Errorf(fault.Incomplete, "backup %s has every row, but some of its objects cannot be restored; "+
		"fix them on the server, or list them in spec.verify.ignoreObjects", r.Backup.ID)
}

// BackUp asks for an on-demand backup, and with wait, follows the run that serves this request.
// The Run is nil only if no request was made.
func (c *Cluster) BackUp(ctx context.Context, name string, wait bool) (*Run, error) {
	b, err := c.Backup(ctx, name)
	if err != nil {
		return nil, err
	}
	if b.DeletionTimestamp != nil {
		return nil, fault.Errorf(NoResource, "DatabaseBackup %q is being deleted, and takes no more backups", name)
	}
	if b, err = c.request(ctx, name, v1alpha1.BackupNowAnnotation); err != nil {
		return nil, err
	}
	t := newRunTracker(b, time.Now())
	if wait {
		_, err = follow(ctx, c, backupsResource, b, "the request stands", func(b *v1alpha1.DatabaseBackup) (waitState, error) {
			return t.observe(b, time.Now())
		})
	}
	return &t.run, err
}

// request gives an annotation a value that it has never had.
func (c *Cluster) request(ctx context.Context, name, annotation string) (*v1alpha1.DatabaseBackup, error) {
	value := time.Now().UTC().Format(time.RFC3339) + "-" + randomSuffix()
	b := &v1alpha1.DatabaseBackup{}
	return b, c.annotate(ctx, backupsResource, name, annotation, value, b)
}

func (c *Cluster) annotate(ctx context.Context, resource, name, annotation, value string, into object) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotation, value)
	// Flux's kustomize-controller undoes what a manager whose name begins with kubectl has set.
	request := c.holdfast.Patch(types.MergePatchType).Name(name).Param("fieldManager", "holdfast-plugin").Body(patch)
	return c.send(ctx, request, resource, into)
}

func randomSuffix() string { return strings.ToLower(rand.Text()[:6]) }

// runTracker finds a request's run in the versions of a status.
type runTracker struct {
	run  Run
	made time.Time
	// handledBefore is the last request that the operator had handled when this one was made.
	handledBefore string
	// serving are this request and later ones: a run for any of them begins after this one was made.
	serving []string
	// earlier are the backups that were there while the run had not begun.
	earlier []v1alpha1.Backup
	// stuck is set while the Job cannot start. The operator replaces such a Job once the spec is corrected.
	stuck bool
}

func newRunTracker(b *v1alpha1.DatabaseBackup, now time.Time) *runTracker {
	return &runTracker{
		run:  Run{Namespace: b.Namespace, Name: b.Name, Request: b.Annotations[v1alpha1.BackupNowAnnotation]},
		made: now, handledBefore: b.Status.LastHandledBackupNow,
	}
}

func (t *runTracker) observe(b *v1alpha1.DatabaseBackup, now time.Time) (waitState, error) {
	status := &b.Status
	if t.run.Job == "" && !t.taken(b) {
		t.earlier = status.Backups
		return t.notYetHandled(b, now), nil
	}
	if t.run.Job == "" && status.PendingRun == nil {
		t.run.Job = seq.Find(status.Jobs, func(j v1alpha1.JobStatus) bool { return j.OnDemand && !j.Ended }).Name
	}
	if j := seq.Find(status.Jobs, func(j v1alpha1.JobStatus) bool { return j.Name == t.run.Job && !j.Ended }); j.Name != "" {
		if t.stuck = j.Obstacle != nil; t.stuck {
			return blocked("Job %s cannot start: %s", j.Name, j.Obstacle.Message), nil
		}
		return waitState{message: fmt.Sprintf("Job %s is taking the backup", j.Name)}, nil
	}
	last, pending := status.LastRun, status.PendingRun
	if last != nil && last.Job == t.run.Job && (last.Failure == nil || !t.stuck || pending == nil) {
		return t.conclude(status)
	}
	if pending == nil {
		return waitState{}, fmt.Errorf("the status no longer tells how the run ended; see `kubectl events --for dbbackup/%s`", b.Name)
	}
	t.run.Job, t.earlier, t.stuck = pending.Job, status.Backups, false
	return waitingToBegin(status), nil
}

func (t *runTracker) taken(b *v1alpha1.DatabaseBackup) bool {
	if value := b.Annotations[v1alpha1.BackupNowAnnotation]; value != "" && value != t.handledBefore &&
		!slices.Contains(t.serving, value) {
		t.serving = append(t.serving, value)
	}
	return slices.Contains(t.serving, b.Status.LastHandledBackupNow)
}

func (t *runTracker) notYetHandled(b *v1alpha1.DatabaseBackup, now time.Time) waitState {
	switch {
	case now.Sub(t.made) < operatorResponseTimeout:
		return waitState{}
	case !slices.Contains(t.serving, b.Annotations[v1alpha1.BackupNowAnnotation]):
		return blocked("%s was set back before the operator saw it; ask again", v1alpha1.BackupNowAnnotation)
	}
	return blocked(operatorSilent)
}

func waitingToBegin(status *v1alpha1.DatabaseBackupStatus) waitState {
	if stalled := conditionIf(status.Conditions, v1alpha1.StalledCondition, metav1.ConditionTrue); stalled != nil {
		return blocked("%s", stalled.Message)
	}
	if other := seq.Find(status.Jobs, func(j v1alpha1.JobStatus) bool { return !j.Ended }); other.Obstacle != nil {
		return blocked("Job %s goes first, and cannot start: %s", other.Name, other.Obstacle.Message)
	} else if other.Role == contract.RoleRun {
		return blocked("the run of Job %s goes first", other.Name)
	}
	if check := status.LastCheck; check != nil && check.Failure != nil && status.Server == nil {
		return blocked("the check fails: %s", check.Failure.Message)
	}
	if again := status.PendingRun.NotBefore; again != nil {
		return blocked("another run holds the lock on the server; the next try is at %s", again.UTC().Format(time.RFC3339))
	}
	if cause := status.PendingRun.HeldUp; cause != "" {
		return blocked("%s", cause)
	}
	return waitState{message: "the operator has taken up the request"}
}

func (t *runTracker) conclude(status *v1alpha1.DatabaseBackupStatus) (waitState, error) {
	taken := seq.Find(status.Backups, func(b v1alpha1.Backup) bool {
		return b.OnDemand && !slices.ContainsFunc(t.earlier, func(e v1alpha1.Backup) bool { return e.ID == b.ID })
	})
	t.run.Warnings = status.Warnings
	if taken.ID != "" {
		t.run.Backup = &taken
		if v := status.Verdict; v != nil && v.BackupID == taken.ID {
			t.run.Verdict = v
		}
	}
	if t.run.Failure = status.LastRun.Failure; t.run.Failure != nil {
		return waitState{}, failed("the run of Job "+t.run.Job+" failed", *t.run.Failure)
	}
	// Without a Backup, the spec changed under the run, and the status speaks of the new one alone.
	return waitState{done: true}, nil
}

func conditionIf(list []metav1.Condition, conditionType string, status metav1.ConditionStatus) *metav1.Condition {
	if c := meta.FindStatusCondition(list, conditionType); c != nil && c.Status == status {
		return c
	}
	return nil
}

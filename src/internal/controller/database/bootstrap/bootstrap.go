// Package bootstrap fills a new Database from a backup, through a DatabaseRestore, and keeps applications out until then.
package bootstrap

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databaserestores,verbs=get;list;watch;create;patch;delete

const (
	// bootstrapAnnotation is on the DatabaseRestore, and is the digest of the spec.bootstrap it was made for.
	bootstrapAnnotation = "holdfast.dev/bootstrap"

	restoreKindOff fault.Reason = "DatabaseRestoreKindOff"
)

// Reconciler takes the bootstrap of one Database one step further.
type Reconciler struct {
	cluster.Cluster
	Client cluster.Client
	Scope  controller.Scope
	Now    time.Time
}

// Begin marks the bootstrap as pending. It must be called only for a Database that has neither a record nor volumes.
func Begin(c cluster.Cluster) {
	c.Status.Bootstrap = nil
	if c.Spec.Bootstrap != nil {
		c.Status.Bootstrap = &v1alpha1.BootstrapStatus{
			State: v1alpha1.BootstrapPending, ID: rand.Text()[:10], MayUseFiles: c.Spec.Engine == endpoint.Postgres,
		}
	}
}

// Reconcile keeps the DatabaseRestore that fills a new Database, and records its outcome. It returns
// that restore while it is the one that is waited for.
func (r Reconciler) Reconcile(ctx context.Context, result *controller.Result) (*v1alpha1.DatabaseRestore, error) {
	if status := r.Status.Bootstrap; status == nil || status.State == v1alpha1.BootstrapRestored {
		return nil, nil
	}
	have, err := r.findBootstrapRestore(ctx)
	if err != nil {
		return nil, err
	}
	if outcome := r.bootstrapOutcome(have); outcome != nil {
		// The write wakes the reconciler, which then deletes a restore that did not finish.
		if err = r.recordBootstrap(ctx, outcome); !r.Bootstrapping() {
			result.Events = append(result.Events, r.bootstrapEvent(have))
			result.Events = append(result.Events, controller.WarningEvents(outcome.Warnings)...)
		}
		return nil, err
	}
	switch {
	case have == nil && r.Bootstrapping():
		return nil, r.startBootstrap(ctx)
	case have == nil:
		return nil, nil
	case !r.Bootstrapping() || !r.waitsFor(have):
		// In the foreground, so that its Job has stopped before another starts or applications are let in.
		return nil, r.Client.DeleteUnchanged(ctx, have, client.PropagationPolicy(metav1.DeletePropagationForeground))
	}
	if plan := have.Status.Plan; r.AwaitsFiles() && plan != nil && !plan.Files {
		needsServer := r.Status.Bootstrap.DeepCopy()
		needsServer.MayUseFiles = false
		return have, r.recordBootstrap(ctx, needsServer)
	}
	return have, r.forwardRetry(ctx, have)
}

func (r Reconciler) findBootstrapRestore(ctx context.Context) (*v1alpha1.DatabaseRestore, error) {
	if !r.Scope.Has(v1alpha1.DatabaseRestoreKind) {
		return nil, nil
	}
	have := &v1alpha1.DatabaseRestore{}
	exists, err := r.Client.GetOwned(ctx, r.Cluster, r.Names().Bootstrap(), have)
	if exists {
		return have, nil
	}
	// The name matters only to a restore that is still to be made.
	if fault.Of(err) == controller.NameTaken && (!r.Bootstrapping() || r.Spec.Bootstrap == nil) {
		return nil, nil
	}
	return nil, err
}

// madeRestore is false for a restore that belongs to an earlier Database of this name, or to earlier volumes.
func (r Reconciler) madeRestore(restore *v1alpha1.DatabaseRestore) bool {
	return metav1.IsControlledBy(restore, r) && restore.Annotations[controller.BootstrapIDAnnotation] == r.Status.Bootstrap.ID
}

func (r Reconciler) waitsFor(restore *v1alpha1.DatabaseRestore) bool {
	return r.madeRestore(restore) && !cluster.Deleting(restore) &&
		restore.Annotations[bootstrapAnnotation] == controller.Digest(r.Spec.Bootstrap)
}

// bootstrapOutcome returns how a pending bootstrap has ended, or nil. restore may be nil.
func (r Reconciler) bootstrapOutcome(restore *v1alpha1.DatabaseRestore) *v1alpha1.BootstrapStatus {
	outcome := &v1alpha1.BootstrapStatus{CompletionTime: controller.Timestamp(r.Now)}
	switch {
	case !r.Bootstrapping(), restore == nil && r.Spec.Bootstrap != nil:
		return nil
	case restore == nil:
		outcome.State = v1alpha1.BootstrapCancelled
	case restore.Status.CompletionTime != nil && r.madeRestore(restore):
		outcome.State, outcome.Repository = v1alpha1.BootstrapRestored, restore.Status.Repository
		outcome.BackupID, outcome.BackupTime = restore.Status.BackupID, restore.Status.BackupTime
		outcome.Warnings, outcome.FromFiles = restore.Status.Warnings, restore.Status.Plan != nil && restore.Status.Plan.Files
	case r.waitsFor(restore) && r.Spec.Bootstrap.IfNoBackup == v1alpha1.IfNoBackupEmpty && foundNothing(restore):
		outcome.State, outcome.Repository = v1alpha1.BootstrapEmpty, restore.Status.Repository
	default:
		return nil
	}
	return outcome
}

func foundNothing(restore *v1alpha1.DatabaseRestore) bool {
	last := restore.Status.LastJob
	return last != nil && jobs.FailedFor(last.Failure, fault.RepositoryEmpty) &&
		meta.IsStatusConditionTrue(restore.Status.Conditions, v1alpha1.StalledCondition)
}

// recordBootstrap leaves the bootstrap pending while there is no record to hold its outcome.
func (r Reconciler) recordBootstrap(ctx context.Context, outcome *v1alpha1.BootstrapStatus) error {
	stored := &corev1.ConfigMap{}
	if exists, err := r.Client.GetOwned(ctx, r.Cluster, r.Names().Record(), stored); !exists || stored.Data == nil {
		return err
	}
	cluster.StoreBootstrap(stored, outcome)
	if err := r.Client.Update(ctx, stored); err != nil {
		return fmt.Errorf("record the bootstrap: %w", err)
	}
	r.Status.Bootstrap = outcome
	return nil
}

func (r Reconciler) startBootstrap(ctx context.Context) error {
	if !r.Scope.Has(v1alpha1.DatabaseRestoreKind) {
		return controller.Stall(fault.Errorf(restoreKindOff, "bootstrap needs DatabaseRestore, which this operator has switched off; "+
			"set the chart's kinds.databaseRestore, or remove bootstrap to start without data"))
	}
	want := r.Spec.Bootstrap
	restore := &v1alpha1.DatabaseRestore{
		ObjectMeta: r.Owner().ChildMeta(r.Names().Bootstrap()),
		// OnError is passed on as it is written, as the restore must tell Continue from the default.
		Spec: v1alpha1.DatabaseRestoreSpec{
			From: want.From, ClusterRef: v1alpha1.ObjectName(r.Name), OnError: want.OnError, Pod: want.Pod,
		},
	}
	restore.Annotations[bootstrapAnnotation] = controller.Digest(want)
	restore.Annotations[controller.BootstrapIDAnnotation] = r.Status.Bootstrap.ID
	if err := r.Client.Create(ctx, restore); err != nil {
		return fmt.Errorf("create DatabaseRestore %s: %w", restore.Name, err)
	}
	return nil
}

func (r Reconciler) forwardRetry(ctx context.Context, restore *v1alpha1.DatabaseRestore) error {
	request := r.Annotations[v1alpha1.RetryAnnotation]
	if request == "" || request == restore.Annotations[v1alpha1.RetryAnnotation] {
		return nil
	}
	patch := client.MergeFrom(restore.DeepCopy())
	restore.Annotations[v1alpha1.RetryAnnotation] = request
	if err := r.Client.Patch(ctx, restore, patch); err != nil {
		return fmt.Errorf("retry DatabaseRestore %s: %w", restore.Name, err)
	}
	return nil
}

func (r Reconciler) bootstrapEvent(restore *v1alpha1.DatabaseRestore) controller.Event {
	status := r.Status.Bootstrap
	event := controller.Event{Reason: "Bootstrap" + string(status.State)}
	switch status.State {
	case v1alpha1.BootstrapRestored:
		event.Message = fmt.Sprintf("restored backup %s from %s", status.BackupID, status.Repository)
		own := func(d v1alpha1.RestoredDatabase) bool { return d.Name == string(r.Spec.Database) }
		if restored := restore.Status.Databases; len(restored) > 1 && !slices.ContainsFunc(restored, own) {
			event.Warning = true
			event.Message += fmt.Sprintf("; its databases have kept their names, so %s is empty", r.Spec.Database)
		}
	case v1alpha1.BootstrapEmpty:
		event.Message = fmt.Sprintf("starting without data, as %s holds no backup", status.Repository)
	default:
		event.Warning, event.Message = true, "going on without a restore, as bootstrap was removed"
	}
	return event
}

// AddConditions keeps a Database that serves from being Ready before it is filled. restore may be nil.
func AddConditions(c cluster.Cluster, list []metav1.Condition, restore *v1alpha1.DatabaseRestore) []metav1.Condition {
	if !c.Bootstrapping() {
		return list
	}
	if p := controller.WaitsForAppSecret(v1alpha1.ObjectName(c.Name), c.Spec.Pod, "spec.pod"); p != nil {
		return withStep(c, list, controller.False(v1alpha1.ReadyCondition, p.Reason, p.Message), true)
	}
	if c.AwaitsFiles() {
		list = []metav1.Condition{controller.Healthy()} // no member is meant to run yet
	} else if !meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition) {
		return list
	}
	conditions := cmp.Or(restore, &v1alpha1.DatabaseRestore{}).Status.Conditions
	step := *cmp.Or(meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition), &metav1.Condition{Message: "preparing"})
	step.Message = fmt.Sprintf("bootstrap, by DatabaseRestore %s: %s", c.Names().Bootstrap(), step.Message)
	return withStep(c, list, step, meta.IsStatusConditionTrue(conditions, v1alpha1.StalledCondition))
}

// withStep shows in the conditions where the bootstrap is. A step whose status is False has failed.
func withStep(c cluster.Cluster, list []metav1.Condition, step metav1.Condition, stalled bool) []metav1.Condition {
	message := step.Message

	c.Status.Phase = v1alpha1.DatabaseBootstrapping
	own := append(health.InProgress(c.Status.Phase, message),
		controller.Unknown(v1alpha1.ReadyCondition, string(c.Status.Phase), message))
	if step.Status == metav1.ConditionFalse {
		own = append(own, controller.False(v1alpha1.ReadyCondition, step.Reason, message),
			controller.True(v1alpha1.DegradedCondition, step.Reason, message))
	}
	if stalled {
		c.Status.Phase = v1alpha1.DatabaseStalled
		own = append(own, controller.True(v1alpha1.StalledCondition, step.Reason, message),
			controller.False(v1alpha1.ProgressingCondition, step.Reason, message))
	}
	for _, condition := range own {
		meta.SetStatusCondition(&list, condition)
	}
	if stalled {
		meta.RemoveStatusCondition(&list, v1alpha1.ReconcilingCondition)
	}
	return list
}

// NoteOmissions keeps a Database Degraded while it lacks objects of its backup. It stays Ready, and any other trouble
// gives the reason.
func NoteOmissions(c cluster.Cluster, list []metav1.Condition) {
	bootstrap, degraded := c.Status.Bootstrap, meta.FindStatusCondition(list, v1alpha1.DegradedCondition)
	if bootstrap == nil || degraded == nil {
		return
	}
	omissions := controller.UnacceptedOmissions(c.Database, bootstrap.BackupID, bootstrap.Warnings)
	if omissions == nil {
		return
	}
	omissions.Message = "the bootstrap was incomplete: " + omissions.Message
	if degraded.Status == metav1.ConditionTrue {
		degraded.Message += "\n" + omissions.Reason + ": " + omissions.Message
	} else {
		*degraded = controller.Degraded(omissions)
	}
	if c.Status.Phase == v1alpha1.DatabaseHealthy {
		c.Status.Phase = v1alpha1.DatabaseDegraded
	}
}

package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databaserestores,verbs=get;list;watch;create;patch;delete

const (
	// bootstrapKey holds status.bootstrap in the record's ConfigMap. It becomes Pending only where there
	// are no volumes yet, so nothing that happens later leads to a restore over data.
	bootstrapKey = "bootstrap.json"
	// bootstrapAnnotation is on the DatabaseRestore, and is the digest of the spec.bootstrap it was made for.
	bootstrapAnnotation = "holdfast.dev/bootstrap"

	restoreKindOff fault.Reason = "DatabaseRestoreKindOff"
)

// askBootstrap is for a Database that is being born.
func (s subject) askBootstrap() {
	s.Status.Bootstrap = nil
	if s.Spec.Bootstrap != nil {
		s.Status.Bootstrap = &v1alpha1.BootstrapStatus{State: v1alpha1.BootstrapPending, ID: rand.Text()[:10]}
	}
}

// recallBootstrap copies from the record to the status, which stands in for a value that is garbled.
func (s subject) recallBootstrap(stored *corev1.ConfigMap) {
	var status *v1alpha1.BootstrapStatus
	if json.Unmarshal([]byte(cmp.Or(stored.Data[bootstrapKey], "null")), &status) == nil {
		s.Status.Bootstrap = status
	}
}

func storeBootstrap(into *corev1.ConfigMap, status *v1alpha1.BootstrapStatus) {
	if status != nil {
		data, _ := json.Marshal(status) // it holds nothing that JSON cannot
		into.Data[bootstrapKey] = string(data)
	}
}

// bootstrap keeps the DatabaseRestore that fills a new Database, and records its outcome. It returns
// that restore while it is the one that is waited for.
func (r *reconciler) bootstrap(ctx context.Context, s subject, result *controller.Result) (*v1alpha1.DatabaseRestore, error) {
	if status := s.Status.Bootstrap; status == nil || status.State == v1alpha1.BootstrapRestored {
		return nil, nil
	}
	have, err := r.findBootstrapRestore(ctx, s)
	if err != nil {
		return nil, err
	}
	if outcome := s.bootstrapOutcome(have); outcome != nil {
		// The write wakes the reconciler, which then deletes a restore that did not finish.
		if err = r.recordBootstrap(ctx, s, outcome); !s.Bootstrapping() {
			result.Events = append(result.Events, s.bootstrapEvent(have))
			result.Events = append(result.Events, controller.WarningEvents(outcome.Warnings)...)
		}
		return nil, err
	}
	switch {
	case have == nil && s.Bootstrapping():
		return nil, r.startBootstrap(ctx, s)
	case have == nil:
		return nil, nil
	case !s.Bootstrapping() || !s.waitsFor(have):
		// In the foreground, so that its Job has stopped before another starts or applications are let in.
		return nil, r.delete(ctx, have, client.PropagationPolicy(metav1.DeletePropagationForeground))
	}
	return have, r.passOnRetry(ctx, s, have)
}

func (r *reconciler) findBootstrapRestore(ctx context.Context, s subject) (*v1alpha1.DatabaseRestore, error) {
	if !r.config.Scope.Has(v1alpha1.DatabaseRestoreKind) {
		return nil, nil
	}
	have := &v1alpha1.DatabaseRestore{}
	exists, err := r.getOwn(ctx, s, s.names().Bootstrap(), have)
	if exists {
		return have, nil
	}
	// The name matters only to a restore that is still to be made.
	if fault.Of(err) == controller.NameTaken && (!s.Bootstrapping() || s.Spec.Bootstrap == nil) {
		return nil, nil
	}
	return nil, err
}

// madeRestore is false for the restore of an earlier Database of this name, or into earlier volumes.
func (s subject) madeRestore(restore *v1alpha1.DatabaseRestore) bool {
	return metav1.IsControlledBy(restore, s) && restore.Annotations[controller.BirthAnnotation] == s.Status.Bootstrap.ID
}

func (s subject) waitsFor(restore *v1alpha1.DatabaseRestore) bool {
	return s.madeRestore(restore) && !going(restore) && restore.Annotations[bootstrapAnnotation] == controller.Digest(s.Spec.Bootstrap)
}

// bootstrapOutcome returns how a pending bootstrap has ended, or nil. restore may be nil.
func (s subject) bootstrapOutcome(restore *v1alpha1.DatabaseRestore) *v1alpha1.BootstrapStatus {
	outcome := &v1alpha1.BootstrapStatus{CompletionTime: controller.Timestamp(s.now)}
	switch {
	case !s.Bootstrapping(), restore == nil && s.Spec.Bootstrap != nil:
		return nil
	case restore == nil:
		outcome.State = v1alpha1.BootstrapCancelled
	case restore.Status.CompletionTime != nil && s.madeRestore(restore):
		outcome.State, outcome.Repository = v1alpha1.BootstrapRestored, restore.Status.Repository
		outcome.BackupID, outcome.BackupTime = restore.Status.BackupID, restore.Status.BackupTime
		outcome.Warnings = restore.Status.Warnings
	case s.waitsFor(restore) && s.Spec.Bootstrap.IfNoBackup == v1alpha1.IfNoBackupEmpty && foundNothing(restore):
		outcome.State, outcome.Repository = v1alpha1.BootstrapEmpty, restore.Status.Repository
	default:
		return nil
	}
	return outcome
}

func foundNothing(restore *v1alpha1.DatabaseRestore) bool {
	last := restore.Status.LastJob
	return last != nil && jobs.FailedFor(last.Failure, fault.RepositoryEmpty) && meta.IsStatusConditionTrue(restore.Status.Conditions, v1alpha1.StalledCondition)
}

// recordBootstrap leaves the bootstrap pending while there is no record to hold its outcome.
func (r *reconciler) recordBootstrap(ctx context.Context, s subject, outcome *v1alpha1.BootstrapStatus) error {
	stored := &corev1.ConfigMap{}
	if exists, err := r.getOwn(ctx, s, s.names().Record(), stored); !exists || stored.Data == nil {
		return err
	}
	storeBootstrap(stored, outcome)
	if err := r.client.Update(ctx, stored); err != nil {
		return fmt.Errorf("record the bootstrap: %w", err)
	}
	s.Status.Bootstrap = outcome
	return nil
}

func (r *reconciler) startBootstrap(ctx context.Context, s subject) error {
	if !r.config.Scope.Has(v1alpha1.DatabaseRestoreKind) {
		return controller.Stall(fault.Errorf(restoreKindOff,
			"bootstrap needs DatabaseRestore, which this operator has switched off; set the chart's kinds.databaseRestore, or remove bootstrap to start without data"))
	}
	want := s.Spec.Bootstrap
	restore := &v1alpha1.DatabaseRestore{
		ObjectMeta: s.owner().ChildMeta(s.names().Bootstrap()),
		// OnError is passed on as it is written, as the restore must tell Continue from the default.
		Spec: v1alpha1.DatabaseRestoreSpec{
			From: want.From, ClusterRef: v1alpha1.ObjectName(s.Name), OnError: want.OnError, Pod: want.Pod,
		},
	}
	restore.Annotations[bootstrapAnnotation], restore.Annotations[controller.BirthAnnotation] = controller.Digest(want), s.Status.Bootstrap.ID
	if err := r.client.Create(ctx, restore); err != nil {
		return fmt.Errorf("create DatabaseRestore %s: %w", restore.Name, err)
	}
	return nil
}

func (r *reconciler) passOnRetry(ctx context.Context, s subject, restore *v1alpha1.DatabaseRestore) error {
	request := s.Annotations[v1alpha1.RetryAnnotation]
	if request == "" || request == restore.Annotations[v1alpha1.RetryAnnotation] {
		return nil
	}
	patch := client.MergeFrom(restore.DeepCopy())
	restore.Annotations[v1alpha1.RetryAnnotation] = request
	if err := r.client.Patch(ctx, restore, patch); err != nil {
		return fmt.Errorf("retry DatabaseRestore %s: %w", restore.Name, err)
	}
	return nil
}

func (s subject) bootstrapEvent(restore *v1alpha1.DatabaseRestore) controller.Event {
	status := s.Status.Bootstrap
	event := controller.Event{Reason: "Bootstrap" + string(status.State)}
	switch status.State {
	case v1alpha1.BootstrapRestored:
		event.Message = fmt.Sprintf("restored backup %s from %s", status.BackupID, status.Repository)
		own := func(d v1alpha1.RestoredDatabase) bool { return d.Name == string(s.Spec.Database) }
		if restored := restore.Status.Databases; len(restored) > 1 && !slices.ContainsFunc(restored, own) {
			event.Warning = true
			event.Message += fmt.Sprintf("; its databases have kept their names, so %s is empty", s.Spec.Database)
		}
	case v1alpha1.BootstrapEmpty:
		event.Message = fmt.Sprintf("starting without data, as %s holds no backup", status.Repository)
	default:
		event.Warning, event.Message = true, "going on without a restore, as bootstrap was removed"
	}
	return event
}

// binding is nil while the Secret is withheld.
func (s subject) binding() *v1alpha1.Binding {
	if s.Bootstrapping() {
		return nil
	}
	return &v1alpha1.Binding{Name: s.names().App()}
}

// withBootstrap keeps a Database that serves from being Ready before it is filled. restore may be nil.
func (s subject) withBootstrap(list []metav1.Condition, restore *v1alpha1.DatabaseRestore) []metav1.Condition {
	if !s.Bootstrapping() || !meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition) {
		return list
	}
	told := cmp.Or(restore, &v1alpha1.DatabaseRestore{}).Status.Conditions
	step := cmp.Or(meta.FindStatusCondition(told, v1alpha1.ReadyCondition), &metav1.Condition{Message: "preparing"})
	message := fmt.Sprintf("bootstrap, by DatabaseRestore %s: %s", s.names().Bootstrap(), step.Message)

	s.Status.Phase = v1alpha1.DatabaseBootstrapping
	own := append(underWay(s.Status.Phase, message), controller.Unknown(v1alpha1.ReadyCondition, string(s.Status.Phase), message))
	if step.Status == metav1.ConditionFalse {
		own = append(own, controller.False(v1alpha1.ReadyCondition, step.Reason, message), controller.True(v1alpha1.DegradedCondition, step.Reason, message))
	}
	stalled := meta.IsStatusConditionTrue(told, v1alpha1.StalledCondition)
	if stalled {
		s.Status.Phase = v1alpha1.DatabaseStalled
		own = append(own, controller.True(v1alpha1.StalledCondition, step.Reason, message), controller.False(v1alpha1.ProgressingCondition, step.Reason, message))
	}
	for _, condition := range own {
		meta.SetStatusCondition(&list, condition)
	}
	if stalled {
		meta.RemoveStatusCondition(&list, v1alpha1.ReconcilingCondition)
	}
	return list
}

// noteOmissions keeps a Database Degraded while it lacks objects of its backup. It stays Ready, and any other trouble
// gives the reason.
func (s subject) noteOmissions(list []metav1.Condition) {
	bootstrap, degraded := s.Status.Bootstrap, meta.FindStatusCondition(list, v1alpha1.DegradedCondition)
	if bootstrap == nil || degraded == nil {
		return
	}
	omissions := controller.UnacceptedOmissions(s.Database, bootstrap.BackupID, bootstrap.Warnings)
	if omissions == nil {
		return
	}
	omissions.Message = "the bootstrap was incomplete: " + omissions.Message
	if degraded.Status == metav1.ConditionTrue {
		degraded.Message += "\n" + omissions.Reason + ": " + omissions.Message
	} else {
		*degraded = controller.Degraded(omissions)
	}
	if s.Status.Phase == v1alpha1.DatabaseHealthy {
		s.Status.Phase = v1alpha1.DatabaseDegraded
	}
}

package database

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/bootstrap"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func (s fixture) bootstrapped(ifNoBackup v1alpha1.IfNoBackup) *v1alpha1.Database {
	db := s.manifest()
	db.Spec.Bootstrap = &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: "nightly"}, IfNoBackup: ifNoBackup}
	return db
}

// startForADump has the restore find no files that the members could run on.
func (s fixture) startForADump(db *v1alpha1.Database) {
	s.T.Helper()
	s.startWithoutMembers(db)
	s.playRestore(v1alpha1.DatabaseRestoreStatus{Plan: &v1alpha1.RestorePlan{}})
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Creating")
}

func (s fixture) startWithoutMembers(db *v1alpha1.Database) {
	s.T.Helper()
	require.NoError(s.T, s.Create(s.T.Context(), db))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Bootstrapping")
	require.False(s.T, s.has("orders", &appsv1.StatefulSet{}))
}

func (s fixture) has(name string, obj client.Object) bool {
	err := s.Get(s.T.Context(), client.ObjectKey{Namespace: s.Key.Namespace, Name: name}, obj)
	require.NoError(s.T, client.IgnoreNotFound(err))
	return err == nil
}

func (s fixture) restore() *v1alpha1.DatabaseRestore {
	s.T.Helper()
	return read(s, "orders-bootstrap", &v1alpha1.DatabaseRestore{})
}

// playRestore does what the controller of DatabaseRestore would.
func (s fixture) playRestore(status v1alpha1.DatabaseRestoreStatus) {
	s.T.Helper()
	restore := s.restore()
	before := client.MergeFrom(restore.DeepCopy()) // the operator may still be annotating a new one
	restore.Status = status
	require.NoError(s.T, s.Status().Patch(s.T.Context(), restore, before))
	s.Settle()
}

// collect does what the garbage collector would for an object that is being deleted.
func (s fixture) collect(name string, obj client.Object, finalizer string) {
	s.T.Helper()
	kubeenv.Eventually(s.T, func() bool { return cluster.Deleting(read(s, name, obj)) })
	require.Equal(s.T, []string{finalizer}, obj.GetFinalizers())
	s.patch(obj, `{"metadata":{"finalizers":null}}`)
	s.Settle()
}

func (s fixture) requireBootstrap(want v1alpha1.BootstrapState) {
	s.T.Helper()
	status := s.Resource().Status
	require.Equal(s.T, want, status.Bootstrap.State)
	open := want != v1alpha1.BootstrapPending
	require.Equal(s.T, open, s.has("orders-app", &corev1.Secret{}), "whether applications have their Secret")
	require.Equal(s.T, open, status.Binding != nil)
}

func stalledFor(reason fault.Reason) v1alpha1.DatabaseRestoreStatus {
	status := v1alpha1.DatabaseRestoreStatus{LastJob: &v1alpha1.JobOutcome{Time: metav1.Now(),
		Failure: controller.Problemf(string(reason), "the cause")}}
	meta.SetStatusCondition(&status.Conditions, controller.False(v1alpha1.ReadyCondition, string(reason), "the cause"))
	meta.SetStatusCondition(&status.Conditions, controller.True(v1alpha1.StalledCondition, string(reason), "the cause"))
	return status
}

func TestABootstrapHappensOnceInTheLifeOfTheVolumes(t *testing.T) {
	s := newFixture(t)
	s.startForADump(s.bootstrapped(""))
	s.addMember("orders-0")
	s.playRestore(stalledFor(fault.RepositoryEmpty))
	s.requireBootstrap(v1alpha1.BootstrapPending)

	s.MergePatch(`{"metadata":{"annotations":{"holdfast.dev/retry":"again"}}}`)
	s.Settle()
	assert.Equal(t, "again", s.restore().Annotations[v1alpha1.RetryAnnotation])

	s.MergePatch(`{"spec":{"bootstrap":{"from":{"backupID":"b1"}}}}`)
	s.collect("orders-bootstrap", &v1alpha1.DatabaseRestore{}, metav1.FinalizerDeleteDependents)
	assert.Equal(t, v1alpha1.DatabaseRestoreSpec{ClusterRef: "orders",
		From: v1alpha1.RestoreSource{BackupRef: "nightly", BackupID: "b1"}}, s.restore().Spec)
	s.playRestore(v1alpha1.DatabaseRestoreStatus{BackupID: "b1", CompletionTime: new(metav1.Now())})
	s.requireBootstrap(v1alpha1.BootstrapRestored)

	s.deleteAll(append([]client.Object{s.Resource(), s.restore()}, s.owned()...)...)
	s.startWith(s.bootstrapped(""))
	s.requireBootstrap(v1alpha1.BootstrapRestored)
	assert.Equal(t, "b1", s.Resource().Status.Bootstrap.BackupID)

	s.deleteAll(append([]client.Object{s.Resource(), read(s, "orders-record", &corev1.ConfigMap{})}, s.owned()...)...)
	require.NoError(t, s.Create(t.Context(), s.bootstrapped("")))
	assert.Nil(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, health.RecordMissing).Status.Bootstrap)
	assert.False(t, s.has("orders-bootstrap", &v1alpha1.DatabaseRestore{}))
}

func TestNoMemberStartsBeforeItsVolumeHasTheFiles(t *testing.T) {
	s := newFixture(t)
	s.startWithoutMembers(s.bootstrapped(""))
	claim, files := cluster.ClaimName("orders-0"), &v1alpha1.RestorePlan{Files: true}
	assert.False(t, s.has(claim, &corev1.PersistentVolumeClaim{}))

	s.playRestore(v1alpha1.DatabaseRestoreStatus{Plan: files})
	assert.True(t, s.has(claim, &corev1.PersistentVolumeClaim{}))
	assert.False(t, s.has("orders", &appsv1.StatefulSet{}))
	s.requireBootstrap(v1alpha1.BootstrapPending)

	s.playRestore(v1alpha1.DatabaseRestoreStatus{Plan: files, BackupID: "b1", CompletionTime: new(metav1.Now())})
	s.requireBootstrap(v1alpha1.BootstrapRestored)
	assert.True(t, s.Resource().Status.Bootstrap.FromFiles)
	assert.True(t, s.has("orders", &appsv1.StatefulSet{}))
}

func TestOnlyARepositoryThatHoldsNothingGivesAnEmptyDatabase(t *testing.T) {
	s := newFixture(t)
	s.startWithoutMembers(s.bootstrapped(v1alpha1.IfNoBackupEmpty))
	for _, reason := range []fault.Reason{fault.StoreFailed, fault.NoBackup, fault.Ambiguous, fault.KeyMissing} {
		s.playRestore(stalledFor(reason))
		s.requireBootstrap(v1alpha1.BootstrapPending)
	}
	s.playRestore(stalledFor(fault.RepositoryEmpty))
	s.collect("orders-bootstrap", &v1alpha1.DatabaseRestore{}, metav1.FinalizerDeleteDependents)
	s.requireBootstrap(v1alpha1.BootstrapEmpty)
	assert.True(t, s.has("orders", &appsv1.StatefulSet{}))
	assert.False(t, s.has("orders-bootstrap", &v1alpha1.DatabaseRestore{}))
}

func TestABootstrapThatIsRemovedEndsOnceItsRestoreHasStopped(t *testing.T) {
	s := newFixture(t)
	s.startWithoutMembers(s.bootstrapped(""))
	s.MergePatch(`{"spec":{"bootstrap":null}}`)
	s.Settle()
	s.requireBootstrap(v1alpha1.BootstrapPending)
	s.collect("orders-bootstrap", &v1alpha1.DatabaseRestore{}, metav1.FinalizerDeleteDependents)
	s.requireBootstrap(v1alpha1.BootstrapCancelled)
}

func TestABootstrapThatIsAddedLaterDoesNothing(t *testing.T) {
	s := newFixture(t)
	s.start()
	s.MergePatch(`{"spec":{"bootstrap":{"from":{"backupRef":"nightly"}}}}`)
	s.Settle()
	assert.Nil(t, s.Resource().Status.Bootstrap)
	assert.False(t, s.has("orders-bootstrap", &v1alpha1.DatabaseRestore{}))
	assert.True(t, s.has("orders", &appsv1.StatefulSet{}))
}

func TestADatabaseThatServesIsNotReadyBeforeItIsFilled(t *testing.T) {
	for want, restore := range map[string]*v1alpha1.DatabaseRestore{
		"Bootstrapping Unknown Bootstrapping true": nil,
		"Stalled False KeyMissing false":           {Status: stalledFor(fault.KeyMissing)},
	} {
		w := newHealthyCluster(1)
		w.Status.Bootstrap = &v1alpha1.BootstrapStatus{State: v1alpha1.BootstrapPending}
		list := bootstrap.AddConditions(w.Cluster, w.assess(), restore)
		ready := meta.FindStatusCondition(list, v1alpha1.ReadyCondition)
		assert.Equal(t, want, fmt.Sprintf("%s %s %s %t", w.Status.Phase, ready.Status, ready.Reason,
			meta.IsStatusConditionTrue(list, v1alpha1.ProgressingCondition)))
	}
}

func TestARebuiltRecordKeepsABootstrapPendingAndBeginsNone(t *testing.T) {
	w := newHealthyCluster(1)
	w.Spec.Bootstrap = &v1alpha1.Bootstrap{}
	assert.NotContains(t, w.NewRecord(*w.Record).Data, cluster.BootstrapKey)
	bootstrap.Begin(w.Cluster)
	assert.Contains(t, w.NewRecord(*w.Record).Data[cluster.BootstrapKey], v1alpha1.BootstrapPending)
}

func TestWhatABootstrapLeftOutIsKeptWithTheVolumes(t *testing.T) {
	s := newFixture(t)
	db := s.bootstrapped("")
	db.Spec.Bootstrap.OnError = v1alpha1.OnErrorContinue
	s.startForADump(db)
	s.addMember("orders-0")
	assert.Equal(t, v1alpha1.OnErrorContinue, s.restore().Spec.OnError)
	warnings := []v1alpha1.Problem{{Reason: "Incomplete", Message: "view public.v"}}
	s.playRestore(v1alpha1.DatabaseRestoreStatus{BackupID: "b1", CompletionTime: new(metav1.Now()), Warnings: warnings})
	s.requireBootstrap(v1alpha1.BootstrapRestored)
	s.AwaitEvent(corev1.EventTypeWarning, "Incomplete")

	s.deleteAll(append([]client.Object{s.Resource(), s.restore()}, s.owned()...)...)
	s.startWith(s.bootstrapped(""))
	assert.Equal(t, warnings, s.Resource().Status.Bootstrap.Warnings)
}

func TestAnIncompleteBootstrapDegradesUntilItsBackupIsAccepted(t *testing.T) {
	for _, c := range []struct{ warning, accepted, want string }{
		{"Incomplete", "", "Degraded Incomplete"},
		{"Incomplete", "an-earlier-one", "Degraded Incomplete"},
		{"Incomplete", "b1", "Healthy Healthy"},
		{"RestoredDifferently", "", "Healthy Healthy"},
	} {
		w := newHealthyCluster(1)
		w.Annotations = map[string]string{v1alpha1.AcceptIncompleteAnnotation: c.accepted}
		w.Status.Bootstrap = &v1alpha1.BootstrapStatus{
			State: v1alpha1.BootstrapRestored, BackupID: "b1", Warnings: []v1alpha1.Problem{{Reason: c.warning}},
		}
		list := w.assess()
		bootstrap.NoteOmissions(w.Cluster, list)
		assert.Equal(t, c.want, fmt.Sprint(w.Status.Phase, " ", meta.FindStatusCondition(list, v1alpha1.DegradedCondition).Reason))
		assert.True(t, meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition))
	}
}

func TestASidecarThatNeedsTheAppSecretIsNamedAsWhatStopsTheBootstrap(t *testing.T) {
	s := newFixture(t)
	db := s.bootstrapped("")
	password := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "orders-app"}, Key: "password"}
	db.Spec.Pod.Sidecars = []v1alpha1.Sidecar{{Name: "exporter", Image: "exporter:1",
		Env: []corev1.EnvVar{{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: password}}}}}
	require.NoError(t, s.Create(t.Context(), db))
	assert.Regexp(t, "sidecar exporter in spec.pod reads Secret orders-app.*optional: true",
		s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, controller.AppSecretWithheld).Status.Summary)

	s.MergePatch(`{"spec":{"pod":{"sidecars":null}}}`)
	kubeenv.Eventually(t, func() bool {
		return !meta.IsStatusConditionTrue(s.Resource().Status.Conditions, v1alpha1.StalledCondition)
	})
	s.playRestore(v1alpha1.DatabaseRestoreStatus{Plan: &v1alpha1.RestorePlan{}})
	assert.Len(t, read(s, "orders", &appsv1.StatefulSet{}).Spec.Template.Spec.InitContainers, 1, "only the one that installs the agent")
}

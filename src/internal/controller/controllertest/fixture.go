package controllertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

var serial atomic.Int64

// Serial returns a number that no test has had.
func Serial() int64 { return serial.Add(1) }

// Fixture is a resource in a restricted namespace. The test plays the kubelet, the garbage collector and
// the controllers of Jobs and CronJobs.
type Fixture[R controller.Object] struct {
	*Cluster
	T   *testing.T
	Key client.ObjectKey

	plural string
	empty  R
	taken  map[types.UID]bool
}

// NewFixture makes the namespace for a resource of empty's kind, and not yet the resource.
func NewFixture[R controller.Object](t *testing.T, plural string, empty R) *Fixture[R] {
	t.Helper()
	s := &Fixture[R]{Cluster: Shared(t), T: t, plural: plural, empty: empty, taken: map[types.UID]bool{}}
	s.Key = client.ObjectKey{Namespace: fmt.Sprint("test-", Serial()), Name: "orders"}
	kubeenv.CreateNamespace(t, s.Client, s.Key.Namespace)
	return s
}

// Sibling returns the fixture of another resource in the same namespace.
func (s *Fixture[R]) Sibling(name string) *Fixture[R] {
	other := *s
	other.Key.Name = name
	return &other
}

// MarkSeen notes that the test has had a Job.
func (s *Fixture[R]) MarkSeen(j *batchv1.Job) { s.taken[j.UID] = true }

// AssertValidation asserts for each YAML fragment of a spec that the API server would refuse the patch and name
// that cause, or accept it if the cause is "".
func (s *Fixture[R]) AssertValidation(causes map[string]string) {
	s.T.Helper()
	for spec, cause := range causes {
		patch, err := yaml.ToJSON([]byte("spec: {" + spec + "}"))
		require.NoError(s.T, err)
		err = s.Patch(s.T.Context(), s.blank(), client.RawPatch(types.MergePatchType, patch), client.DryRunAll)
		if cause == "" {
			assert.NoError(s.T, err, spec)
		} else {
			assert.ErrorContains(s.T, err, cause, spec)
		}
	}
}

func (s *Fixture[R]) blank() R {
	obj := s.empty.DeepCopyObject().(R) //nolint:forcetypeassert // A copy has its original's type.
	obj.SetNamespace(s.Key.Namespace)
	obj.SetName(s.Key.Name)
	return obj
}

// MergePatch changes the resource.
func (s *Fixture[R]) MergePatch(mergePatch string) {
	require.NoError(s.T, s.Patch(s.T.Context(), s.blank(), client.RawPatch(types.MergePatchType, []byte(mergePatch))))
}

// Annotate gives an annotation a new value.
func (s *Fixture[R]) Annotate(key string) {
	s.MergePatch(fmt.Sprintf(`{"metadata":{"annotations":{%q:"%d"}}}`, key, Serial()))
}

// Resource reads the resource.
func (s *Fixture[R]) Resource() R {
	obj := s.blank()
	require.NoError(s.T, s.Get(s.T.Context(), s.Key, obj))
	return obj
}

// Await waits for a condition, and for the rest of the status that goes with it.
func (s *Fixture[R]) Await(conditionType string, status metav1.ConditionStatus, reason string) R {
	s.T.Helper()
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		obj := s.Resource()
		got := conditions.Get(obj, conditionType)
		require.NotNil(c, got)
		assert.Equal(c, fmt.Sprint(status, reason, obj.GetGeneration()),
			fmt.Sprint(got.Status, got.Reason, got.ObservedGeneration), got.Message)
	})
	s.Settle()
	return s.Resource()
}

// Settle returns once a whole reconcile has begun and ended. Reconciles of one resource never overlap, so
// that is when a second has begun.
func (s *Fixture[R]) Settle() {
	s.T.Helper()
	reconciles := func() int {
		ids := map[types.UID]bool{}
		for _, r := range s.RequestsIn(s.Key.Namespace) {
			if strings.HasSuffix(r.Path, "/"+s.plural+"/"+s.Key.Name) {
				ids[r.reconcileID] = true
			}
		}
		return len(ids)
	}
	for range 2 {
		before := reconciles()
		s.Annotate("test.holdfast.dev/poke")
		kubeenv.Eventually(s.T, func() bool { return reconciles() > before })
	}
}

// Jobs returns the resource's Jobs of a role.
func (s *Fixture[R]) Jobs(role string) []batchv1.Job {
	var list batchv1.JobList
	require.NoError(s.T, s.List(s.T.Context(), &list, client.InNamespace(s.Key.Namespace),
		client.MatchingLabels{jobs.RoleLabel: role}))
	return slices.DeleteFunc(list.Items, func(j batchv1.Job) bool { return j.Annotations[controller.OwnerAnnotation] != s.Key.Name })
}

// NewJobs returns those that the test has not had yet.
func (s *Fixture[R]) NewJobs(role string) []batchv1.Job {
	return slices.DeleteFunc(s.Jobs(role), func(j batchv1.Job) bool { return s.taken[j.UID] })
}

// NextJob waits for a Job that the test has not had yet.
func (s *Fixture[R]) NextJob(role string) *batchv1.Job {
	s.T.Helper()
	var fresh []batchv1.Job
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		fresh = s.NewJobs(role)
		assert.NotEmpty(c, fresh, "no new %s; status: %s", role, s.Resource().GetCommonStatus().Summary)
	})
	require.Len(s.T, fresh, 1)
	s.MarkSeen(&fresh[0])
	return &fresh[0]
}

// NoNewJob fails if a whole reconcile leaves a Job that the test has not had.
func (s *Fixture[R]) NoNewJob(role string) {
	s.T.Helper()
	s.Settle()
	require.Empty(s.T, s.NewJobs(role))
}

// SetMain gives a Job its pod, which Pod Security must admit, with the main container in that state.
func (s *Fixture[R]) SetMain(j *batchv1.Job, state corev1.ContainerState) {
	s.T.Helper()
	s.setPod(j, corev1.PodPending, state)
}

func (s *Fixture[R]) setPod(j *batchv1.Job, phase corev1.PodPhase, state corev1.ContainerState) {
	s.T.Helper()
	pod := &corev1.Pod{ObjectMeta: j.Spec.Template.ObjectMeta, Spec: j.Spec.Template.Spec}
	pod.Namespace, pod.Name = j.Namespace, string(j.UID)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(j, batchv1.SchemeGroupVersion.WithKind("Job"))}
	require.NoError(s.T, client.IgnoreAlreadyExists(s.Create(s.T.Context(), pod.DeepCopy())))
	require.NoError(s.T, s.Get(s.T.Context(), client.ObjectKeyFromObject(pod), pod))
	pod.Status.Phase = phase
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: controller.MainContainer, Image: ImageOf(j), State: state}}
	require.NoError(s.T, s.Status().Update(s.T.Context(), pod))
}

// Schedule gives a Job a pod with the main container in that state, on a node that has no kubelet. Once deleted, it
// stays Terminating beyond its grace period of a second.
func (s *Fixture[R]) Schedule(j *batchv1.Job, state corev1.ContainerState) *corev1.Pod {
	s.T.Helper()
	j = j.DeepCopy()
	j.Spec.Template.Spec.NodeName, j.Spec.Template.Spec.TerminationGracePeriodSeconds = "node-b", new(int64(1))
	s.SetMain(j, state)
	pod := &corev1.Pod{}
	require.NoError(s.T, s.Get(s.T.Context(), client.ObjectKey{Namespace: j.Namespace, Name: string(j.UID)}, pod))
	return pod
}

// Finish ends a Job with a report.
func (s *Fixture[R]) Finish(j *batchv1.Job, r report.Report) {
	s.T.Helper()
	s.setPod(j, corev1.PodSucceeded, Reported(s.T, r))
	now := metav1.Now()
	j.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: now},
	}}
	require.NoError(s.T, client.IgnoreNotFound(s.Status().Update(s.T.Context(), j)))
}

// AwaitGone waits until an object does not exist.
func (s *Fixture[R]) AwaitGone(obj client.Object) {
	s.T.Helper()
	kubeenv.Eventually(s.T, func() bool {
		return apierrors.IsNotFound(s.Get(s.T.Context(), client.ObjectKeyFromObject(obj), obj))
	})
}

// AwaitEvent waits for an event in the namespace.
func (s *Fixture[R]) AwaitEvent(severity, reason string) {
	s.T.Helper()
	kubeenv.Eventually(s.T, func() bool {
		var list eventsv1.EventList
		return s.List(s.T.Context(), &list, client.InNamespace(s.Key.Namespace)) == nil &&
			slices.ContainsFunc(list.Items, func(e eventsv1.Event) bool { return e.Type == severity && e.Reason == reason })
	}, "no event %s", reason)
}

// Table returns what `kubectl get` prints.
func (s *Fixture[R]) Table(shortName string) string {
	dir := s.T.TempDir()
	config := filepath.Join(dir, "config")
	require.NoError(s.T, os.WriteFile(config, s.env.KubeConfig, 0o600))
	out, err := exec.CommandContext(s.T.Context(), s.env.ControlPlane.KubectlPath,
		"get", shortName, "--namespace", s.Key.Namespace, "--kubeconfig", config, "--cache-dir", dir).CombinedOutput()
	require.NoError(s.T, err, string(out))
	return string(out)
}

// ImageOf returns the image of a Job's main container.
func ImageOf(j *batchv1.Job) string { return j.Spec.Template.Spec.Containers[0].Image }

// SpecOf returns what a Job's pod is told.
func SpecOf(t *testing.T, pod corev1.PodSpec) job.Spec {
	t.Helper()
	env := pod.Containers[0].Env
	spec, err := job.Decode(env[slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == job.SpecVariable })].Value)
	require.NoError(t, err)
	return spec
}

// Reported returns the state of a container that ended with a report.
func Reported(t *testing.T, r report.Report) corev1.ContainerState {
	t.Helper()
	message, err := report.Encode(r, report.MaxBytes)
	require.NoError(t, err)
	end := &corev1.ContainerStateTerminated{Message: string(message), FinishedAt: metav1.NewTime(r.Finished)}
	if r.Failure != nil {
		end.ExitCode = 1
	}
	return corev1.ContainerState{Terminated: end}
}

// Failed returns the report of a Job that has just failed.
func Failed(reason fault.Reason, message string) report.Report {
	return report.Report{Started: time.Now(), Finished: time.Now(), Failure: &fault.Problem{Reason: reason, Message: message}}
}

// States of a main container.
var (
	Running    = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	Unpullable = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "manifest unknown"}}
	Killed     = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}}
)

// InBackground spares a Job the finalizer that only a garbage collector removes.
var InBackground = client.PropagationPolicy(metav1.DeletePropagationBackground)

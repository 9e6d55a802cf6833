package jobs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

const (
	success = `{"v":1,"finished":"2030-01-01T00:00:00Z"}`
	failure = `{"v":1,"finished":"2030-01-01T00:00:00Z","failure":{"reason":"Unreachable","message":"refused"}}`
)

var now = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func aJob(age time.Duration, end batchv1.JobConditionType, reason string) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "orders-1", UID: "1", CreationTimestamp: metav1.NewTime(now.Add(-age))},
		Status:     batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: end, Status: corev1.ConditionTrue, Reason: reason}}},
	}
}

func exited(name string, code int32, reason, message string) corev1.ContainerStatus {
	end := &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, Message: message}
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: end}}
}

func waiting(name, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name,
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

func aPod(phase corev1.PodPhase, containers ...corev1.ContainerStatus) []corev1.Pod {
	pod := corev1.Pod{Status: corev1.PodStatus{Phase: phase}}
	for _, c := range containers {
		if c.Name == controller.MainContainer {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, c)
		} else {
			pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, c)
		}
	}
	return []corev1.Pod{pod}
}

func TestAJobIsJudgedByItsOwnContainer(t *testing.T) {
	const main = controller.MainContainer
	young, old := aJob(0, "", ""), aJob(time.Hour, "", "")
	complete, failed := aJob(0, batchv1.JobComplete, ""), aJob(0, batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded)
	late := aJob(time.Hour, batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded)
	scratchKilled := corev1.ContainerStatus{Name: "scratch", LastTerminationState: exited("", 137, controller.OOMKilled, "").State}
	running := corev1.ContainerStatus{Name: main, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	evicted := []corev1.Pod{{Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: Evicted, Message: "low on disk"}}}
	unplaced := []corev1.Pod{{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "unbound claim"},
	}}}}

	for name, c := range map[string]struct {
		job  *batchv1.Job
		pods []corev1.Pod
		want string
	}{
		"no pod yet":            {young, nil, "^working$"},
		"running for long":      {old, aPod(corev1.PodRunning, running), "^working$"},
		"a mesh keeps it alive": {old, aPod(corev1.PodRunning, exited(main, 0, "", success)), "^succeeded$"},
		"a mesh fails it later": {late,
			aPod(corev1.PodFailed, exited(main, 0, "", success), exited("mesh", 137, controller.OOMKilled, "")), "^succeeded$"},
		"a reported failure":    {failed, aPod(corev1.PodFailed, exited(main, 1, "", failure)), "^failed Unreachable: refused$"},
		"complete with no pod":  {complete, nil, "^failed ReportMissing"},
		"exit 0 with no report": {complete, aPod(corev1.PodSucceeded, exited(main, 0, "", "")), "^failed ReportMissing"},
		"a newer report": {failed, aPod(corev1.PodFailed, exited(main, 1, "", `{"v":99}`)),
			"^failed ReportMissing.*upgrade the operator"},
		"a panic": {failed, aPod(corev1.PodFailed, exited(main, 2, "Error", "panic: oh")),
			"^failed Crashed.*code 2.*panic: oh"},
		"the install fails": {young, aPod(corev1.PodFailed, exited("install", 1, "Error", "disk full")),
			"^failed Crashed.*install.*disk full"},
		"timed out, pod deleted": {late, nil, "^failed TimedOut"},
		"timed out, pod killed":  {late, aPod(corev1.PodFailed, exited(main, 137, "Error", "")), "^failed TimedOut"},
		"out of memory": {young, aPod(corev1.PodRunning, exited(main, 137, controller.OOMKilled, "")),
			"^failed OOMKilled: container holdfast"},
		"out of memory at start": {young,
			aPod(corev1.PodFailed, exited("install", 128, "StartError", "init was OOM-killed")), "^failed OOMKilled"},
		"scratch out of memory": {failed, aPod(corev1.PodFailed, scratchKilled, exited(main, 1, "", failure)),
			"^failed OOMKilled: container scratch"},
		"evicted": {young, evicted, "^failed Evicted.*low on disk"},
		"a sidecar's image": {young, aPod(corev1.PodPending, waiting("proxy", "ErrImagePull", "denied")),
			"^stuck ImagePullBackOff.*denied"},
		"a variable's Secret": {young, aPod(corev1.PodPending, waiting(main, "CreateContainerConfigError", "not found")),
			"^stuck CreateContainerConfigError"},
		"a claim is being made":   {young, unplaced, "^working$"},
		"a claim is never made":   {old, unplaced, "^stuck Unschedulable.*unbound claim"},
		"a pod is never admitted": {old, nil, "^stuck PodNotCreated"},
		"a volume never attaches": {old, aPod(corev1.PodPending, waiting(main, "ContainerCreating", "")), "^stuck PodNotStarted"},
		"a reason that is no word": {
			failed, aPod(corev1.PodFailed,
				exited(main, 1, "", `{"v":1,"finished":"2030-01-01T00:00:00Z","failure":{"reason":"a b"}}`)), "^failed Failed",
		},
	} {
		got := "working"
		var pods []corev1.Pod
		for _, pod := range c.pods {
			pods = append(pods, *asCached(t, pod.DeepCopy()))
		}
		o, cached := Observe(c.job, c.pods, now), Observe(asCached(t, c.job.DeepCopy()), pods, now)
		cached.Job = o.Job
		assert.Equal(t, o, cached, "%s, by what is cached", name)
		switch {
		case o.Obstacle != nil:
			got = "stuck " + o.Obstacle.Reason + ": " + o.Obstacle.Message
		case o.Outcome != nil && o.Outcome.Failure != nil:
			got = "failed " + o.Outcome.Failure.Reason + ": " + o.Outcome.Failure.Message
		case o.Outcome != nil:
			got = "succeeded"
		}
		assert.Regexp(t, c.want, got, name)
	}
}

// asCached trims obj as the cache would if it were a DatabaseBackup's.
func asCached[T metav1.Object](t *testing.T, obj T) T {
	t.Helper()
	options, err := controller.ManagerOptions(controller.Everything())
	require.NoError(t, err)
	obj.SetLabels(map[string]string{controller.KindLabel: v1alpha1.DatabaseBackupKind})
	_, err = options.Cache.DefaultTransform(obj)
	require.NoError(t, err)
	return obj
}

func TestAnObstacleKeepsItsWordsAndIsBlamedOnce(t *testing.T) {
	var known []v1alpha1.JobStatus
	step := func(j *batchv1.Job, pods []corev1.Pod) (ended []EndedJob) {
		known, ended = Track(known, []Observation{Observe(j, pods, now)}, now)
		return ended
	}
	stuck, late := aJob(time.Hour, "", ""), aJob(time.Hour, batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded)

	assert.Empty(t, step(stuck, aPod(corev1.PodPending, waiting("scratch", "ErrImagePull", "manifest unknown"))))
	assert.Empty(t, step(stuck, aPod(corev1.PodPending, waiting("scratch", "ImagePullBackOff", "backing off"))))
	assert.Empty(t, step(stuck, nil))
	ended := step(late, nil)
	require.Len(t, ended, 1)
	assert.Equal(t, controller.ImagePullBackOff, ended[0].Failure.Reason)
	assert.Contains(t, ended[0].Failure.Message, "manifest unknown")
	assert.Empty(t, step(late, nil))

	known, ended = Track(known, nil, now)
	assert.Empty(t, known)
	assert.Empty(t, ended, "a Job that was counted may go")
}

package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// Reasons of Jobs that fail without a report.
const (
	Crashed       = "Crashed"
	Evicted       = "Evicted"
	ReportMissing = "ReportMissing"
	JobVanished   = "JobVanished"
)

// attachGracePeriod covers the move of a volume from the node of the last Job.
const attachGracePeriod = 30 * time.Second

// Observation is the state of a Job.
type Observation struct {
	Job *batchv1.Job
	// Started is set once the main container has run.
	Started bool
	// Obstacle keeps the main container from starting, and may yet go away.
	Obstacle *v1alpha1.Problem
	// Outcome is nil while the Job may still do its work.
	Outcome *Outcome

	hasPod bool
	// terminating is set while its pod is being deleted.
	terminating bool
	// awaitsVolumes is the pod, if that mounts a claim, has a node, and has been slow to start any container.
	awaitsVolumes types.UID
}

// Outcome says how a Job ended.
type Outcome struct {
	Time time.Time
	// Report is nil if the Job left none.
	Report *report.Report
	// Failure is nil only if the Job's own report says so.
	Failure *v1alpha1.Problem
}

// Observe judges a Job by the report of its main container. The phases of Job and pod can only add
// failures: a foreign sidecar may keep both alive, or fail both, after the work is done.
func Observe(j *batchv1.Job, pods []corev1.Pod, now time.Time) Observation {
	o := Observation{Job: j, hasPod: len(pods) > 0}
	var pod *corev1.Pod
	if o.hasPod {
		pod = new(slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
		main := contract.MainState(pod)
		o.Started = main.Running != nil || main.Terminated != nil
		o.Outcome, o.terminating = podOutcome(pod, now), pod.DeletionTimestamp != nil
	}
	if end := endOf(j); end != nil &&
		(o.Outcome == nil || end.Reason == batchv1.JobReasonDeadlineExceeded && o.Outcome.Report == nil) {
		o.Outcome = jobOutcome(j, end)
	}
	if o.Outcome == nil && !o.Started {
		o.Obstacle = withClaimCause(obstacleOf(j, pod, now), j)
		if pod != nil && len(claimsOf(j)) > 0 && isBeingCreated(pod, now) {
			o.awaitsVolumes = pod.UID
		}
	}
	return o
}

// isBeingCreated reports whether the kubelet has been preparing a pod for some time, and has tried no container yet.
func isBeingCreated(pod *corev1.Pod, now time.Time) bool {
	tried := slices.ContainsFunc(controller.ContainerStatuses(pod), func(c corev1.ContainerStatus) bool {
		return c.State.Waiting == nil || c.State.Waiting.Reason != "ContainerCreating" && c.State.Waiting.Reason != "PodInitializing"
	})
	return pod.Spec.NodeName != "" && !tried && now.Sub(pod.CreationTimestamp.Time) >= attachGracePeriod
}

// Finished reports whether Kubernetes is done with a Job.
func Finished(j *batchv1.Job) bool { return endOf(j) != nil }

func endOf(j *batchv1.Job) *batchv1.JobCondition {
	for _, c := range j.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return &c
		}
	}
	return nil
}

func jobOutcome(j *batchv1.Job, end *batchv1.JobCondition) *Outcome {
	failure := controller.Problemf(ReportMissing, "the pod of Job %s went away before its report was read", j.Name)
	if end.Reason == batchv1.JobReasonDeadlineExceeded {
		failure = controller.Problemf(string(fault.TimedOut), "Job %s passed its deadline and left no report", j.Name)
	}
	return &Outcome{Time: end.LastTransitionTime.Time, Failure: failure}
}

func podOutcome(pod *corev1.Pod, now time.Time) *Outcome {
	main := contract.MainState(pod).Terminated
	if main == nil && pod.Status.Phase != corev1.PodFailed {
		return lostOutcome(pod, now)
	}
	out := &Outcome{Time: now}
	if main != nil {
		if !main.FinishedAt.IsZero() {
			out.Time = main.FinishedAt.Time
		}
		if r, err := report.Decode([]byte(main.Message)); err == nil {
			out.Report = &r
			if r.Failure == nil {
				return out
			}
			out.Failure = failureOf(r)
		} else if main.ExitCode == 0 || strings.HasPrefix(main.Message, `{"v":`) {
			out.Failure = controller.Problemf(ReportMissing, "the pod left no report that can be read: %v", err)
		}
	}
	// What was done to the pod explains a failure better than what its program made of it.
	out.Failure = cmp.Or(memoryKill(pod), eviction(pod), out.Failure, crash(pod))
	return out
}

// lostOutcome is nil unless the pod will never report, as its node does not.
func lostOutcome(pod *corev1.Pod, now time.Time) *Outcome {
	if !controller.IsLost(pod, now) {
		return nil
	}
	return &Outcome{Time: pod.DeletionTimestamp.Time, Failure: controller.Problemf(controller.NodeLost,
		"node %s stopped answering while it had pod %s; `kubectl describe node` shows its state", pod.Spec.NodeName, pod.Name)}
}

func memoryKill(pod *corev1.Pod) *v1alpha1.Problem {
	for _, c := range controller.ContainerStatuses(pod) {
		for _, end := range []*corev1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
			// Under a very low limit it is the runtime that is killed, before the program starts.
			if end != nil && (end.Reason == controller.OOMKilled || end.Reason == "StartError" && strings.Contains(end.Message, "OOM")) {
				return controller.OutOfMemory(c.Name)
			}
		}
	}
	return nil
}

func eviction(pod *corev1.Pod) *v1alpha1.Problem {
	if pod.Status.Reason == Evicted {
		return controller.Problemf(Evicted, "the pod was evicted: %s", pod.Status.Message)
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return controller.Problemf(Evicted, "the pod was evicted: %s", cmp.Or(c.Message, c.Reason))
		}
	}
	return nil
}

// crash quotes Holdfast's containers alone, as others may print credentials.
func crash(pod *corev1.Pod) *v1alpha1.Problem {
	for _, c := range controller.ContainerStatuses(pod) {
		end := c.State.Terminated
		if end != nil && end.ExitCode != 0 && (c.Name == controller.InstallContainer || c.Name == controller.MainContainer) {
			return controller.Problemf(Crashed, "container %s exited with code %d and no report: %s",
				c.Name, end.ExitCode, cmp.Or(strings.TrimSpace(end.Message), end.Reason))
		}
	}
	return controller.Problemf(Crashed, "the pod failed before Holdfast started: %s",
		cmp.Or(pod.Status.Message, pod.Status.Reason, "see its events"))
}

func obstacleOf(j *batchv1.Job, pod *corev1.Pod, now time.Time) *v1alpha1.Problem {
	age := now.Sub(j.CreationTimestamp.Time)
	if pod == nil {
		if age < controller.ScheduleGracePeriod {
			return nil
		}
		return controller.Problemf(controller.PodNotCreated, "Job %s has no pod; "+
			"`kubectl describe job` shows whether a quota, a policy or a missing service account is the cause", j.Name)
	}
	return cmp.Or(memoryKill(pod), controller.DiagnosePod(pod, controller.PodCheck{ImageFields: "spec.pod.image", Age: age}))
}

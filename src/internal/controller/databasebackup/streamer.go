package databasebackup

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	instance "github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// The streamer's log is read as often as it stores the server's, within these bounds.
	minStreamerPoll, maxStreamerPoll = 5 * time.Second, 30 * time.Second
	// deadNodeSeconds is how long its pod stays on a node that does not answer. Kubernetes would wait five minutes.
	deadNodeSeconds = 30
)

// reconcileStreamer starts the streamer once a check has passed, and from then on keeps it for as long as the spec asks.
func (r *reconciler) reconcileStreamer(ctx context.Context, s reconcileState) error {
	status := &s.Status
	switch {
	case s.Spec.PointInTime == nil:
		if status.RecoveryWindow = nil; status.Streamer == nil {
			return nil
		}
		return r.release(ctx, s)
	case status.Streamer == nil && !s.checkPassed():
		return nil
	case status.Streamer == nil:
		status.Streamer = &v1alpha1.StreamerStatus{Since: *controller.Timestamp(s.now)}
		return nil // it is started once the status holds that there may be a slot to release
	}
	deployment, err := s.streamerDeployment()
	if err == nil {
		err = r.jobs.FollowClaim(ctx, s.Namespace, &deployment.Spec.Template)
	}
	if err == nil {
		err = controller.Apply(ctx, r.children, s.owner(), deployment, func(d *appsv1.Deployment) *appsv1.DeploymentSpec { return &d.Spec })
	}
	if err != nil {
		return err
	}
	return r.observeStreamer(ctx, s)
}

func (r *reconciler) observeStreamer(ctx context.Context, s reconcileState) error {
	pods, err := r.streamerPods(ctx, s)
	if err != nil {
		return err
	}
	streamer := s.Status.Streamer
	streamer.LastRelease = nil
	pod := s.streamingPod(pods)
	check := controller.PodCheck{ImageFields: "the chart's image", Age: s.now.Sub(pod.CreationTimestamp.Time), ExplainRestarts: true}
	switch {
	case pod.Name == "":
		streamer.Failure = controller.Problemf(controller.PodNotCreated,
			"it has no pod; `kubectl describe deployment %s` says why", s.streamerName())
	case contract.MainState(&pod).Running == nil:
		streamer.Failure = controller.DiagnosePod(&pod, check)
	default:
		s.recordStream(r.jobs.StreamStatus(ctx, &pod))
	}
	s.requestBase()
	return nil
}

// streamingPod passes over the pods that have ended. A ReplicaSet keeps those that an eviction or a node's shutdown has stopped.
func (s reconcileState) streamingPod(pods []corev1.Pod) corev1.Pod {
	return seq.Find(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && !controller.PodEnded(&pod) && pod.Annotations[streamsAnnotation] == s.streams()
	})
}

// streamerPods reads past the cache, which keeps no labels of a DatabaseBackup's pods.
func (r *reconciler) streamerPods(ctx context.Context, s reconcileState) ([]corev1.Pod, error) {
	var pods corev1.PodList
	selector := client.MatchingLabels(s.streamerTask().Meta().Labels)
	if err := r.live.List(ctx, &pods, client.InNamespace(s.Namespace), selector); err != nil {
		return nil, fmt.Errorf("list the streamer's pods: %w", err)
	}
	return pods.Items, nil
}

// stopStreamer reports whether it has stopped.
func (r *reconciler) stopStreamer(ctx context.Context, s reconcileState) (bool, error) {
	deployment := &appsv1.Deployment{}
	exists, err := controller.Get(ctx, r.live, client.ObjectKey{Namespace: s.Namespace, Name: s.streamerName()}, deployment)
	if exists && metav1.IsControlledBy(deployment, s) {
		return false, controller.Delete(ctx, r.client, deployment, client.PropagationPolicy(metav1.DeletePropagationBackground))
	}
	if err != nil {
		return false, err
	}
	pods, err := r.streamerPods(ctx, s)
	return len(pods) == 0 && err == nil, err
}

// streamsAnnotation is on the streamer's pod. It tells one that still writes to an earlier repository.
const streamsAnnotation = "holdfast.dev/streams-to"

func (s reconcileState) streams() string { return controller.Digest(s.repository()) }

func (s reconcileState) streamerName() string {
	return controller.ChildName(s.Name, "-streamer", maxCronJobName)
}

func (s reconcileState) streamerPollTime() time.Time {
	switch streamer := s.Status.Streamer; {
	case streamer == nil:
		return time.Time{}
	case streamer.Since.Add(minStreamerPoll).After(s.now):
		return s.now.Add(time.Second)
	case streamer.Stretch == "" || s.Spec.PointInTime == nil:
		return s.now.Add(minStreamerPoll)
	}
	return s.now.Add(min(max(s.Spec.PointInTime.Lag(), minStreamerPoll), maxStreamerPoll))
}

// archiveName does not follow the destination, so that a change of that leaves no slot behind.
func (s reconcileState) archiveName() string { return s.Namespace + "/" + s.Name }

// pointInTime is what a run or a check is told, or nil.
func (s reconcileState) pointInTime() *job.PointInTime {
	if s.Spec.PointInTime == nil {
		return nil
	}
	p := &job.PointInTime{
		Name: s.archiveName(), Window: s.Spec.PointInTime.Window.Duration, Physical: s.Spec.Method == v1alpha1.MethodPhysical,
		Identities: jobs.Identities(s.Spec.Verify.IdentitySecretName),
	}
	if s.database != nil {
		p.Login = jobs.StreamLogin(s.Namespace, s.Spec.ClusterRef, s.database.Spec.Engine)
	}
	if s.database != nil && s.database.Spec.Engine == endpoint.Postgres {
		p.Origin = jobs.Origin(s.database)
	}
	return p
}

// streamerTask has the store's credentials and a login that may stream, but no private key.
func (s reconcileState) streamerTask() jobs.Task {
	task := jobs.Task{
		Owner: s.owner(), Role: jobs.RoleStream, Command: job.CommandStream, Claim: s.claimName(), Pod: &s.Spec.Pod,
		Spec: job.Spec{
			Connection: s.connection(instance.StreamAccount),
			Repository: jobs.Repository(s.Spec.Destination, s.Namespace, s.Name),
			Backup:     job.Backup{PointInTime: &job.PointInTime{Name: s.archiveName(), MaxLag: s.Spec.PointInTime.Lag()}},
		},
	}
	if s.Spec.Encryption != nil {
		task.Spec.Backup.Recipients = s.Spec.Encryption.Recipients
	}
	return task
}

// streamerDeployment has no pod while a Database is awaited, as one that is being filled has nothing to archive yet.
func (s reconcileState) streamerDeployment() (*appsv1.Deployment, error) {
	task := s.streamerTask()
	pod, err := task.PodTemplate(s.config.Pods)
	if err != nil {
		return nil, err
	}
	// Its temporary volume would otherwise keep an autoscaler from removing the node.
	pod.Annotations = labels.Merge(labels.Set{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}, pod.Annotations)
	pod.Annotations[streamsAnnotation] = s.streams()
	for _, taint := range []string{corev1.TaintNodeUnreachable, corev1.TaintNodeNotReady} {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint }) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(deadNodeSeconds)),
			})
		}
	}
	var replicas int32
	if s.awaitedDatabase() == nil {
		replicas = 1
	}
	return &appsv1.Deployment{ObjectMeta: s.owner().ChildMeta(s.streamerName()), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: task.Meta().Labels}, Template: pod,
		// Only one can use the slot, or a volume.
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, RevisionHistoryLimit: new(int32(0)),
	}}, nil
}

package controller

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"reflect"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/metrics"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// backupPodLabels is shared by cached pods, which nothing changes.
var backupPodLabels = map[string]string{KindLabel: v1alpha1.DatabaseBackupKind}

// trim drops what no controller reads before an object is cached. The CronJobs, Jobs and pods of
// DatabaseBackups come in thousands, and lose most: a cached one must never be written back.
func trim(item any) (any, error) {
	obj, ok := item.(metav1.Object)
	if !ok {
		return item, nil
	}
	if obj.GetManagedFields() != nil {
		obj.SetManagedFields(nil)
	}
	if b, ok := item.(*v1alpha1.DatabaseBackup); ok {
		// Only the metrics read them here, as a reconcile reads its resource from the API server.
		b.Status.Backups, b.Status.Problems, b.Status.Jobs = metrics.NewestGood(b.Status.Backups), nil, nil
		if s := b.Status.Settings; s != nil {
			b.Status.Settings = &v1alpha1.BackupSettings{Verify: v1alpha1.Verify{Mode: s.Verify.Mode}, PointInTime: s.PointInTime, TimeZone: s.TimeZone}
		}
		for i := range b.Status.Conditions {
			c := &b.Status.Conditions[i]
			c.Type, c.Status, c.Reason, c.Message = shared(c.Type), shared(c.Status), shared(c.Reason), shared(c.Message)
		}
		for i, w := range b.Status.Warnings {
			b.Status.Warnings[i] = v1alpha1.Problem{Reason: shared(w.Reason)}
		}
	}
	if obj.GetLabels()[KindLabel] != v1alpha1.DatabaseBackupKind {
		return item, nil
	}
	switch obj := item.(type) {
	case *batchv1.CronJob:
		obj.Spec, obj.Status = batchv1.CronJobSpec{}, batchv1.CronJobStatus{}
	case *appsv1.Deployment:
		obj.Spec, obj.Status = appsv1.DeploymentSpec{}, appsv1.DeploymentStatus{}
	case *batchv1.Job:
		trimJob(obj)
	case *corev1.Pod:
		trimPod(obj)
		return item, nil
	}
	obj.SetNamespace(shared(obj.GetNamespace()))
	obj.SetOwnerReferences(sharedValue(obj.GetOwnerReferences()))
	obj.SetLabels(sharedPairs(obj.GetLabels()))
	obj.SetAnnotations(sharedPairs(obj.GetAnnotations()))
	return item, nil
}

// shared returns a copy of text that other cached objects use too.
func shared[S ~string](text S) S { return unique.Make(text).Value() }

// recentValues has maps and lists that cached objects use, by their content. The Jobs of one resource have equal ones.
var recentValues, valuesSeed = lru.New(30_000), maphash.MakeSeed()

// sharedValue returns an equal value that other cached objects may use too.
func sharedValue[T map[string]string | []corev1.Volume | []metav1.OwnerReference](value T) T {
	if len(value) == 0 {
		return value
	}
	encoded, _ := json.Marshal(value) // it has been decoded from the API server's answer
	key := maphash.Bytes(valuesSeed, encoded)
	if found, ok := recentValues.Get(key); ok && reflect.DeepEqual(found, value) {
		return found.(T)
	}
	recentValues.Add(key, value)
	return value
}

func sharedPairs(pairs map[string]string) map[string]string {
	if len(pairs) == 0 {
		return pairs
	}
	copied := make(map[string]string, len(pairs))
	for key, value := range pairs {
		copied[shared(key)] = shared(value)
	}
	return sharedValue(copied)
}

// trimJob keeps how a Job ended, and the claims that it holds.
func trimJob(j *batchv1.Job) {
	claims := seq.Filter(j.Spec.Template.Spec.Volumes,
		func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
	j.Annotations = maps.Clone(j.Annotations)
	delete(j.Annotations, batchv1.CronJobScheduledTimestampAnnotation)
	j.Spec = batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Volumes: sharedValue(claims)}}}
	j.Status = batchv1.JobStatus{Conditions: seq.Filter(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
	})}
	for i, c := range j.Status.Conditions {
		j.Status.Conditions[i] = batchv1.JobCondition{
			Type: shared(c.Type), Status: shared(c.Status), Reason: shared(c.Reason), LastTransitionTime: c.LastTransitionTime,
		}
	}
}

// trimPod keeps whose a pod is, its node, its report, why it failed or cannot start, and the login of a Database
// that it holds, which a rotation waits for.
func trimPod(pod *corev1.Pod) {
	pod.Labels, pod.GenerateName = backupPodLabels, ""
	pod.Annotations = map[string]string{OwnerAnnotation: pod.Annotations[OwnerAnnotation]}
	pod.Spec = corev1.PodSpec{NodeName: shared(pod.Spec.NodeName), Volumes: seq.Filter(pod.Spec.Volumes,
		func(v corev1.Volume) bool { return v.Secret != nil && len(v.Secret.Items) > 0 })}
	pod.Status = corev1.PodStatus{
		Phase:   pod.Status.Phase,
		Reason:  pod.Status.Reason,
		Message: pod.Status.Message,
		Conditions: seq.Filter(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.DisruptionTarget || c.Type == corev1.PodScheduled && c.Status != corev1.ConditionTrue
		}),
		InitContainerStatuses: states(seq.Filter(pod.Status.InitContainerStatuses, needsKeeping)),
		ContainerStatuses:     states(pod.Status.ContainerStatuses),
	}
}

// needsKeeping is false for a container that simply did its work.
func needsKeeping(c corev1.ContainerStatus) bool {
	end := c.State.Terminated
	return end == nil || end.ExitCode != 0 || end.Reason != "Completed" || c.LastTerminationState.Terminated != nil
}

func states(list []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, c := range list {
		list[i] = corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: c.State, LastTerminationState: c.LastTerminationState}
	}
	return list
}

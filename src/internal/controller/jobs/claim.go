package jobs

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list

// ClaimLabel is on every pod that mounts a claim with backups, and names that claim.
const ClaimLabel = "holdfast.dev/claim"

// VolumeNotAttached is the obstacle of a pod whose node cannot get the claim's volume.
const VolumeNotAttached = "VolumeNotAttached"

// FollowClaim keeps a pod that mounts a claim on the node where another one has it mounted, unless several nodes can
// mount it. The scheduler does not know of that limit. It lets a pod that matches its own affinity go anywhere while
// no other pod matches.
func (r *Runner) FollowClaim(ctx context.Context, namespace string, pod *corev1.PodTemplateSpec) error {
	names := claimsIn(pod.Spec)
	if pod.Labels[ClaimLabel] == "" {
		return nil
	}
	claim, key := &corev1.PersistentVolumeClaim{}, client.ObjectKey{Namespace: namespace, Name: names[0]}
	if r.client.Get(ctx, key, claim) != nil { // Only the operator's own claims are cached.
		if _, err := controller.Get(ctx, r.live, key, claim); err != nil {
			return err
		}
	}
	if !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) && !slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany) {
		JoinPodsWith(&pod.Spec, labels.Set{ClaimLabel: pod.Labels[ClaimLabel]})
	}
	return nil
}

// JoinPodsWith puts a pod on the node of those with these labels, or anywhere if it has them itself and is the first.
func JoinPodsWith(pod *corev1.PodSpec, others labels.Set) {
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	pod.Affinity.PodAffinity = cmp.Or(pod.Affinity.PodAffinity, &corev1.PodAffinity{})
	required := &pod.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	preferred := &pod.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	term := corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: others}, TopologyKey: corev1.LabelHostname}
	if len(*required) == 0 {
		*required = append(*required, term)
		return
	}
	// The scheduler looks for one pod that matches all required terms, and none would match both the user's and this.
	*preferred = append(*preferred, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
}

// withClaimCause adds to the scheduler's words what they mean for a pod that mounts a claim.
func withClaimCause(obstacle *v1alpha1.Problem, j *batchv1.Job) *v1alpha1.Problem {
	claims := claimsOf(j)
	switch {
	case len(claims) == 0 || !FailedFor(obstacle, controller.Unschedulable):
	case volumeAffinity.MatchString(obstacle.Message):
		obstacle.Message += fmt.Sprintf("; the volume of claim %s is tied to a node or zone that cannot take the pod; "+
			"bring that back, or let spec.pod run there, or back up to another destination", claims[0])
	case strings.Contains(obstacle.Message, "pod affinity rules"):
		obstacle.Message += fmt.Sprintf("; one node at a time can mount claim %s, so the pod waits for room on the node "+
			"of the pods with the label %s, or for them to end", claims[0], ClaimLabel)
	}
	return obstacle
}

// volumeAffinity matches both of the ways in which releases of the scheduler have said it.
var volumeAffinity = regexp.MustCompile(`volume node affinity conflict|PersistentVolume's node affinity`)

// attachFailure returns why a pod that is slow to start cannot get its claim, or nil. Only an event tells of that.
func (r *Runner) attachFailure(ctx context.Context, o Observation) (*v1alpha1.Problem, error) {
	if o.awaitsVolumes == "" {
		return nil, nil
	}
	var events corev1.EventList
	selector := client.MatchingFields{"involvedObject.uid": string(o.awaitsVolumes), "reason": "FailedAttachVolume"}
	if err := r.live.List(ctx, &events, client.InNamespace(o.Job.Namespace), selector); err != nil {
		return nil, fmt.Errorf("list the events of Job %s: %w", o.Job.Name, err)
	}
	if len(events.Items) == 0 {
		return nil, nil
	}
	last := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return controller.Problemf(VolumeNotAttached, "claim %s cannot be attached to the pod's node: %s; "+
		"stop any other pod that mounts it; from a dead node Kubernetes detaches it after six minutes, "+
		"or at once if the node has the taint %s",
		claimsOf(o.Job)[0], last.Message, corev1.TaintNodeOutOfService), nil
}

func claimsOf(j *batchv1.Job) []string { return claimsIn(j.Spec.Template.Spec) }

func claimsIn(pod corev1.PodSpec) []string {
	volumes := seq.Filter(pod.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	return seq.Map(volumes, func(v corev1.Volume) string { return v.PersistentVolumeClaim.ClaimName })
}

package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/builders"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=delete

const (
	noPoolerImage = "NoPoolerImage"
	poolerDown    = "PoolerDown"
	// poolerSettingsAnnotation is on the Deployment, and changes with all that the user has asked of its pods.
	poolerSettingsAnnotation = "holdfast.dev/settings"
)

// reconcilePooler keeps the pooler's children for as long as the spec has one.
func (r *reconciler) reconcilePooler(ctx context.Context, s reconcileState) (f health.Findings, err error) {
	name, spec := s.Names().Pooler(), s.Spec.Pooler
	if spec == nil {
		return f, r.client.DeleteControlled(ctx, s.Cluster, name,
			&corev1.Service{}, &appsv1.Deployment{}, &corev1.ConfigMap{}, &policyv1.PodDisruptionBudget{})
	}
	image := cmp.Or(spec.Pod.Image, r.config.PoolerImage)
	if image == "" {
		f.Problems = append(f.Problems, controller.Problemf(noPoolerImage,
			"PgBouncer has no official image; set the chart's pooler.image, or pooler.pod.image, to one that has it"))
		return f, nil
	}
	b := builders.Builder{Cluster: s.Cluster, Defaults: r.config.Pods}
	have, pods := &appsv1.Deployment{}, &corev1.PodList{}
	if _, err := controller.Get(ctx, r.client, s.Key(name), have); err != nil {
		return f, err
	}
	if err := r.client.List(ctx, pods, client.InNamespace(s.Namespace), client.MatchingLabels(b.PoolerSelector())); err != nil {
		return f, fmt.Errorf("list the pooler's pods: %w", err)
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	want, children, owner := s.poolerDeployment(b, image, have, pods.Items), r.client.Children, s.Owner()
	// The Deployment comes last, so that no pod mounts a ConfigMap that belongs to someone else.
	err = errors.Join(
		controller.Apply(ctx, children, owner, b.PoolerSettings(), func(c *corev1.ConfigMap) *map[string]string { return &c.Data }),
		controller.Apply(ctx, children, owner, b.PoolerService(), serviceSpec),
		controller.Apply(ctx, children, owner, b.PoolerDisruptionBudget(), budgetSpec),
	)
	if err == nil {
		err = controller.Apply(ctx, children, owner, want, func(d *appsv1.Deployment) *appsv1.DeploymentSpec { return &d.Spec })
	}
	return s.poolerFindings(want, have, pods.Items), err
}

// poolerDeployment keeps the release of Holdfast that the pods have until they are replaced for another reason, so that
// upgrading the operator disconnects no client.
func (s reconcileState) poolerDeployment(b builders.Builder, image string, have *appsv1.Deployment, pods []corev1.Pod) *appsv1.Deployment {
	restartedAt := have.Spec.Template.Annotations[controller.RestartedAtAnnotation]
	settings := controller.Digest([]string{image, restartedAt, controller.Digest(s.Spec.Pooler.Pod)})
	cannotPull := slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		problem := controller.DiagnosePod(&pod, controller.PodCheck{})
		return problem != nil && problem.Reason == controller.ImagePullBackOff
	})
	replicas, installers := s.Spec.Pooler.Replicas, have.Spec.Template.Spec.InitContainers
	if s.Paused(s.objects.State) {
		replicas = 0
	} else if have.Annotations[poolerSettingsAnnotation] == settings && len(installers) > 0 && !cannotPull {
		b.Defaults.Image = installers[0].Image
	}
	want := b.PoolerDeployment(image, replicas)
	want.Annotations[poolerSettingsAnnotation] = settings
	if restartedAt != "" {
		want.Spec.Template.Annotations[controller.RestartedAtAnnotation] = restartedAt
	}
	return want
}

func (s reconcileState) poolerFindings(want, have *appsv1.Deployment, pods []corev1.Pod) (f health.Findings) {
	wanted, status := *want.Spec.Replicas, have.Status
	if have.Annotations[poolerSettingsAnnotation] == want.Annotations[poolerSettingsAnnotation] && status.ObservedGeneration == have.Generation &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
		return f
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			f.Problems = append(f.Problems, controller.Problemf(poolerDown, "a pod of the pooler cannot be made: %s", c.Message))
		}
	}
	for _, pod := range pods {
		check := controller.PodCheck{ImageFields: "pooler.pod.image, the chart's pooler.image",
			Age: s.now.Sub(pod.CreationTimestamp.Time), ExplainRestarts: true}
		if p := controller.DiagnosePod(&pod, check); p != nil && !cluster.Deleting(&pod) && f.Problems == nil {
			f.Problems = append(f.Problems, controller.Problemf(poolerDown, "%s: %s", pod.Name, p.Message))
		}
	}
	if f.Problems == nil {
		f.Work = append(f.Work, controller.Problemf("StartingPooler", "working towards %d ready pods of the pooler", wanted))
	}
	return f
}

// Package appinstance is the controller of AppInstance. A reconcile takes the migration one step on, brings the
// Deployment in line with the image that has been migrated to, and reports on both.
package appinstance

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=appinstances,verbs=get;list;watch
// +kubebuilder:rbac:groups=holdfast.dev,resources=appinstances/status,verbs=patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=appinstances/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;create;update;delete

// pollInterval notices a migration's pod that has waited too long to start, and a claim that has come.
const pollInterval = 15 * time.Second

type reconciler struct {
	client    client.Client
	live      client.Reader
	databases jobs.Databases
	children  *controller.Children
	jobs      *jobs.Runner
	clock     clock.PassiveClock
}

// Setup adds the controller to a manager that has controller.ManagerOptions.
func Setup(mgr manager.Manager, runner *jobs.Runner, clock clock.PassiveClock, scope controller.Scope) error {
	r := &reconciler{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), children: controller.NewChildren(mgr),
		databases: jobs.Databases{Reader: mgr.GetClient(), Scope: scope}, jobs: runner, clock: clock,
	}
	ofDatabase := controller.Referring(mgr.GetCache(), &v1alpha1.AppInstanceList{},
		func(app *v1alpha1.AppInstance, name string) bool { return string(app.Spec.ClusterRef) == name })
	ofBackup := controller.Referring(mgr.GetCache(), &v1alpha1.AppInstanceList{}, func(app *v1alpha1.AppInstance, name string) bool {
		return app.Spec.Migrate != nil && string(app.Spec.Migrate.BackupRef) == name
	})
	b := controller.For(mgr, &v1alpha1.AppInstance{})
	r.databases.WatchReferenced(b, ofDatabase)
	controller.WatchReferenced(b, scope, &v1alpha1.Database{}, loginsOf, ofDatabase)
	controller.WatchReferenced(b, scope, &v1alpha1.DatabaseBackup{}, func(backup *v1alpha1.DatabaseBackup) string {
		return fmt.Sprint(backup.Generation, backup.Status.Requests, backup.Status.Summary)
	}, ofBackup)
	owner := controller.EnqueueOwner(v1alpha1.AppInstanceKind)
	return b.Owns(&appsv1.Deployment{}).
		Owns(&corev1.Service{}).
		Watches(&corev1.ConfigMap{}, owner).
		Watches(&batchv1.Job{}, owner).
		Watches(&corev1.Pod{}, owner).
		Complete(controller.NewReconciler(mgr, scope, r.converge, nil))
}

func (r *reconciler) converge(ctx context.Context, app *v1alpha1.AppInstance) (controller.Result, error) {
	s, namespace := reconcileState{AppInstance: app, now: r.clock.Now()}, &corev1.Namespace{}
	err := r.client.Get(ctx, client.ObjectKey{Name: app.Namespace}, namespace)
	if err != nil {
		return controller.Result{}, fmt.Errorf("read namespace: %w", err)
	}
	s.restricted = namespace.Labels["pod-security.kubernetes.io/enforce"] == "restricted"
	if s.database, s.databaseUnusable, err = r.databases.Find(ctx, app.Namespace, app.Spec.ClusterRef); err != nil {
		return controller.Result{}, err
	}
	if s.claims, err = r.readClaims(ctx, app); err != nil {
		return controller.Result{}, err
	}
	s.databaseUnusable = cmp.Or(s.databaseUnusable, s.missingLogin())
	s.bind()
	controller.TakeReconcileRequest(app)
	before := app.Status.Migration

	// The running version is reconciled even if the migration step fails.
	var found findings
	migrationErr := r.migrate(ctx, s, &found)
	err = cmp.Or(r.applyDeployment(ctx, s, &found), r.applyService(ctx, s), migrationErr)

	result := controller.Result{Conditions: s.computeConditions(found), Events: migrationEvents(before, app.Status.Migration)}
	if inPhase(app.Status.Migration, v1alpha1.MigrationRunning) || s.claims.missing {
		result.RequeueAfter = pollInterval
	}
	return result, err
}

// applyDeployment makes none until there is an image to run, and a Database to run it with.
func (r *reconciler) applyDeployment(ctx context.Context, s reconcileState, found *findings) error {
	s.Status.Selector = s.selector().String()
	if s.Status.Image == "" {
		return nil
	}
	have := &appsv1.Deployment{}
	if err := r.client.Get(ctx, s.key(s.Name), have); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read Deployment: %w", err)
	}
	want := s.deployment(have.Spec.Template.Annotations[controller.RestartedAtAnnotation])
	if err := controller.Apply(ctx, r.children, s.owner(), want,
		func(d *appsv1.Deployment) *appsv1.DeploymentSpec { return &d.Spec }); err != nil {
		return err
	}
	// The cache would show the Deployment as it was before, and so as rolled out.
	found.deployment = &appsv1.Deployment{}
	if err := r.live.Get(ctx, s.key(s.Name), found.deployment); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read Deployment: %w", err)
	}
	s.Status.Replicas, s.Status.ReadyReplicas = found.deployment.Status.Replicas, found.deployment.Status.ReadyReplicas
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels(s.selector())); err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	found.pods = pods.Items
	return nil
}

func (r *reconciler) applyService(ctx context.Context, s reconcileState) error {
	if s.Spec.Port != 0 {
		return controller.Apply(ctx, r.children, s.owner(), s.service(), func(c *corev1.Service) *corev1.ServiceSpec { return &c.Spec })
	}
	have := &corev1.Service{}
	if exists, err := controller.Get(ctx, r.client, s.key(s.Name), have); !exists || !metav1.IsControlledBy(have, s) {
		return err
	}
	return controller.Delete(ctx, r.client, have)
}

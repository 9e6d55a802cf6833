// Package database is the reconciler of Database: it applies the children and writes the status. Package supervisor
// polls the members between reconciles, and package failover alone decides which of them is primary.
package database

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/bootstrap"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/builders"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/credentials"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databases,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databases/status,verbs=patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databases/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=services;serviceaccounts,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;create;update

// resyncInterval is how soon a change of a Secret is noticed, as the operator may not watch them.
const resyncInterval = 30 * time.Second

// Config is what the operator's flags say about Databases.
type Config struct {
	Pods  controller.PodDefaults
	Scope controller.Scope
	// ClusterDomain ends the full name of a Service.
	ClusterDomain string
	// PoolerImage has PgBouncer. It may be "".
	PoolerImage string
}

type reconciler struct {
	client      cluster.Client
	supervisors *supervisor.Manager
	clock       clock.PassiveClock
	config      Config
}

// reconcileState is what one reconcile knows of a Database. Its methods do no I/O.
type reconcileState struct {
	cluster.Cluster
	now     time.Time
	objects cluster.Objects
	// observed is nil until the supervisor has finished its first round.
	observed *supervisor.Observation
	plan     rollout.Plan
	// storage is the size that the volumes are to have.
	storage resource.Quantity
	// stockRepository is where the engine's stock images come from.
	stockRepository string
}

// Setup adds the controller to a manager that has controller.ManagerOptions.
func Setup(mgr manager.Manager, clock clock.PassiveClock, config Config) error {
	r := &reconciler{
		client:      cluster.Client{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Children: controller.NewChildren(mgr)},
		supervisors: supervisor.NewManager(mgr, config.Scope), clock: clock, config: config,
	}
	owner := controller.EnqueueOwner(v1alpha1.DatabaseKind)
	watches := controller.For(mgr, &v1alpha1.Database{})
	if config.Scope.Has(v1alpha1.DatabaseRestoreKind) {
		watches = watches.Watches(&v1alpha1.DatabaseRestore{}, owner)
	}
	return watches.
		Owns(&appsv1.StatefulSet{}).
		Owns(&appsv1.Deployment{}).
		Owns(&corev1.Service{}).
		Owns(&corev1.ServiceAccount{}).
		Owns(&rbacv1.Role{}).
		Owns(&rbacv1.RoleBinding{}).
		Owns(&policyv1.PodDisruptionBudget{}).
		Watches(&corev1.ConfigMap{}, owner).
		Watches(&corev1.Pod{}, owner).
		Watches(&corev1.PersistentVolumeClaim{}, owner).
		WatchesRawSource(source.Channel(r.supervisors.Changes, &handler.EnqueueRequestForObject{})).
		Complete(controller.NewReconciler(mgr, config.Scope, r.converge, r.finalizer()))
}

func (r *reconciler) converge(ctx context.Context, db *v1alpha1.Database) (controller.Result, error) {
	s := reconcileState{Cluster: cluster.Cluster{Database: db}, now: r.clock.Now(),
		stockRepository: r.config.Pods.Repositories[db.Spec.Engine]}
	controller.TakeReconcileRequest(db)
	result := controller.Result{RequeueAfter: resyncInterval}
	objects, gatherErr := r.gatherObjects(ctx, s)
	if gatherErr != nil && objects.Record == nil {
		return result, gatherErr
	}
	secrets, err := credentials.Ensure(ctx, r.client, s.Cluster, s.now)
	if err != nil {
		return result, err
	}
	// Failover must go on even if some child cannot be made.
	observed := r.supervisors.Supervise(db, secrets.AgentAuth())
	if gatherErr != nil {
		return result, gatherErr
	}
	s.objects, s.observed = objects, observed
	s.plan, db.Status.BackupRequest = s.currentPlan(), supervisor.BackupRequest(s.Cluster, objects.State)
	s.updateStorageStatus()
	var growthEvents []controller.Event
	s.storage, growthEvents = s.wantedStorage()
	result.Events = append(result.Events, s.updateImageTag()...)
	bootstrapper := bootstrap.Reconciler{Cluster: s.Cluster, Client: r.client, Scope: r.config.Scope, Now: s.now}
	restore, bootstrapErr := bootstrapper.Reconcile(ctx, &result)
	if observed != nil {
		secrets.NoteUsers(observed.Declared(s.Cluster))
	}
	var growth health.Findings
	var additions []health.Findings
	applyErr := r.applyChildren(ctx, s, secrets, restore)
	if err = applyErr; err == nil {
		db.Status.Binding = secrets.Binding()
		err = r.reconcileMembers(ctx, s)
	}
	if err == nil {
		if growth, err = r.growVolumes(ctx, s); err == nil && growth.Problems == nil {
			result.Events = append(result.Events, growthEvents...)
		}
	}
	if err == nil {
		additions, err = r.reconcileAdditions(ctx, s)
	}
	// Until the supervisor has seen this spec and asked the members, the status stays as it was.
	if before := db.Status.Phase; observed != nil && observed.Generation == db.Generation {
		result.Conditions = bootstrap.AddConditions(s.Cluster, health.Assess(s.Cluster, objects, *observed, s.now), restore)
		result.Conditions = health.AddFindings(&db.Status, before, result.Conditions,
			append(additions, growth, secrets.Findings(), health.OfDeclarations(s.Cluster, *observed))...)
	}
	if applyErr == nil {
		err = cmp.Or(err, secrets.Rotate(ctx, r.supervisors, objects, observed, &result))
	}
	bootstrap.NoteOmissions(s.Cluster, result.Conditions)
	return result, cmp.Or(err, bootstrapErr)
}

// reconcileAdditions keeps the children that only some Databases have. One that is refused leaves the Database Ready.
func (r *reconciler) reconcileAdditions(ctx context.Context, s reconcileState) (all []health.Findings, err error) {
	for _, reconcile := range []func(context.Context, reconcileState) (health.Findings, error){r.reconcilePooler, r.reconcileExternalService} {
		f, failure := reconcile(ctx, s)
		if controller.NeedsUserAction(failure) && !apierrors.HasStatusCause(failure, corev1.NamespaceTerminatingCause) {
			reason := controller.InvalidSpec
			if fault.Of(failure) == controller.NameTaken {
				reason = controller.NameTaken
			}
			f, failure = health.Findings{Problems: []*v1alpha1.Problem{controller.Problemf(string(reason), "%v", failure)}}, nil
		}
		all, err = append(all, f), cmp.Or(err, failure)
	}
	return all, err
}

func serviceSpec(service *corev1.Service) *corev1.ServiceSpec { return &service.Spec }

func budgetSpec(b *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudgetSpec { return &b.Spec }

// applyChildren applies the StatefulSet last, so that no pod uses a Secret or ServiceAccount that belongs to someone else.
func (r *reconciler) applyChildren(ctx context.Context, s reconcileState, secrets *credentials.Secrets,
	restore *v1alpha1.DatabaseRestore,
) error {
	children, owner := r.client.Children, s.Owner()
	b := builders.Builder{Cluster: s.Cluster, Defaults: r.config.Pods, Settings: s.plan.Template, PinnedTag: s.pinnedTag(), Storage: s.storage}
	errs := []error{
		secrets.ApplyDerived(ctx, r.config.ClusterDomain),
		controller.Apply(ctx, children, owner, b.ServiceAccount(),
			func(a *corev1.ServiceAccount) **bool { return &a.AutomountServiceAccountToken }),
		controller.Apply(ctx, children, owner, b.DisruptionBudget(len(s.objects.Members)), budgetSpec),
		controller.Apply(ctx, children, owner, b.Role(), func(role *rbacv1.Role) *[]rbacv1.PolicyRule { return &role.Rules }),
	}
	for _, service := range b.Services() {
		errs = append(errs, controller.Apply(ctx, children, owner, service, serviceSpec))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	subjects := func(b *rbacv1.RoleBinding) *[]rbacv1.Subject { return &b.Subjects }
	if err := controller.Apply(ctx, children, owner, b.RoleBinding(), subjects); err != nil {
		return err
	}
	if s.AwaitsFiles() {
		if restore == nil || restore.Status.Plan == nil || !restore.Status.Plan.Files {
			return nil
		}
		_, err := children.Ensure(ctx, b.Claim(s.Names().MemberClaim(0)), &corev1.PersistentVolumeClaim{})
		return err
	}
	// What the next pod needs follows from the members: whether the canary's pod is being replaced, and the release they run.
	if record := s.objects.Record; record != nil && record.Initialized && !s.hasPlan() {
		return nil // the supervisor wakes the reconciler when it has one
	}
	set := b.StatefulSet(s.objects.Members)
	if s.Paused(s.objects.State) {
		set.Spec.Replicas = new(int32(0))
	}
	return r.applyStatefulSet(ctx, s, set)
}

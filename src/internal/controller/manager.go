package controller

import (
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

const workers = 4

// A Role can grant this for its own namespace, which it cannot for a list or a watch.
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

// Scope is what one operator looks after.
type Scope struct {
	// Kinds has an empty resource of each kind that is switched on. The others may have no CRD.
	Kinds []client.Object
	// Namespaces is empty for all.
	Namespaces []string
	// Lease is the leader's, as namespace/name. It is "" without leader election.
	Lease string
}

// Everything returns the scope of all kinds in all namespaces.
func Everything() Scope {
	return Scope{Kinds: []client.Object{&v1alpha1.Database{}, &v1alpha1.DatabaseBackup{}, &v1alpha1.DatabaseRestore{},
		&v1alpha1.AppInstance{}, &v1alpha1.BackupClass{}, &v1alpha1.DatabaseCopy{}}}
}

// KindOf returns the name of a resource's kind, which a typed object does not carry.
func KindOf(resource client.Object) string { return reflect.TypeOf(resource).Elem().Name() }

// Has reports whether the kind of that name is switched on.
func (s Scope) Has(kind string) bool {
	return slices.ContainsFunc(s.Kinds, func(resource client.Object) bool { return KindOf(resource) == kind })
}

// ManagerOptions returns the scheme, cache and client that the controllers rely on.
func ManagerOptions(scope Scope) (manager.Options, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme, v1alpha1.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return manager.Options{}, err
	}
	return manager.Options{
		Scheme: scheme,
		Cache:  scope.cache(),
		// A busy API server takes minutes to list a large fleet's Jobs, and a restart would only begin that again.
		Controller: config.Controller{CacheSyncTimeout: 10 * time.Minute},
		Client: client.Options{
			FieldOwner: Name,
			// A controller keeps its state in the status. A reconcile that read a stale one would act twice.
			Cache: &client.CacheOptions{DisableFor: append([]client.Object{&corev1.Namespace{}, &corev1.Secret{}}, scope.Kinds...)},
		},
	}, nil
}

func (s Scope) cache() cache.Options {
	options := cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{ManagedByLabel: Name}),
		// Pods that succeeded stay for days, in thousands. Their report is read once, from the API server.
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: {Field: fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded))},
		},
		DefaultTransform:            trim,
		NewInformer:                 newInformer,
		ReaderFailOnMissingInformer: true,
	}
	for _, resource := range s.Kinds {
		options.ByObject[resource] = cache.ByObject{Label: labels.Everything()}
	}
	if len(s.Namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range s.Namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

// For begins the controller of a kind. Changes of a spec, of annotations or of finalizers wake it;
// writes of its status do not.
func For(mgr manager.Manager, kind Object) *builder.Builder {
	finalizersChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !slices.Equal(e.ObjectOld.GetFinalizers(), e.ObjectNew.GetFinalizers())
	}}
	changed := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		finalizersChanged)
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, time.Minute)
	return builder.ControllerManagedBy(mgr).
		For(kind, builder.WithPredicates(changed)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: backoff})
}

package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// WatchReferenced wakes the users of a resource of another kind when it comes or goes, and when what signal says
// of it changes. It does nothing for a kind that is switched off.
func WatchReferenced[T client.Object, S comparable](
	b *builder.Builder, scope Scope, kind T, signal func(T) S, users handler.MapFunc,
) {
	if !scope.Has(KindOf(kind)) {
		return
	}
	changed := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return signal(e.ObjectOld.(T)) != signal(e.ObjectNew.(T)) //nolint:forcetypeassert // The watch is of that kind.
	}}
	b.Watches(kind, handler.EnqueueRequestsFromMapFunc(users), builder.WithPredicates(changed))
}

// Referring maps a resource to those that refer to its name: in its namespace, or in all if it has none. empty is a list of their kind.
func Referring[T client.Object](cache client.Reader, empty client.ObjectList, refers func(user T, name string) bool) handler.MapFunc {
	return func(ctx context.Context, named client.Object) (requests []reconcile.Request) {
		list := empty.DeepCopyObject().(client.ObjectList) //nolint:forcetypeassert // A copy has its original's type.
		if err := cache.List(ctx, list, client.InNamespace(named.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			return nil // The cache has not started, and every resource gets a reconcile when it has.
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // It fails only for what is no list.
			if user, ok := item.(T); ok && refers(user, named.GetName()) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(user)})
			}
			return nil
		})
		return requests
	}
}

// IgnoreCreate is for the watch of a child that every reconcile ensures. Its creation needs no further reconcile.
func IgnoreCreate() builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return e.Object.GetGeneration() > 1 }})
}

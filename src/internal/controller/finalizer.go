package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// DeletionLimit is how long a finalizer holds a resource at most.
const DeletionLimit = 10 * time.Minute

// Reasons of what is said about a resource that a finalizer holds.
const (
	DeletingReason   = "Deleting"
	DeletedReason    = "Deleted"
	LeftBehindReason = "LeftBehind"
)

// deletionPoll notices the time limit, and a namespace that is deleted after the resource.
const deletionPoll = 5 * time.Second

// Finalizer removes the data of a resource that is being deleted.
type Finalizer[T Object] struct {
	Clock clock.PassiveClock
	// Wanted reports whether the spec asks for the data to be removed.
	Wanted func(T) bool
	// Data names the data, for the message that says what was left.
	Data func(T) string
	// Remove takes the place of Converge, every few seconds until it is done, and may be called
	// again after that. Of its last Result, only the events count.
	// Children that it makes are safe from the garbage collector.
	Remove func(context.Context, T) (result Result, done bool, err error)
}

func (f *Finalizer[T]) wanted(obj T) bool { return f != nil && f.Wanted(obj) }

// finalize reconciles a resource that is being deleted.
func (r *Reconciler[T]) finalize(ctx context.Context, obj T, namespace *corev1.Namespace) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(obj, v1alpha1.Finalizer) {
		return reconcile.Result{}, nil
	}
	if !r.Finalizer.wanted(obj) {
		return r.releaseFinalizer(ctx, obj, namespace, nil)
	}
	if why := whyGiveUp(obj, namespace, r.Finalizer.Clock.Now()); why != "" {
		message := fmt.Sprintf("%s may be left in whole or in part, as %s", r.Finalizer.Data(obj), why)
		return r.releaseFinalizer(ctx, obj, namespace, []Event{{Warning: true, Reason: LeftBehindReason, Message: message}})
	}
	if garbageCollecting(obj) {
		return reconcile.Result{RequeueAfter: deletionPoll}, nil
	}

	var done bool
	var last []Event
	_, err := r.runAndWriteStatus(ctx, obj, func(ctx context.Context, obj T) (result Result, err error) {
		if result, done, err = r.Finalizer.Remove(ctx, obj); done {
			last = result.Events
			return Result{}, nil
		}
		return result, err
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	if done {
		// The lock of the patch needs the version that the status was written at.
		if err := r.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return retryPatch(err)
		}
		return r.releaseFinalizer(ctx, obj, namespace, last)
	}
	return reconcile.Result{RequeueAfter: deletionPoll}, nil
}

// whyGiveUp returns "" while the finalizer should go on trying.
func whyGiveUp(obj Object, namespace *corev1.Namespace, now time.Time) string {
	force, forced := obj.GetAnnotations()[v1alpha1.ForceDeleteAnnotation]
	switch {
	case forced && force != "false":
		return v1alpha1.ForceDeleteAnnotation + " is set"
	case terminating(namespace):
		return "the namespace is being deleted, and no Job can start in it"
	case now.Sub(obj.GetDeletionTimestamp().Time) >= DeletionLimit:
		return fmt.Sprintf("the limit of %.0f minutes has passed (%s)", DeletionLimit.Minutes(), obj.GetCommonStatus().Summary)
	}
	return ""
}

// garbageCollecting reports whether the garbage collector is still at a foreground or orphaning deletion,
// in which it would delete or disown any new child.
func garbageCollecting(obj client.Object) bool {
	return controllerutil.ContainsFinalizer(obj, metav1.FinalizerDeleteDependents) ||
		controllerutil.ContainsFinalizer(obj, metav1.FinalizerOrphanDependents)
}

// releaseFinalizer lets the resource go. Its last events are also logged, as nothing else will tell of them.
func (r *Reconciler[T]) releaseFinalizer(
	ctx context.Context, obj T, namespace *corev1.Namespace, last []Event,
) (reconcile.Result, error) {
	if err := r.setFinalizer(ctx, obj, false); err != nil {
		return retryPatch(err)
	}
	for _, event := range last {
		log.FromContext(ctx).Info(event.Message, "reason", event.Reason)
	}
	if terminating(namespace) {
		// It takes no new event. One about the namespace itself is kept in "default".
		r.sendEvents(namespace, last)
	} else {
		r.sendEvents(obj, last)
	}
	return reconcile.Result{}, nil
}

// setFinalizer adds or removes the finalizer. A merge patch replaces the whole list, so it needs the lock.
func (r *Reconciler[T]) setFinalizer(ctx context.Context, obj T, wanted bool) error {
	if controllerutil.ContainsFinalizer(obj, v1alpha1.Finalizer) == wanted {
		return nil
	}
	before := obj.DeepCopyObject().(T) //nolint:forcetypeassert // A copy has its original's type.
	if wanted {
		controllerutil.AddFinalizer(obj, v1alpha1.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(obj, v1alpha1.Finalizer)
	}
	if err := r.Client.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("patch finalizers: %w", err)
	}
	return nil
}

func retryPatch(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictDelay}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func terminating(namespace *corev1.Namespace) bool { return !namespace.DeletionTimestamp.IsZero() }

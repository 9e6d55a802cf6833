// Package controller holds what the controllers of all kinds share: the reconcile skeleton, the
// names and labels of children, the way they are written, and the defaults of their pods.
package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/fluxcd/pkg/runtime/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/metrics"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// The API server drops an event whose note is longer.
const maxEventBytes = 1024

// Object is a resource of one of Holdfast's kinds.
type Object interface {
	conditions.Setter
	GetCommonStatus() *v1alpha1.CommonStatus
}

// Result is what one reconcile found.
type Result struct {
	// Conditions replace those of the same type. Reconciling and Stalled go unless they are listed.
	// A message must not hold an age or the like, or every reconcile would write.
	Conditions []metav1.Condition
	// Problems are those behind Degraded, where there are several. Otherwise the condition's own is listed.
	Problems []v1alpha1.Problem
	// Events are sent once the status is written. A change of Ready is announced without being listed.
	Events []Event
	// RequeueAfter is when time alone changes something. Zero means never.
	RequeueAfter time.Duration
}

// Event is a Kubernetes event about the resource.
type Event struct {
	Warning bool
	Reason  string
	Message string
}

// Send records the event. related may be nil.
func (e Event) Send(recorder events.EventRecorder, regarding, related runtime.Object) {
	severity := corev1.EventTypeNormal
	if e.Warning {
		severity = corev1.EventTypeWarning
	}
	recorder.Eventf(regarding, related, severity, e.Reason, "Reconcile", "%s", truncateMiddle(e.Message, maxEventBytes))
}

// Reconciler is the skeleton of every kind's controller, and the only writer of its status.
type Reconciler[T Object] struct {
	Client   client.Client
	Recorder events.EventRecorder
	// Lease is that of the Scope.
	Lease string
	// Converge brings the children in line with the spec. It may change the status in memory, but not
	// its conditions, and never the spec. Its Result counts even with an error; see resolveError.
	Converge func(context.Context, T) (Result, error)
	// Finalizer is nil for a kind that has no data to remove.
	Finalizer *Finalizer[T]
}

// NewReconciler returns a Reconciler that uses the manager's client. finalizer may be nil.
func NewReconciler[T Object](
	mgr manager.Manager, scope Scope, converge func(context.Context, T) (Result, error), finalizer *Finalizer[T],
) *Reconciler[T] {
	return &Reconciler[T]{Client: mgr.GetClient(), Recorder: mgr.GetEventRecorder(Name), Lease: scope.Lease,
		Converge: converge, Finalizer: finalizer}
}

// Reconcile reconciles one resource.
func (r *Reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := r.reconcile(ctx, request)
	if err != nil {
		reason := fault.Of(err)
		if reason == fault.Failed {
			reason = ReconcileFailed
		}
		metrics.ReconcileFailed(r.kind(), string(reason))
	}
	return result, err
}

func (r *Reconciler[T]) kind() string { return reflect.TypeFor[T]().Elem().Name() }

func (r *Reconciler[T]) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	obj := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T) //nolint:forcetypeassert // T points to that type.
	if err := r.Client.Get(ctx, request.NamespacedName, obj); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	namespace, freshness := &corev1.Namespace{}, &client.GetOptions{Raw: &metav1.GetOptions{}}
	if obj.GetDeletionTimestamp().IsZero() {
		// The API server's own cache will do, as resolveError copes with a namespace that refuses a child.
		freshness.Raw.ResourceVersion = "0"
	}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: request.Namespace}, namespace, freshness); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("read namespace: %w", err)
	}
	switch {
	case !obj.GetDeletionTimestamp().IsZero():
		return r.finalize(ctx, obj, namespace)
	case terminating(namespace):
		// It refuses new children and events, and the resource is about to be deleted.
		return reconcile.Result{}, nil
	}
	if err := r.setFinalizer(ctx, obj, r.Finalizer.wanted(obj)); err != nil {
		return retryPatch(err)
	}
	return r.runAndWriteStatus(ctx, obj, r.Converge)
}

// runAndWriteStatus does the work, writes the status that comes of it, and sends the events.
func (r *Reconciler[T]) runAndWriteStatus(
	ctx context.Context, obj T, work func(context.Context, T) (Result, error),
) (reconcile.Result, error) {
	before := obj.DeepCopyObject().(T) //nolint:forcetypeassert // A copy has its original's type.

	result, failure := work(ctx, obj)
	result, retry := resolveError(result, failure)
	setConditions(obj, result.Conditions, result.Problems)
	obj.GetCommonStatus().OperatorLease = r.Lease
	readiness := readyEvents(conditions.Get(before, v1alpha1.ReadyCondition), conditions.Get(obj, v1alpha1.ReadyCondition))

	if err := r.writeStatus(ctx, before, obj); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, errors.Join(retry, fmt.Errorf("write status: %w", err))
	}
	r.sendEvents(obj, append(result.Events, readiness...))
	if retry != nil {
		return reconcile.Result{}, retry
	}
	r.countReconcile(result, failure)
	return reconcile.Result{RequeueAfter: result.RequeueAfter}, nil
}

// writeStatus writes what has changed in one request, so that no reader sees conditions without the
// facts that they follow from. As the status has no other writer, it needs no lock. The answer
// overwrites before.
func (r *Reconciler[T]) writeStatus(ctx context.Context, before, obj T) error {
	changes, err := client.MergeFrom(before).Data(obj)
	if err != nil || string(changes) == "{}" {
		return err
	}
	return r.Client.Status().Patch(ctx, before, client.RawPatch(types.MergePatchType, changes))
}

// countReconcile updates the metrics for a reconcile that returns no error. One that met a stale cache neither failed
// nor succeeded.
func (r *Reconciler[T]) countReconcile(result Result, failure error) {
	if failure == nil {
		metrics.ReconcileSucceeded(r.kind())
	} else if stalled := meta.FindStatusCondition(result.Conditions, v1alpha1.StalledCondition); stalled != nil {
		metrics.ReconcileFailed(r.kind(), stalled.Reason)
	}
}

func (r *Reconciler[T]) sendEvents(obj client.Object, list []Event) {
	for _, event := range list {
		event.Send(r.Recorder, obj, nil)
	}
}

// readyEvents announces a new status or reason of Ready.
func readyEvents(before, after *metav1.Condition) []Event {
	if after == nil || before != nil && before.Status == after.Status && before.Reason == after.Reason {
		return nil
	}
	return []Event{{Warning: after.Status == metav1.ConditionFalse, Reason: after.Reason, Message: after.Message}}
}

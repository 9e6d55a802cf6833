package controller

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Reasons that any kind may give.
const (
	// InvalidSpec means that the API server refuses a child that the spec leads to.
	InvalidSpec fault.Reason = "InvalidSpec"
	// NameTaken means that an object which is not the resource's has the name of one of its children.
	NameTaken fault.Reason = "NameTaken"
	// ReconcileFailed is the reason of an error that has none of its own.
	ReconcileFailed fault.Reason = "ReconcileFailed"
)

// RetryingReason is that of Reconciling while something that failed is tried again.
const RetryingReason = "ProgressingWithRetry"

const conflictDelay = 250 * time.Millisecond

type stalledError struct{ error }

func (s stalledError) Unwrap() error { return s.error }

// Stall marks an error that only a change of the spec can fix. It returns nil for nil.
func Stall(err error) error {
	if err == nil {
		return nil
	}
	return stalledError{err}
}

// NeedsUserAction reports whether an error will stay until a person acts.
func NeedsUserAction(err error) bool {
	return err != nil && (errors.As(err, &stalledError{}) || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) ||
		fault.Of(err) != fault.Failed)
}

// resolveError is the one place where an error becomes conditions and a requeue. It returns the error
// again if the reconcile is to be retried with a backoff.
func resolveError(result Result, err error) (Result, error) {
	switch {
	case err == nil:
		return result, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return Result{}, nil
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		// The cache was behind, which says nothing about the resource.
		return Result{Events: result.Events, RequeueAfter: conflictDelay}, nil
	case apierrors.IsInvalid(err):
		err = Stall(fault.With(InvalidSpec, err))
	case fault.Of(err) == fault.Failed:
		err = fault.With(ReconcileFailed, err)
	}

	reason, message := string(fault.Of(err)), err.Error()
	list := slices.Clone(result.Conditions)
	for _, overruled := range []string{v1alpha1.ReadyCondition, v1alpha1.DegradedCondition, v1alpha1.ReconcilingCondition} {
		meta.RemoveStatusCondition(&list, overruled)
	}
	list = append(list, False(v1alpha1.ReadyCondition, reason, message), True(v1alpha1.DegradedCondition, reason, message))

	if errors.As(err, &stalledError{}) {
		list, err = append(list, True(v1alpha1.StalledCondition, reason, message)), nil
	} else {
		list = append(list, True(v1alpha1.ReconcilingCondition, RetryingReason, message))
	}
	result.Conditions, result.Problems = list, nil
	return result, err
}

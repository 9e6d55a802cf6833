package controller

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
)

// Name is the operator's name in labels, events and managed fields.
const Name = "holdfast"

// Labels and annotations of children. A child has none of its owner's, as a GitOps tool would take
// it for an object of its own, and prune it.
const (
	// ManagedByLabel is Name on every child. The operator caches no child without it.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	KindLabel      = contract.KindLabel
	// NameLabel is the owner's name, shortened if need be.
	NameLabel = contract.NameLabel
	// OwnerAnnotation is the owner's whole name.
	OwnerAnnotation = "holdfast.dev/owner"
)

// RestartedAtAnnotation is how `kubectl rollout restart` works, so it is not undone.
const RestartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"

// MaxNameLength is that of a label's value, and so of the name of a Job.
const MaxNameLength = 63

// Owner is a resource that has children.
type Owner struct {
	Kind string
	metav1.Object
}

// RetainedMeta returns the metadata of a child that outlives its owner.
func (o Owner) RetainedMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:      name,
		Namespace: o.GetNamespace(),
		Labels: map[string]string{
			ManagedByLabel: Name,
			KindLabel:      o.Kind,
			NameLabel:      ChildName(o.GetName(), "", MaxNameLength),
		},
		Annotations: map[string]string{OwnerAnnotation: o.GetName()},
	}
}

// ChildMeta returns the metadata of a child that is deleted with its owner.
func (o Owner) ChildMeta(name string) metav1.ObjectMeta {
	child := o.RetainedMeta(name)
	child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(o, v1alpha1.GroupVersion.WithKind(o.Kind))}
	return child
}

// Made reports whether child was made for a resource of this kind and name, perhaps an earlier one.
func (o Owner) Made(child metav1.Object) bool {
	return child.GetLabels()[KindLabel] == o.Kind && child.GetAnnotations()[OwnerAnnotation] == o.GetName()
}

// EnqueueOwner maps a child to its owner of that kind. Unlike an owner reference, it also serves for
// retained children, and for the children of children.
func EnqueueOwner(kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, child client.Object) []reconcile.Request {
		name := child.GetAnnotations()[OwnerAnnotation]
		if name == "" || child.GetLabels()[KindLabel] != kind {
			return nil
		}
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: child.GetNamespace(), Name: name}}}
	})
}

// ChildName returns name+suffix. If that is longer than limit, a digest replaces the end of name.
// Retained children are found by it, so its results must never change.
func ChildName(name, suffix string, limit int) string {
	if len(name)+len(suffix) <= limit {
		return name + suffix
	}
	tail := "-" + Digest(name) + suffix
	return strings.TrimRight(name[:limit-len(tail)], ".-") + tail
}

// Digest returns ten hexadecimal digits that follow from the JSON of value. It panics if there is none.
func Digest[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("digest of %T: %v", value, err))
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:5])
}

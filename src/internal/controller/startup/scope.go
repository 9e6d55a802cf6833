// Package startup holds what the operator's process does besides running controllers: the check of its scope, and the
// self-test.
package startup

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// scopeTimeout covers a start in the same moment as the install, before the API server has taken up
// the new CRDs and Roles.
const scopeTimeout = 10 * time.Second

// AwaitScope returns the last problem that checkScope found, if it lasts.
func AwaitScope(ctx context.Context, cluster *rest.Config, scope controller.Scope) (problem error) {
	_ = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, scopeTimeout, true, func(context.Context) (bool, error) {
		problem = checkScope(ctx, cluster, scope)
		return problem == nil, nil
	})
	return problem
}

// checkScope says which CRD, namespace or Role is missing. A cache would only wait for it.
func checkScope(ctx context.Context, cluster *rest.Config, scope controller.Scope) error {
	reader, err := client.New(cluster, client.Options{})
	if err != nil {
		return err
	}
	namespaces := scope.Namespaces
	for _, name := range namespaces {
		if err := reader.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{}); err != nil {
			return fmt.Errorf("watched namespace %s or its Role is missing; correct the chart's watchNamespaces and upgrade: %w", name, err)
		}
	}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, resource := range scope.Kinds {
		kind := controller.KindOf(resource)
		for _, namespace := range namespaces {
			// The client leaves the namespace out for a kind that has none.
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
			if err := reader.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
				return fmt.Errorf("the CRD of %s, or the right to list it, is missing: %w", kind, err)
			}
		}
	}
	return nil
}

package cluster

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Client adds to the manager's client the checks that keep the operator from touching objects that are not its own.
type Client struct {
	client.Client
	// Live reads from the API server instead of the cache.
	Live     client.Reader
	Children *controller.Children
}

// GetOwned reads a child past the cache. One that was not made for a Database of this name is an error.
func (c Client) GetOwned(ctx context.Context, db Cluster, name string, into client.Object) (exists bool, err error) {
	if exists, err = controller.Get(ctx, c.Live, db.Key(name), into); exists && !db.Owner().Made(into) {
		return false, fault.Errorf(controller.NameTaken,
			"%s %s exists and was not made for this Database; give the Database another name", controller.KindOf(into), name)
	}
	return exists, err
}

// DeleteOwned deletes the named object, unless it was not made for this Database.
func (c Client) DeleteOwned(ctx context.Context, db Cluster, name string, into client.Object) error {
	exists, err := c.GetOwned(ctx, db, name, into)
	if exists {
		return c.DeleteUnchanged(ctx, into)
	}
	if fault.Of(err) == controller.NameTaken {
		return nil
	}
	return err
}

// DeleteControlled deletes the children of that name, one of each kind, that the cache has.
func (c Client) DeleteControlled(ctx context.Context, db Cluster, name string, kinds ...client.Object) error {
	for _, child := range kinds {
		exists, err := controller.Get(ctx, c, db.Key(name), child)
		if exists && metav1.IsControlledBy(child, db) && !Deleting(child) {
			err = controller.Delete(ctx, c, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteUnchanged deletes an object, unless it has changed or been replaced since it was read.
func (c Client) DeleteUnchanged(ctx context.Context, obj client.Object, options ...client.DeleteOption) error {
	if Deleting(obj) {
		return nil
	}
	unchanged := client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
	if err := controller.Delete(ctx, c, obj, append(options, unchanged)...); err != nil {
		return err
	}
	log.FromContext(ctx).Info("deleted a child", "kind", controller.KindOf(obj), "child", obj.GetName())
	return nil
}

// Deleting says whether an object has a deletion timestamp.
func Deleting(obj client.Object) bool { return !obj.GetDeletionTimestamp().IsZero() }

func (c Cluster) ListClaims(ctx context.Context, reader client.Reader) (map[string]*corev1.PersistentVolumeClaim, error) {
	var list corev1.PersistentVolumeClaimList
	if err := reader.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels(c.Selector())); err != nil {
		return nil, fmt.Errorf("list claims: %w", err)
	}
	claims := map[string]*corev1.PersistentVolumeClaim{}
	for _, claim := range list.Items {
		member, named := strings.CutPrefix(claim.Name, ClaimName(""))
		if named && c.isMember(member) && c.Owner().Made(&claim) {
			claims[member] = &claim
		}
	}
	return claims, nil
}

// ListPods returns the members' pods by name. The cache has none in phase Succeeded, so a missing one may still hold its name.
func (c Cluster) ListPods(ctx context.Context, reader client.Reader) (map[string]*corev1.Pod, error) {
	var list corev1.PodList
	if err := reader.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels(c.Selector())); err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	pods := map[string]*corev1.Pod{}
	for _, pod := range list.Items {
		if c.isMember(pod.Name) {
			pods[pod.Name] = &pod
		}
	}
	return pods, nil
}

package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const rememberedChildren = 1 << 15

// Children reads and writes the objects that resources own.
type Children struct {
	client client.Client
	live   client.Reader
	// inSync spares Apply a dry run. It maps a child's UID to the state that was last found right.
	inSync *lru.Cache
	// tried has the children that Ensure has tried to create.
	tried *lru.Cache
}

// NewChildren returns Children that use the manager's clients.
func NewChildren(mgr manager.Manager) *Children {
	return &Children{client: mgr.GetClient(), live: mgr.GetAPIReader(), inSync: lru.New(rememberedChildren),
		tried: lru.New(rememberedChildren)}
}

// Ensure creates want unless an object has its name, and leaves what there is in have, which must be
// empty. It is for the caller to see whose object that is.
func (c *Children) Ensure(ctx context.Context, want, have client.Object) (created bool, err error) {
	key := client.ObjectKeyFromObject(want)
	if err := c.client.Get(ctx, key, have); !apierrors.IsNotFound(err) {
		return false, err
	}
	// The cache lacks what is foreign, what is new, and what has lost its label. All are rare, so the
	// first try goes ahead without a look.
	id := KindOf(want) + "/" + key.String()
	if _, again := c.tried.Get(id); again {
		if err := c.live.Get(ctx, key, have); !apierrors.IsNotFound(err) {
			return false, err
		}
	}
	c.tried.Add(id, nil)
	err = c.client.Create(ctx, want)
	// A quota or a policy refuses an object before its name is found to be taken.
	if err != nil && c.live.Get(ctx, key, have) == nil {
		return false, nil
	}
	return true, err
}

// Apply creates want, or undoes every difference from it in the spec, additions included. Labels and
// annotations of others stay. spec returns the address of an object's spec.
func Apply[O any, P interface {
	*O
	client.Object
}, S any](ctx context.Context, c *Children, owner Owner, want P, spec func(P) *S) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("apply %s: %w", KindOf(want), err)
		}
	}()
	wanted := Digest(want)
	state := func(obj P) string {
		// The generation stands for the spec, which the cache may have dropped. A Service has none.
		if generation := obj.GetGeneration(); generation > 0 {
			return wanted + Digest(fmt.Sprint(generation, obj.GetLabels(), obj.GetAnnotations()))
		}
		return wanted + Digest(fmt.Sprint(Digest(spec(obj)), obj.GetLabels(), obj.GetAnnotations()))
	}
	inSync := func(obj P) bool {
		known, _ := c.inSync.Get(obj.GetUID())
		return known == state(obj) && metav1.IsControlledBy(obj, owner)
	}

	have := P(new(O))
	created, err := c.Ensure(ctx, want, have)
	if created && err == nil {
		c.inSync.Add(want.GetUID(), state(want))
	}
	if created || err != nil || inSync(have) {
		return err
	}
	have = P(new(O))
	switch err := c.live.Get(ctx, client.ObjectKeyFromObject(want), have); {
	case apierrors.IsNotFound(err):
		return c.client.Create(ctx, want)
	case err != nil || inSync(have):
		return err
	case !metav1.IsControlledBy(have, owner):
		return fault.Errorf(NameTaken, "%q exists and does not belong to this %s; delete it, or give the %[2]s another name",
			want.GetName(), owner.Kind)
	}
	if have, err = updateIfDrifted(ctx, c.client, have, want, spec); err != nil {
		return err
	}
	c.inSync.Add(have.GetUID(), state(have))
	return nil
}

// updateIfDrifted updates have if it differs from want, and returns what is stored then.
func updateIfDrifted[P client.Object, S any](ctx context.Context, c client.Writer, have, want P, spec func(P) *S) (P, error) {
	next := have.DeepCopyObject().(P) //nolint:forcetypeassert // A copy has its original's type.
	*spec(next) = *spec(want)
	next.SetLabels(labels.Merge(have.GetLabels(), want.GetLabels()))
	next.SetAnnotations(labels.Merge(have.GetAnnotations(), want.GetAnnotations()))
	// Only the API server knows its defaults and its webhooks' changes, so ask what it would store.
	stored := next.DeepCopyObject().(P) //nolint:forcetypeassert // As above.
	if err := c.Update(ctx, stored, client.DryRunAll); err != nil {
		return have, err
	}
	if equality.Semantic.DeepEqual(spec(stored), spec(have)) &&
		labels.Equals(stored.GetLabels(), have.GetLabels()) && labels.Equals(stored.GetAnnotations(), have.GetAnnotations()) {
		return have, nil
	}
	return next, c.Update(ctx, next)
}

// Get reads an object that may not exist.
func Get(ctx context.Context, reader client.Reader, key client.ObjectKey, into client.Object) (exists bool, err error) {
	if err = reader.Get(ctx, key, into); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("read %s %s: %w", KindOf(into), key.Name, err)
	}
	return err == nil, nil
}

// Delete deletes an object if it still exists, and never a later one of its name.
func Delete(ctx context.Context, c client.Writer, obj client.Object, options ...client.DeleteOption) error {
	options = slices.Insert(options, 0, client.DeleteOption(client.Preconditions{UID: new(obj.GetUID())}))
	if err := c.Delete(ctx, obj, options...); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s %s: %w", KindOf(obj), obj.GetName(), err)
	}
	return nil
}

// ForceDelete removes a pod without waiting for its kubelet. See IsLost.
func ForceDelete(ctx context.Context, c client.Writer, pod *corev1.Pod) error {
	if ptr.Equal(pod.DeletionGracePeriodSeconds, new(int64(0))) {
		return nil // Only a finalizer holds it.
	}
	log.FromContext(ctx).Info("deleting a pod by force, as its node does not answer", "pod", pod.Name, "node", pod.Spec.NodeName)
	return Delete(ctx, c, pod, client.GracePeriodSeconds(0))
}

package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=list;watch;create;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch

const (
	// keyIndex finds Jobs by the keys of jobKeys, and pods by the UID of their Job.
	keyIndex  = "holdfast.dev/key"
	checksKey = "checks"
	// cacheLag bounds how long a new Job is counted without being seen.
	cacheLag = 30 * time.Second
)

// Runner reads, starts and deletes Jobs. All controllers share one, as they share claims and the cap
// on checks.
type Runner struct {
	client    client.Client
	live      client.Reader
	pods      coreclient.PodsGetter
	clock     clock.PassiveClock
	maxChecks int

	mu sync.Mutex
	// unseen are Jobs that were created and may not be in the cache yet.
	unseen     []newJob
	checkQueue checkQueue
}

type newJob struct {
	job     *batchv1.Job
	expires time.Time
}

// NewRunner returns a Runner that has at most maxChecks checks in flight.
func NewRunner(ctx context.Context, mgr manager.Manager, clock clock.PassiveClock, maxChecks int) (*Runner, error) {
	indexer := mgr.GetFieldIndexer()
	if err := errors.Join(
		indexer.IndexField(ctx, &batchv1.Job{}, keyIndex, jobKeys),
		indexer.IndexField(ctx, &corev1.Pod{}, keyIndex, podKeys),
	); err != nil {
		return nil, fmt.Errorf("index Jobs and pods: %w", err)
	}
	pods, err := coreclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	r := &Runner{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), pods: pods, clock: clock, maxChecks: maxChecks,
		checkQueue: checkQueue{byKey: map[client.ObjectKey]*waiter{}},
	}
	return r, r.setupLostPods(mgr)
}

// ObserveOwned observes the Jobs of owner, by name. counted says which have had their outcome counted.
func (r *Runner) ObserveOwned(ctx context.Context, owner controller.Owner, counted func(*batchv1.Job) bool) ([]Observation, error) {
	seen, err := r.observe(ctx, ownerKey(owner.GetNamespace(), string(owner.GetUID())), false)
	if err != nil {
		return nil, err
	}
	for i, o := range seen {
		unattached, err := r.attachFailure(ctx, o)
		if err != nil {
			return nil, err
		}
		seen[i].Obstacle = cmp.Or(unattached, o.Obstacle)
		// The cache has no pod that succeeded, and may be behind that of Jobs. An outcome is counted only once.
		mayHaveSucceeded := !o.hasPod && !Finished(o.Job)
		lacksReport := o.Outcome != nil && o.Outcome.Report == nil && !counted(o.Job)
		if !mayHaveSucceeded && !lacksReport {
			continue
		}
		pods, err := r.PodsOf(ctx, o.Job)
		if err != nil {
			return nil, err
		}
		if len(pods) > 0 {
			seen[i] = Observe(o.Job, pods, r.clock.Now())
		}
	}
	slices.SortFunc(seen, func(a, b Observation) int { return cmp.Compare(a.Job.Name, b.Job.Name) })
	return seen, nil
}

// PodsOf reads the pods of a Job past the cache.
func (r *Runner) PodsOf(ctx context.Context, j *batchv1.Job) ([]corev1.Pod, error) {
	var pods corev1.PodList
	selector := client.MatchingLabels{batchv1.ControllerUidLabel: string(j.UID)}
	if err := r.live.List(ctx, &pods, client.InNamespace(j.Namespace), selector); err != nil {
		return nil, fmt.Errorf("list pods of Job %s: %w", j.Name, err)
	}
	return pods.Items, nil
}

// Start creates j, or says what it must wait for. Starting a Job twice does no harm.
func (r *Runner) Start(ctx context.Context, j *batchv1.Job) (waitingFor string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetSeen(ctx)
	if slices.ContainsFunc(r.unseen, func(n newJob) bool { return sameJob(n.job, j) }) {
		return "", nil
	}
	if waitingFor, err = r.waitingFor(ctx, j); waitingFor != "" || err != nil {
		return waitingFor, err
	}
	if err := r.FollowClaim(ctx, j.Namespace, &j.Spec.Template); err != nil {
		return "", err
	}
	if err := r.client.Create(ctx, j); err != nil {
		return "", fmt.Errorf("create Job %s: %w", j.Name, err)
	}
	r.unseen = append(r.unseen, newJob{j, r.clock.Now().Add(cacheLag)})
	return "", nil
}

// Delete removes Jobs and their pods.
func (r *Runner) Delete(ctx context.Context, list ...*batchv1.Job) error {
	for _, j := range list {
		if err := controller.Delete(ctx, r.client, j, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
			return err
		}
		r.mu.Lock()
		r.unseen = slices.DeleteFunc(r.unseen, func(n newJob) bool { return n.job.UID == j.UID })
		r.mu.Unlock()
	}
	return nil
}

func (r *Runner) waitingFor(ctx context.Context, j *batchv1.Job) (string, error) {
	for _, claim := range claimsOf(j) {
		if what, err := r.waitingForClaim(ctx, client.ObjectKey{Namespace: j.Namespace, Name: claim}, j); what != "" || err != nil {
			return what, err
		}
	}
	if j.Labels[RoleLabel] != RoleCheck {
		return "", nil
	}
	if free, err := r.freeChecks(ctx, j); free > 0 || err != nil {
		return "", err
	}
	r.checkQueue.join(client.ObjectKey{Namespace: j.Namespace, Name: j.Annotations[controller.OwnerAnnotation]})
	return OtherChecks, nil
}

// freeChecks returns how many more checks the cap allows.
func (r *Runner) freeChecks(ctx context.Context, except *batchv1.Job) (int, error) {
	checks, err := r.working(ctx, checksKey, except)
	// A check that cannot start puts no load on anything, and must hold up no other.
	checks = slices.DeleteFunc(checks, func(o Observation) bool { return o.Obstacle != nil })
	return max(r.maxChecks-len(checks), 0), err
}

func (r *Runner) waitingForClaim(ctx context.Context, claim client.ObjectKey, except *batchv1.Job) (string, error) {
	users, err := r.working(ctx, claimKey(claim.Namespace, claim.Name), except)
	if len(users) == 0 || err != nil {
		return "", err
	}
	return "another Job to finish with claim " + claim.Name, nil
}

// working returns the Jobs with that key, other than except, whose work is not done. One whose pod has succeeded
// counts until it is Complete, as the cache lacks that pod. They are the cache's own, and must not be changed.
func (r *Runner) working(ctx context.Context, key string, except *batchv1.Job) ([]Observation, error) {
	seen, err := r.observe(ctx, key, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	for _, n := range r.unseen {
		if slices.Contains(jobKeys(n.job), key) && !slices.ContainsFunc(seen, func(o Observation) bool { return sameJob(o.Job, n.job) }) {
			seen = append(seen, Observation{Job: n.job})
		}
	}
	return slices.DeleteFunc(seen, func(o Observation) bool { return o.Outcome != nil || sameJob(o.Job, except) }), nil
}

func (r *Runner) forgetSeen(ctx context.Context) {
	r.unseen = slices.DeleteFunc(r.unseen, func(n newJob) bool {
		return r.clock.Now().After(n.expires) || r.client.Get(ctx, client.ObjectKeyFromObject(n.job), &batchv1.Job{}) == nil
	})
}

func (r *Runner) observe(ctx context.Context, key string, shared client.UnsafeDisableDeepCopyOption) ([]Observation, error) {
	var list batchv1.JobList
	if err := r.client.List(ctx, &list, client.MatchingFields{keyIndex: key}, shared); err != nil {
		return nil, fmt.Errorf("list Jobs: %w", err)
	}
	seen := make([]Observation, len(list.Items))
	for i := range list.Items {
		j := &list.Items[i]
		var pods corev1.PodList
		if err := r.client.List(ctx, &pods, client.InNamespace(j.Namespace), client.MatchingFields{keyIndex: string(j.UID)},
			shared); err != nil {
			return nil, fmt.Errorf("list pods of Job %s: %w", j.Name, err)
		}
		seen[i] = Observe(j, pods.Items, r.clock.Now())
	}
	return seen, nil
}

// jobKeys returns a Job's owner and, until it has finished, what it competes for.
func jobKeys(obj client.Object) []string {
	j, ok := obj.(*batchv1.Job)
	if !ok {
		return nil
	}
	keys := []string{ownerKey(j.Namespace, j.Annotations[ownerUIDAnnotation])}
	if Finished(j) {
		return keys
	}
	if j.Labels[RoleLabel] == RoleCheck {
		keys = append(keys, checksKey)
	}
	for _, claim := range claimsOf(j) {
		keys = append(keys, claimKey(j.Namespace, claim))
	}
	return keys
}

func podKeys(pod client.Object) []string {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

func ownerKey(namespace, uid string) string  { return "owner/" + namespace + "/" + uid }
func claimKey(namespace, name string) string { return "claim/" + namespace + "/" + name }

func sameJob(a, b *batchv1.Job) bool { return a.Namespace == b.Namespace && a.Name == b.Name }

//go:build e2e

package harness

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// Orders is the name that NewDatabase gives, and Agent that of its members' container.
const (
	Orders = "orders"
	Agent  = "holdfast"
)

// DB is a Database and its namespace.
type DB struct {
	*Namespace
	// Resource is as it was last read.
	Resource *v1alpha1.Database
	name     string
	engine   engine
	timeline *timeline
}

// NewDatabase returns a Database with no optional field.
func NewDatabase(engine string, replicas int32) *v1alpha1.Database {
	return &v1alpha1.Database{
		ObjectMeta: metav1.ObjectMeta{Name: Orders},
		Spec:       v1alpha1.DatabaseSpec{Engine: engine, Version: Versions[engine], Replicas: replicas, Storage: resource.MustParse("1Gi")},
	}
}

// StartDatabase creates a Database, and returns when it is whole.
func (n *Namespace) StartDatabase(d *v1alpha1.Database) *DB {
	n.t.Helper()
	db := n.CreateDatabase(d)
	db.AwaitWhole()
	return db
}

// CreateDatabase creates a Database, and returns at once.
func (n *Namespace) CreateDatabase(d *v1alpha1.Database) *DB {
	n.t.Helper()
	db := n.watch(d)
	n.Create(d)
	return db
}

func (n *Namespace) watch(d *v1alpha1.Database) *DB {
	n.t.Helper()
	db := &DB{Namespace: n, Resource: d, name: d.Name, engine: engines[d.Spec.Engine]}
	require.NotNil(n.t, db.engine, "there is no engine %q", d.Spec.Engine)
	db.timeline = db.startTimeline()
	return db
}

// Member returns a member's name.
func (db *DB) Member(ordinal int) string { return fmt.Sprintf("%s-%d", db.name, ordinal) }

// Members returns those that the spec asks for.
func (db *DB) Members() (members []string) {
	for i := range int(db.Resource.Spec.Replicas) {
		members = append(members, db.Member(i))
	}
	return members
}

// Note adds a line to the timeline.
func (db *DB) Note(format string, args ...any) {
	db.timeline.note("TEST", fmt.Sprintf(format, args...))
}

// Soon is Eventually for what a failover waits on: it looks more often.
func (db *DB) Soon(what string, check func(*assert.CollectT)) {
	db.t.Helper()
	require.EventuallyWithT(db.t, check, waitTimeout, 100*time.Millisecond, "waiting for %s", what)
}

// Get reads an object by name.
func (n *Namespace) Get(t require.TestingT, name string, object client.Object) {
	require.NoError(t, n.Client.Get(n.t.Context(), client.ObjectKey{Name: name}, object))
}

// Pod reads a pod.
func (n *Namespace) Pod(name string) *corev1.Pod {
	pod := &corev1.Pod{}
	n.Get(n.t, name, pod)
	return pod
}

// Secret reads the data of the Database's Secret with that suffix.
func (db *DB) Secret(suffix string) map[string][]byte {
	secret := &corev1.Secret{}
	db.Get(db.t, db.name+"-"+suffix, secret)
	return secret.Data
}

// Annotate sets an annotation of the Database.
func (db *DB) Annotate(key, value string) {
	db.t.Helper()
	db.Note("annotating %s=%s", key, value)
	db.Edit(db.Resource, func() { metav1.SetMetaDataAnnotation(&db.Resource.ObjectMeta, key, value) })
}

// Scale sets the number of members.
func (db *DB) Scale(replicas int32) {
	db.t.Helper()
	db.Note("scaling to %d", replicas)
	db.Edit(db.Resource, func() { db.Resource.Spec.Replicas = replicas })
}

// Promote asks for a switchover, and returns when the member serves.
func (db *DB) Promote(member string) {
	db.t.Helper()
	before := db.Record(db.t)
	db.Annotate(v1alpha1.PromoteAnnotation, member+"@"+db.Resource.ResourceVersion)
	after := db.AwaitFailover(before)
	require.Equal(db.t, member, after.Primary)
}

// AwaitFailover waits until a later epoch than a record's serves.
func (db *DB) AwaitFailover(before Record) (after Record) {
	db.t.Helper()
	db.Soon("a new epoch to serve", func(c *assert.CollectT) {
		after = db.Record(c)
		assert.True(c, after.Epoch > before.Epoch && after.Serving(), "%+v", after)
	})
	return after
}

// AwaitWhole waits until the record, the status, the pods and the servers all say that nothing is amiss.
func (db *DB) AwaitWhole() {
	db.t.Helper()
	db.Eventually("the Database to be whole", func(c *assert.CollectT) {
		db.Get(c, db.name, db.Resource)
		status, members := db.Resource.Status, db.Members()
		require.Equal(c, db.Resource.Generation, status.ObservedGeneration)
		require.Equal(c, v1alpha1.DatabaseHealthy, status.Phase, status.Summary)
		require.Equal(c, db.Resource.Spec.Replicas, status.ReadyReplicas)
		record := db.Record(c)
		record.requireSettled(c, members)
		require.Equal(c, record.Primary, status.Primary)
		db.requirePods(c, record)
		db.engine.requireStreaming(c, db, record)
	})
	db.Note("whole")
}

func (db *DB) requirePods(t require.TestingT, record Record) {
	pods, err := db.MemberPods(db.t.Context())
	require.NoError(t, err)
	want, got := map[string]string{}, map[string]string{}
	for _, member := range record.Members {
		want[member] = v1alpha1.RoleReplica
	}
	want[record.Primary] = v1alpha1.RolePrimary
	for _, pod := range pods {
		require.True(t, IsReady(&pod), "%s is not ready", pod.Name)
		got[pod.Name] = pod.Labels[v1alpha1.RoleLabel]
	}
	require.Equal(t, want, got, "the pods' roles")
}

// IsReady says whether a Service would send clients to a pod.
func IsReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// WipeVolume deletes a member's claim and pod, and returns when it has new ones.
func (db *DB) WipeVolume(member string) {
	db.t.Helper()
	db.Note("wiping the volume of %s", member)
	old, claim := db.Pod(member), &corev1.PersistentVolumeClaim{}
	db.Get(db.t, "data-"+member, claim)
	require.NoError(db.t, db.Client.Delete(db.t.Context(), claim))
	require.NoError(db.t, db.Client.Delete(db.t.Context(), old))
	db.Soon("a new claim and pod", func(c *assert.CollectT) {
		pod, fresh := &corev1.Pod{}, &corev1.PersistentVolumeClaim{}
		db.Get(c, member, pod)
		db.Get(c, claim.Name, fresh)
		assert.True(c, pod.UID != old.UID && fresh.UID != claim.UID)
	})
}

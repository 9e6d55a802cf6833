//go:build e2e && chaos

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestTheLastMemberServesAloneAndIsScaledUpAgain(t *testing.T) {
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			db := harness.Alone(t).StartDatabase(harness.NewDatabase(engine, 3))
			db.AppSQL(createNotes)
			db.AwaitOnAll(selectNotes, "1")
			nodes := strings.Fields(db.Kubectl("get", "nodes", "--output=name"))
			db.Kubectl(append([]string{"cordon"}, nodes...)...)
			uncordon := func() { db.Kubectl(append([]string{"uncordon"}, nodes...)...) }
			t.Cleanup(uncordon)

			db.Kubectl("delete", "pod", db.Member(0), db.Member(1))
			db.Await(db.Resource, "the status to give the way out", func(c *assert.CollectT) {
				require.Equal(c, v1alpha1.DatabaseUnavailable, db.Resource.Status.Phase)
				ready := meta.FindStatusCondition(db.Resource.Status.Conditions, v1alpha1.ReadyCondition)
				assert.Contains(c, ready.Message, "set replicas to 1 and give the annotation "+v1alpha1.AcceptDataLossAnnotation)
			})
			t.Log(db.Resource.Status.Summary)
			db.Annotate(v1alpha1.AcceptDataLossAnnotation, "yes")
			db.Scale(1)
			db.Await(db.Resource, "the survivor to serve alone", func(c *assert.CollectT) {
				require.Equal(c, v1alpha1.DatabaseHealthy, db.Resource.Status.Phase, db.Resource.Status.Summary)
				assert.Equal(c, []string{db.Member(2)}, db.Record(c).Members)
			})
			db.AppSQL("INSERT INTO notes VALUES (2)")

			db.Eventually("the other members' claims to go", func(c *assert.CollectT) {
				assert.Equal(c, "persistentvolumeclaim/data-"+db.Member(2), strings.TrimSpace(db.Kubectl("get", "pvc", "--output=name")))
			})
			leaveOnDeadNode(t, db, db.Member(0))

			uncordon()
			db.Scale(3)
			db.AwaitWhole()
			db.AppSQL("INSERT INTO notes VALUES (3)")
			db.AwaitOnAll(selectNotes, "1\n2\n3")
		})
	}
}

// leaveOnDeadNode gives a former member a claim, and a pod that stays Terminating on a node that has no kubelet.
func leaveOnDeadNode(t *testing.T, db *harness.DB, member string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: db.Name}, Spec: corev1.NodeSpec{Unschedulable: true}}
	db.Create(node)
	t.Cleanup(func() { db.Kubectl("delete", "node", node.Name) })

	set := &appsv1.StatefulSet{}
	db.Get(t, harness.Orders, set)
	pod, claim := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}, &set.Spec.VolumeClaimTemplates[0]
	pod.Name, pod.Spec.NodeName, pod.Spec.TerminationGracePeriodSeconds, claim.Name = member, node.Name, new(int64(5)), "data-"+member
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}})
	db.Create(pod)
	db.Create(claim)
	db.Await(claim, "the claim to be given up", func(c *assert.CollectT) { assert.NotNil(c, claim.DeletionTimestamp) })
	require.NotNil(t, db.Pod(member).DeletionTimestamp)
}

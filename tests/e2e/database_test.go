//go:build e2e

package e2e_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

const (
	createNotes = "CREATE TABLE notes (n int PRIMARY KEY); INSERT INTO notes VALUES (1)"
	selectNotes = "SELECT n FROM notes ORDER BY n"
)

func TestDatabaseServesApplicationsUnderARandomUID(t *testing.T) {
	d := harness.NewDatabase("postgres", 3)
	uid := int64(1000680000)
	d.Spec.Pod.SecurityContext = &corev1.PodSecurityContext{RunAsUser: &uid, FSGroup: &uid}
	d.Spec.Pod.Resources = &corev1.ResourceRequirements{
		// Without a request, the other tests' pods can keep a server from the CPU until it is failed over.
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("768Mi")},
	}
	db := harness.New(t).StartDatabase(d)

	id, err := db.Exec(db.Primary(), "", "id", "-u")
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(uid), id)
	db.AwaitOnAll("SHOW shared_buffers", "192MB")
	checkLoginBySCRAMOverVerifiedTLS(t, db)
	checkReadOnlyServiceReachesReplicas(t, db, "\\connect\nSELECT host(inet_server_addr()), pg_is_in_recovery();\n", "PGHOST=",
		func(replica string) string { return db.Pod(replica).Status.PodIP + "|t" })
	checkCertificateIsReplacedWithoutARestart(t, db)
}

func checkLoginBySCRAMOverVerifiedTLS(t *testing.T, db *harness.DB) {
	// Channel binding exists only in SCRAM over TLS.
	assert.Equal(t, "app|app|off|f", db.AppSQL(
		"SELECT current_user, current_database(), current_setting('is_superuser'), pg_is_in_recovery()", "PGCHANNELBINDING=require"))
	_, err := db.AsApp("SELECT 1", "PGPASSWORD=wrong")
	assert.ErrorContains(t, err, "password authentication failed")
	_, err = db.AsApp("SELECT 1", "PGPASSWORD=wrong", "PGSSLMODE=disable")
	assert.ErrorContains(t, err, "password authentication failed")
}

// checkReadOnlyServiceReachesReplicas takes a script that logs in anew and asks who answers, the start of the
// override that sets the host, and what a replica says.
func checkReadOnlyServiceReachesReplicas(t *testing.T, db *harness.DB, ask, hostOverride string,
	answer func(replica string) string) {
	var replicas []string
	for _, member := range db.Replicas() {
		replicas = append(replicas, answer(member))
	}
	reached := map[string]bool{}
	db.Soon("every replica to be reached", func(c *assert.CollectT) {
		rows, err := db.AsApp(strings.Repeat(ask, 10), hostOverride+db.Resource.Name+"-ro")
		require.NoError(c, err)
		for row := range strings.FieldsSeq(rows) {
			reached[row] = true
		}
		assert.GreaterOrEqual(c, len(reached), len(replicas))
	})
	for server := range reached {
		assert.Contains(t, replicas, server)
	}
}

func checkCertificateIsReplacedWithoutARestart(t *testing.T, db *harness.DB) {
	before, old := db.Record(t).Epoch, db.Secret("tls")[corev1.TLSCertKey]
	db.Note("deleting the certificate")
	db.Kubectl("delete", "secret", db.Resource.Name+"-tls", "--wait=false")
	secret := &corev1.Secret{}
	db.Soon("a new certificate", func(c *assert.CollectT) {
		db.Get(c, db.Resource.Name+"-tls", secret)
		assert.NotEqual(c, old, secret.Data[corev1.TLSCertKey])
	})
	block, _ := pem.Decode(secret.Data[corev1.TLSCertKey])
	require.NotNil(t, block)
	issued, err := x509.ParseCertificate(block.Bytes)
	require.NoError(t, err)

	for _, member := range db.Members() {
		pod := db.Pod(member)
		db.Eventually(member+" to present it", func(c *assert.CollectT) {
			// Any change to a pod makes the kubelet refresh its Secrets now, and not within a minute.
			db.Edit(pod, func() {
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "test.holdfast.dev/touched", pod.ResourceVersion)
			})
			assert.Equal(c, issued.SerialNumber, db.PresentedCertificate(c, member).SerialNumber)
		})
	}
	db.AwaitWhole()
	assert.Equal(t, before, db.Record(t).Epoch, "no server leads an epoch twice, so a restart would raise it")
}

func TestDatabaseScalesAndOutlivesItsResourceUnlessToldOtherwise(t *testing.T) {
	db := harness.New(t).StartDatabase(harness.NewDatabase("postgres", 1))
	db.AppSQL(createNotes)

	db.Scale(3)
	db.AwaitWhole()
	db.Soon("both replicas to count", func(c *assert.CollectT) {
		assert.Equal(c, "quorum,quorum", db.SQLOn(db.Primary(), "SELECT string_agg(sync_state, ',') FROM pg_stat_replication"))
	})
	db.Promote(db.Member(2))
	db.AwaitWhole()
	db.AppSQL("INSERT INTO notes VALUES (2)")

	// The member that must go is the primary.
	db.Scale(2)
	db.AwaitWhole()
	assert.Equal(t, "async", db.SQLOn(db.Primary(), "SELECT sync_state FROM pg_stat_replication"))
	db.AppSQL("INSERT INTO notes VALUES (3)")
	db.Promote(db.Replicas()[0])
	db.AwaitWhole()
	db.AppSQL("INSERT INTO notes VALUES (4)")
	db.AwaitOnAll(selectNotes, "1\n2\n3\n4")

	checkDeletedDatabaseComesBack(t, db, "1\n2\n3\n4")
	checkDeletionPolicyDeleteLeavesNothing(db)
}

func checkDeletedDatabaseComesBack(t *testing.T, db *harness.DB, notes string) {
	app, credentials := db.Secret("app"), db.Secret("credentials")
	db.Note("deleting the resource")
	db.Kubectl("delete", "database", harness.Orders)
	awaitNone(db, "statefulsets,pods,services")

	db.Resource = harness.NewDatabase("postgres", db.Resource.Spec.Replicas)
	db.Create(db.Resource)
	db.AwaitWhole()
	assert.Equal(t, app, db.Secret("app"))
	assert.Equal(t, credentials, db.Secret("credentials"))
	assert.Equal(t, notes, db.AppSQL(selectNotes))
	db.AwaitOnAll(selectNotes, notes)
}

func checkDeletionPolicyDeleteLeavesNothing(db *harness.DB) {
	db.Edit(db.Resource, func() { db.Resource.Spec.DeletionPolicy = v1alpha1.DeletionDelete })
	db.Await(db.Resource, "the finalizer",
		func(c *assert.CollectT) { assert.Contains(c, db.Resource.Finalizers, v1alpha1.Finalizer) })
	db.Note("deleting the resource and its data")
	db.Kubectl("delete", "database", harness.Orders)
	awaitNone(db, "statefulsets,pods,services,persistentvolumeclaims,secrets,configmaps,poddisruptionbudgets,serviceaccounts,roles,rolebindings")
}

func awaitNone(db *harness.DB, kinds string) {
	db.Eventually(kinds+" to go", func(c *assert.CollectT) {
		assert.NotContains(c, db.Kubectl("get", kinds, "--output=name"), harness.Orders)
	})
}

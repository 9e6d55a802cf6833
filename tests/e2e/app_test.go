//go:build e2e

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// The application's versions are those of psql. It logs in anew for each write, and ends if one fails.
const (
	appPrelude = `set -e; trap exit INT TERM; version=$(psql --version | sed 's/[^0-9]*\([0-9]*\).*/\1/'); `
	appServe   = appPrelude + `while :; do psql "$DATABASE_URL" -qc "INSERT INTO visits VALUES ($version, '$PGUSER')"; sleep 0.5; done`
	appMigrate = appPrelude + `psql -qc "CREATE TABLE IF NOT EXISTS migrations (version int); INSERT INTO migrations VALUES ($version)"
		case $version in
		16) psql -qc "CREATE TABLE visits (version int, login text); CREATE TABLE prices AS SELECT 42 AS price" ;;
		17) psql -qc "ALTER TABLE visits ADD COLUMN at timestamptz DEFAULT now()" ;;
		esac`
	appBreak         = `psql -qc "INSERT INTO migrations VALUES (18); DROP TABLE prices"; exit 3`
	selectMigrations = "SELECT string_agg(version::text, ' ') FROM migrations"
)

func TestAnApplicationIsUpgradedThroughAGoodAndAFailingMigration(t *testing.T) {
	n := harness.New(t)
	backup := harness.NewBackup()
	backup.Spec.Connection, backup.Spec.ClusterRef, backup.Spec.Retention = nil, harness.Orders, 1
	backup.Spec.Verify.Mode = v1alpha1.VerifyChecksum
	app := &v1alpha1.AppInstance{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: v1alpha1.AppInstanceSpec{
		Image: "postgres:16", Command: []string{"sh", "-c", appServe}, ClusterRef: harness.Orders,
		Migrate: &v1alpha1.Migrate{Command: []string{"sh", "-c", appMigrate}, BackupRef: v1alpha1.ObjectName(backup.Name)},
		Pod:     v1alpha1.Pod{SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(999))}},
	}}
	n.Create(app)
	n.Create(backup)
	db := n.StartDatabase(harness.NewDatabase("postgres", 1))
	await := func(condition string) {
		n.Await(app, condition, func(c *assert.CollectT) {
			assert.Equal(c, app.Generation, app.Status.ObservedGeneration)
			assert.True(c, meta.IsStatusConditionTrue(app.Status.Conditions, condition), app.Status.Summary)
		})
	}
	writes := func(where string) { db.AwaitOnAll("SELECT count(*) > 0 FROM visits WHERE "+where, "t") }
	await(v1alpha1.ReadyCondition)
	writes("version = 16")

	n.Edit(app, func() { app.Spec.Image = "postgres:17" })
	await(v1alpha1.ReadyCondition)
	writes("version = 17")

	// Another name for the same image stands in for a third version.
	n.Edit(app, func() { app.Spec.Image, app.Spec.Migrate.Command[2] = "library/postgres:17", appBreak })
	await(v1alpha1.StalledCondition)
	failed := app.Status.Migration
	assert.Contains(t, meta.FindStatusCondition(app.Status.Conditions, v1alpha1.StalledCondition).Message,
		"restore backup "+failed.BackupID)
	assertNoWriteFailed(t, n)

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: app.Name}}
	require.NoError(t, n.Client.Delete(t.Context(), deployment))
	n.AwaitRestore(&v1alpha1.DatabaseRestore{ObjectMeta: metav1.ObjectMeta{Name: "undo"}, Spec: v1alpha1.DatabaseRestoreSpec{
		From: v1alpha1.RestoreSource{BackupRef: failed.BackupRef, BackupID: failed.BackupID}, Tables: []string{"public.prices"},
	}})
	assert.Equal(t, "42", db.SQLOn(db.Primary(), "SELECT price FROM prices"))
	n.Await(deployment, "the Deployment to be back",
		func(c *assert.CollectT) { assert.EqualValues(c, 1, deployment.Status.AvailableReplicas) })
	assert.Equal(t, "postgres:17", deployment.Spec.Template.Spec.Containers[0].Image)

	login := db.Secret("app")["username"]
	db.Annotate(v1alpha1.RotateCredentialsAnnotation, "1")
	writes(fmt.Sprintf("version = 17 AND login <> '%s'", login))

	n.Edit(app, func() { app.Spec.Image = "postgres:17" })
	await(v1alpha1.ReadyCondition)
	assertNoWriteFailed(t, n)
	assert.Equal(t, "16 17 18", db.SQLOn(db.Primary(), selectMigrations))
}

func assertNoWriteFailed(t *testing.T, n *harness.Namespace) {
	t.Helper()
	var pods corev1.PodList
	require.NoError(t, n.Client.List(t.Context(), &pods, client.MatchingLabels{v1alpha1.RoleLabel: "app"}))
	require.NotEmpty(t, pods.Items)
	for _, pod := range pods.Items {
		for _, c := range pod.Status.ContainerStatuses {
			assert.Zero(t, c.RestartCount, pod.Name)
		}
	}
}

//go:build e2e && chaos

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// shopApp stands in for the image that the example names. It is ready once it can log in.
const shopApp = `image: postgres:17
          command: [sh, -c, "trap exit INT TERM; sleep infinity & wait"]
          env: [{name: RELEASE, value: first}]
          readinessProbe:
            exec:
              command: [sh, -c, 'PGPASSWORD=$DATABASE_password psql -wc "" -h $DATABASE_host $DATABASE_dbname $DATABASE_username']
            periodSeconds: 2
            timeoutSeconds: 10`

const shopBackupLogin = `apiVersion: v1
kind: Secret
metadata: {name: orders-backup}
stringData: {host: orders, dbname: orders, username: backup, password: mistyped}
`

const shopRestore = `apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata: {name: invoices}
spec:
  from: {backupRef: orders, backupID: %s}
  tables: [public.invoices]
  connection: {engine: postgres, secretName: orders-app}
`

const blogRestore = `apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata: {name: undo}
spec:
  from: {backupRef: blog-db-nightly, backupID: %s}
  ifExists: Replace
  disconnect: true
`

// fluxExample is one half of examples/flux, in a repository from which real Flux delivers it.
// Only commits change what is in the cluster.
type fluxExample struct {
	*harness.GitRepository
	t    *testing.T
	flux *harness.Flux
	// app is the example's namespace, and backup names its DatabaseBackup.
	app    *harness.Namespace
	backup string
}

// newFluxExample leaves out the operator's Namespace and HelmRelease: the cluster has the operator already, and
// there is no helm-controller. The OCIRepository stays, and fetches the chart from the cluster's registry.
func newFluxExample(t *testing.T, namespace, backup string) fluxExample {
	t.Helper()
	repository := harness.ServeGit(t, "examples/flux")
	repository.Replace("holdfast/kustomization.yaml", "  - namespace.yaml\n", "")
	repository.Replace("holdfast/kustomization.yaml", "  - helmrelease.yaml\n", "")
	repository.Replace("holdfast/ocirepository.yaml", "url: oci://ghcr.io/holdfast-db", "insecure: true\n  url: oci://"+harness.Registry(t))
	flux := harness.StartFlux(t, repository, namespace)
	return fluxExample{GitRepository: repository, t: t, flux: flux, app: flux.Delivered, backup: backup}
}

// install gives Flux the Secret that is not in Git, and the first commit.
func (e fluxExample) install(secret string, values map[string]string) {
	e.t.Helper()
	e.flux.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secret}, StringData: values})
	e.Commit("Install")
	e.flux.Bootstrap("./clusters/production")
}

func (e fluxExample) deliver(message, kustomization string) {
	e.t.Helper()
	e.Commit(message)
	e.flux.AwaitDelivered(kustomization)
}

// readyBackup does not wait, as Flux must not call a Kustomization healthy before its DatabaseBackup is.
func (e fluxExample) readyBackup() *v1alpha1.DatabaseBackup {
	e.t.Helper()
	b := &v1alpha1.DatabaseBackup{}
	e.app.Get(e.t, e.backup, b)
	require.Equal(e.t, b.Generation, b.Status.ObservedGeneration)
	require.True(e.t, meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ReadyCondition), b.Status.Summary)
	return b
}

// backUp commits a change of the backup-now annotation, which then stays in Git.
func (e fluxExample) backUp(file, old, replacement string) v1alpha1.Backup {
	e.t.Helper()
	b := e.readyBackup()
	// A DatabaseBackup that was made again acts on the annotation again.
	e.app.Await(b, "any earlier request to be served", func(c *assert.CollectT) {
		assert.Nil(c, b.Status.PendingRun)
		assert.False(c, meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ProgressingCondition))
	})
	e.Replace(file, old, replacement)
	e.Commit("Back up now")
	return e.app.AwaitVerified(b)
}

func (e fluxExample) firstBackup(file string) v1alpha1.Backup {
	e.t.Helper()
	name := "  name: " + e.backup + "\n"
	return e.backUp(file, name, name+"  annotations: {"+v1alpha1.BackupNowAnnotation+": first}\n")
}

// requireRestore does not wait either.
func (e fluxExample) requireRestore(name, reason string) {
	e.t.Helper()
	r := &v1alpha1.DatabaseRestore{}
	e.app.Get(e.t, name, r)
	ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ReadyCondition)
	require.NotNil(e.t, ready)
	require.Equal(e.t, metav1.ConditionTrue, ready.Status, ready.Message)
	assert.Equal(e.t, reason, ready.Reason, ready.Message)
}

// pruneAndRevert has Flux delete all of the example's workloads, and then make them again.
func (e fluxExample) pruneAndRevert(file, kustomization string) {
	e.t.Helper()
	e.Remove(file)
	e.deliver("Delete "+file+" by mistake", harness.FluxSystem)
	e.app.Eventually("Flux to prune", func(c *assert.CollectT) {
		assert.Empty(c, e.app.Kubectl("get", "db,dbbackup,dbrestore,statefulsets,deployments,cronjobs,pods", "--output=name"))
	})
	e.Git("revert", "--no-commit", "HEAD")
	e.deliver("Revert that", kustomization)
}

func (e fluxExample) awaitListed(backup v1alpha1.Backup) {
	e.t.Helper()
	b := e.readyBackup()
	e.app.Await(b, "backup "+backup.ID+" to be listed", func(c *assert.CollectT) {
		var ids []string
		for _, listed := range b.Status.Backups {
			ids = append(ids, listed.ID)
		}
		assert.Contains(c, ids, backup.ID)
	})
}

func TestFluxDeliversTheShopThroughAWrongPasswordAPruneAndARestore(t *testing.T) {
	const contents = "SELECT count(*), md5(string_agg(i::text, ',' ORDER BY id)) FROM invoices i"
	e := newFluxExample(t, "shop", "orders")
	sql := func(script string) string {
		return strings.TrimSpace(e.app.Kubectl("exec", "orders-0", "--", "sh", "-c",
			`PGPASSWORD=$POSTGRES_PASSWORD psql -XqAt -h 127.0.0.1 -c "$0" orders orders`, script))
	}
	e.Remove("clusters/production/blog.yaml")
	e.Replace("shop/app/app.yaml", "image: registry.example.com/shop:1.0.0", shopApp)
	e.Replace("shop/app/app.yaml", "runAsNonRoot: true", "runAsNonRoot: true\n        runAsUser: 999")
	e.install("shop-passwords", map[string]string{"ORDERS_PASSWORD": "not-a-real-password"})
	e.flux.AwaitDelivered("shop-app")
	e.readyBackup()

	sql(`CREATE TABLE invoices (id int PRIMARY KEY, total text);
		INSERT INTO invoices SELECT i, md5(i::text) FROM generate_series(1, 1000) i;
		CREATE ROLE backup LOGIN PASSWORD 'correct' IN ROLE pg_read_all_data`)
	rows := sql(contents)
	require.Regexp(t, `^1000\|`, rows)
	checkAWrongPasswordHoldsBackTheApplication(e)
	taken := e.firstBackup("shop/backups/backup.yaml")

	e.pruneAndRevert("clusters/production/shop.yaml", "shop-app")
	assert.Equal(t, rows, sql(contents))
	e.awaitListed(taken)

	sql("DROP TABLE invoices")
	e.AddResource("shop/backups/restore.yaml", fmt.Sprintf(shopRestore, taken.ID))
	e.deliver("Restore the invoices from before the prune", "shop-backups")
	e.requireRestore("invoices", "Restored")
	assert.Equal(t, rows, sql(contents))
}

func checkAWrongPasswordHoldsBackTheApplication(e fluxExample) {
	release := func() string {
		return e.app.Kubectl("get", "deployment/shop", "--output=jsonpath={..env[0].value}")
	}
	e.AddResource("shop/backups/login.yaml", shopBackupLogin)
	e.Replace("shop/backups/backup.yaml", "secretName: orders-app", "secretName: orders-backup")
	e.Replace("shop/app/app.yaml", "value: first", "value: second")
	e.Commit("Give the backups a login of their own, and release the application")

	assert.Contains(e.t, e.flux.AwaitNotReady("shop-backups", fluxmeta.HealthCheckFailedReason), "DatabaseBackup/shop/orders")
	e.flux.AwaitNotReady("shop-app", fluxmeta.DependencyNotReadyReason)
	e.app.AwaitShown(&v1alpha1.DatabaseBackup{ObjectMeta: metav1.ObjectMeta{Name: e.backup}}, "password authentication failed")
	assert.Equal(e.t, "first", release())

	e.Replace("shop/backups/login.yaml", "mistyped", "correct")
	e.deliver("Correct the password", "shop-app")
	e.readyBackup()
	assert.Equal(e.t, "second", release())
}

func TestFluxRebuildsTheBlogWithAFinishedRestoreStillInGit(t *testing.T) {
	const file, selectPosts = "blog/database.yaml", "SELECT group_concat(id ORDER BY id) FROM posts"
	store := harness.Alone(t)
	store.StartS3()
	keys := &corev1.Secret{}
	store.Get(t, harness.S3, keys)

	e := newFluxExample(t, "blog", "blog-db-nightly")
	e.Remove("clusters/production/shop.yaml")
	e.Replace(file, "https://s3.example.com", fmt.Sprintf("http://%s.%s:8333", harness.S3, store.Name))
	e.install("blog-bucket", map[string]string{
		"BUCKET_KEY_ID": string(keys.Data["AWS_ACCESS_KEY_ID"]), "BUCKET_KEY": string(keys.Data["AWS_SECRET_ACCESS_KEY"]),
	})
	e.flux.AwaitDelivered("blog")
	db := e.flux.Database("blog-db")
	db.AppSQL("CREATE TABLE posts (id int PRIMARY KEY); INSERT INTO posts VALUES (1), (2)")
	e.Replace(file, "ifNoBackup: Empty", "ifNoBackup: Fail")
	first := e.firstBackup(file)

	db.AppSQL("DELETE FROM posts WHERE id = 2")
	e.AddResource("blog/restore.yaml", fmt.Sprintf(blogRestore, first.ID))
	e.deliver("Undo the deletion", "blog")
	e.requireRestore("undo", "Restored")
	require.Equal(t, "1,2", db.AppSQL(selectPosts))

	db.AppSQL("INSERT INTO posts VALUES (3)")
	second := e.backUp(file, ": first}", ": second}")

	db.AppSQL("INSERT INTO posts VALUES (4)")
	e.pruneAndRevert("clusters/production/blog.yaml", "blog")
	e.requireRestore("undo", "AlreadyRestored")
	assert.Equal(t, "1,2,3,4", db.AppSQL(selectPosts), "the volumes outlive a prune, so even what no backup has is there")
	e.awaitListed(first)
	e.awaitListed(second)

	db.AppSQL("INSERT INTO posts VALUES (5)")
	e.backUp(file, ": second}", ": third}")
	e.app.Delete()
	e.deliver("Rebuild", "blog")
	e.requireRestore("undo", "AlreadyRestored")
	assert.Equal(t, "1,2,3,4,5", db.AppSQL(selectPosts))
	e.awaitListed(first)
}

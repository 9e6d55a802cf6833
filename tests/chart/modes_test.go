package chart_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

type access = authorizationv1.ResourceAttributes

// backUpAndDelete takes a DatabaseBackup through every right that its controller has.
func (c *cluster) backUpAndDelete(namespace string) {
	c.t.Helper()
	b := newBackup(namespace)
	b.Spec.DeletionPolicy = v1alpha1.DeletionDelete
	c.serve(b)
	require.NoError(c.t, c.Delete(c.t.Context(), b))
	c.eventually(func(t *assert.CollectT) { assert.True(t, apierrors.IsNotFound(c.read(namespace, b.Name, b))) })
	var claim corev1.PersistentVolumeClaim
	require.NoError(c.t, c.read(namespace, "orders-backups", &claim))
	assert.NotNil(c.t, claim.DeletionTimestamp)
}

func (c *cluster) backUpAndRestore(namespace string) {
	c.t.Helper()
	b := newBackup(namespace)
	b.Spec.Destination.URL = "s3://backups"
	c.serve(b)
	c.create(newRestore(namespace))
	c.awaitJob(namespace, "plan")

	weekly := &v1alpha1.DatabaseCopy{Spec: v1alpha1.DatabaseCopySpec{From: newRestore(namespace).Spec.From, Connection: b.Spec.Connection}}
	weekly.Namespace, weekly.Name, weekly.Annotations = namespace, "weekly", map[string]string{v1alpha1.CopyNowAnnotation: "1"}
	c.create(weekly)
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.read(namespace, weekly.Name, weekly))
		assert.NotEmpty(t, weekly.Status.Jobs, weekly.Status.Summary)
	})
}

// runDatabase waits until a Database has all its children.
func (c *cluster) runDatabase(namespace string) {
	c.t.Helper()
	db := &v1alpha1.Database{Spec: v1alpha1.DatabaseSpec{Engine: "postgres", Version: "17", Replicas: 1,
		Storage: resource.MustParse("1Gi")}}
	db.Namespace, db.Name = namespace, "shop"
	c.create(db)
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.read(namespace, db.Name, db))
		assert.NotNil(t, db.Status.Binding, db.Status.Summary)
	})
}

func TestDatabasesAloneNeedNothingOfOtherKinds(t *testing.T) {
	c := newCluster(t)
	home := c.namespace()
	c.install(home, loadChart(t), "kinds: {appInstance: false, databaseBackup: false, databaseRestore: false}")
	c.operator(home).start()
	c.runDatabase(c.namespace())
}

func TestApplicationsAloneNeedNothingOfOtherKinds(t *testing.T) {
	c := newCluster(t)
	home := c.namespace()
	c.install(home, loadChart(t), "kinds: {database: false, databaseBackup: false, databaseRestore: false}")
	c.operator(home).start()
	app := &v1alpha1.AppInstance{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace(), Name: "shop"},
		Spec: v1alpha1.AppInstanceSpec{Image: "shop:1", Port: 80}}
	c.create(app)
	c.eventually(func(collect *assert.CollectT) {
		assert.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(app), app))
		assert.Contains(collect, app.Status.Summary, "RollingOut")
	})
}

func TestTheOperatorServesAllNamespacesWithoutListingSecrets(t *testing.T) {
	c := newCluster(t)
	home := c.namespace()
	c.install(home, loadChart(t), "")
	o := c.operator(home).start()

	c.backUpAndRestore(c.namespace())
	c.runDatabase(c.namespace())
	c.backUpAndDelete(c.namespace())
	o.passesSelfTest()
	for _, verb := range []string{"list", "watch"} {
		assert.False(t, c.may(home, access{Namespace: home, Verb: verb, Resource: "secrets"}), verb)
	}
}

func TestOperatorsOfNamedNamespacesKeepToTheirOwn(t *testing.T) {
	c := newCluster(t)
	red, redToo, blue, unwatched := c.namespace(), c.namespace(), c.namespace(), c.namespace()
	redHome := c.namespace()
	c.install(redHome, loadChart(t), fmt.Sprintf("watchNamespaces: [%s, %s]", red, redToo))
	c.install(blue, loadChart(t), fmt.Sprintf("{watchNamespaces: [%s], crds: {install: false}, rbac: {readClasses: true}}", blue))
	ignored := newBackup(unwatched)
	c.create(ignored)
	o := c.operator(redHome).start()
	c.operator(blue).start()

	c.backUpAndRestore(red)
	c.backUpAndDelete(redToo)
	c.runDatabase(red)
	c.create(&v1alpha1.BackupClass{ObjectMeta: metav1.ObjectMeta{Name: "standard"}, Spec: v1alpha1.BackupSettings{TimeZone: "Asia/Tokyo"}})
	served, refused := newBackup(blue), newBackup(redToo)
	served.Spec.ClassName, refused.Spec.ClassName = "standard", "standard"
	c.serve(served)
	assert.Equal(t, "Asia/Tokyo", served.Status.Settings.TimeZone)
	c.create(refused)
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.read(redToo, refused.Name, refused))
		assert.Contains(t, refused.Status.Summary, "rbac.readClasses")
	})
	o.passesSelfTest()

	require.NoError(t, c.read(unwatched, ignored.Name, ignored))
	assert.Empty(t, ignored.Status.Conditions)
	assert.False(t, c.may(redHome, access{Namespace: blue, Verb: "create", Group: "batch", Resource: "jobs"}))
	var bindings rbacv1.ClusterRoleBindingList
	require.NoError(t, c.List(t.Context(), &bindings, client.MatchingLabels{"app.kubernetes.io/name": "holdfast"}))
	require.Len(t, bindings.Items, 1)
	assert.Equal(t, "holdfast-"+blue+"-classes", bindings.Items[0].Name)
	assert.False(t, c.may(blue, access{Verb: "patch", Group: "holdfast.dev", Resource: "backupclasses"}))

	o.args = append(o.args, "--namespaces="+red+","+unwatched)
	output, err := o.selfTest()
	assert.Error(t, err)
	assert.Contains(t, output, "watched namespace "+unwatched+" or its Role is missing")
}

func TestBackupsAloneNeedNothingOfOtherKinds(t *testing.T) {
	c := newCluster(t)
	home := c.namespace()
	c.install(home, loadChart(t), "kinds: {appInstance: false, database: false, databaseRestore: false}")
	o := c.operator(home).start()

	c.backUpAndDelete(c.namespace())
	o.passesSelfTest()
	assert.Len(t, c.crds(), 2, "DatabaseBackup and its class")
	for _, verb := range []string{"get", "list", "watch", "create"} {
		assert.False(t, c.may(home, access{Namespace: home, Verb: verb, Resource: "secrets"}), verb)
	}
	assert.True(t, c.may(home, access{Verb: "list", Group: "holdfast.dev", Resource: "databasebackups"}))
	assert.False(t, c.may(home, access{Verb: "list", Group: "holdfast.dev", Resource: "databaserestores"}))

	o.args = append(o.args, "--kinds=DatabaseRestore")
	output, err := o.selfTest()
	assert.Error(t, err)
	assert.Contains(t, output, "the CRD of DatabaseRestore, or the right to list it, is missing")
}

func TestRestoresAloneNeedNothingOfOtherKinds(t *testing.T) {
	c := newCluster(t)
	home, app := c.namespace(), c.namespace()
	c.install(home, loadChart(t), "kinds: {appInstance: false, database: false, databaseBackup: false}")
	c.operator(home).start()

	borrowing, own := newRestore(app), newRestore(app)
	own.Name, own.Spec.Connection = "own", newBackup(app).Spec.Connection
	own.Spec.From.BackupRef, own.Spec.From.Name, own.Spec.From.Destination = "", "orders", &v1alpha1.Destination{URL: "s3://backups"}
	c.create(borrowing)
	c.create(own)
	c.awaitJob(app, "plan")
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.read(app, borrowing.Name, borrowing))
		assert.Contains(t, fmt.Sprint(borrowing.Status.Conditions), "DatabaseBackup switched off")
	})
	assert.NotContains(t, c.crds(), backupsCRD)
	assert.False(t, c.may(home, access{Verb: "create", Group: "batch", Resource: "cronjobs"}))
	assert.False(t, c.may(home, access{Verb: "delete", Resource: "persistentvolumeclaims"}))
}

func TestJobsGetTheChartsSettingsUnlessTheResourceHasItsOwn(t *testing.T) {
	c := newCluster(t)
	home, app := c.namespace(), c.namespace()
	const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	c.install(home, loadChart(t), `
image: {repository: "mirror.test:5000/holdfast", tag: "1", digest: "`+digest+`"}
postgres: {repository: "mirror.test:5000/postgres"}
openShift: true
proxy: {httpProxy: "http://plain.test", httpsProxy: "http://proxy.test", noProxy: ".svc,.local"}
jobs: {pod: {nodeSelector: {pool: jobs}, priorityClassName: low, imagePullSecrets: [{name: mirror}]}}`)
	b := newBackup(app)
	b.Spec.Pod = v1alpha1.Pod{NodeSelector: map[string]string{"disk": "fast"},
		Env: []corev1.EnvVar{{Name: "http_proxy", Value: "http://own.test"}}}
	c.create(b)
	known := client.RawPatch("application/merge-patch+json",
		[]byte(`{"status": {"server": {"flavor": "postgres", "version": "17.1", "major": "17"}}}`))
	require.NoError(t, c.Status().Patch(t.Context(), b, known))
	c.operator(home).start()

	var list batchv1.CronJobList
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.List(c.t.Context(), &list, client.InNamespace(app)))
		assert.Len(t, list.Items, 1)
	})
	pod := list.Items[0].Spec.JobTemplate.Spec.Template.Spec
	assert.Equal(t, map[string]string{"disk": "fast"}, pod.NodeSelector)
	assert.Equal(t, "low", pod.PriorityClassName)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "mirror"}}, pod.ImagePullSecrets)
	assert.Nil(t, pod.SecurityContext.RunAsUser)
	assert.Nil(t, pod.SecurityContext.FSGroup)

	require.Len(t, pod.InitContainers, 2)
	install, scratch, main := pod.InitContainers[0], pod.InitContainers[1], pod.Containers[0]
	assert.Equal(t, "mirror.test:5000/holdfast:1@"+digest, install.Image)
	assert.Equal(t, "mirror.test:5000/postgres:17", main.Image)
	assert.Subset(t, main.Env, []corev1.EnvVar{
		{Name: "HTTPS_PROXY", Value: "http://proxy.test"}, {Name: "NO_PROXY", Value: ".svc,.local"},
		{Name: "http_proxy", Value: "http://own.test"},
	})
	assert.NotContains(t, fmt.Sprint(main.Env), "plain.test")
	assert.NotContains(t, fmt.Sprint(scratch.Env), ".test")

	pod.PriorityClassName = ""
	assert.NoError(t, c.Create(t.Context(),
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: app, Name: "run"}, Spec: pod}, client.DryRunAll))
}

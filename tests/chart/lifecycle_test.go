package chart_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/registry"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// repository is the chart's place in a real registry on loopback.
type repository struct {
	t      *testing.T
	client *registry.Client
	name   string
}

func newRepository(t *testing.T) repository {
	t.Helper()
	dir, address := t.TempDir(), freeAddress(t)
	config := filepath.Join(dir, "config.yml")
	text := fmt.Sprintf("version: 0.1\nlog: {level: warn, accesslog: {disabled: true}}\nstorage: {filesystem: "+
		"{rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, address)
	require.NoError(t, os.WriteFile(config, []byte(text), 0o600))
	background(t, filepath.Join(testenv.Bin(t, "registry"), "docker-registry"), "serve", config)
	kubeenv.Eventually(t, func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && connection.Close() == nil
	})

	t.Setenv("DOCKER_CONFIG", dir)
	client, err := registry.NewClient(registry.ClientOptPlainHTTP(),
		registry.ClientOptCredentialsFile(filepath.Join(dir, "logins.json")))
	require.NoError(t, err)
	return repository{t: t, client: client, name: address + "/charts/holdfast"}
}

// publish packages and pushes a chart, and returns what the registry then serves.
func (r repository) publish(c *chart.Chart) *chart.Chart {
	r.t.Helper()
	path, err := chartutil.Save(c, r.t.TempDir())
	require.NoError(r.t, err)
	archive, err := os.ReadFile(path)
	require.NoError(r.t, err)
	reference := r.name + ":" + c.Metadata.Version
	_, err = r.client.Push(archive, reference)
	require.NoError(r.t, err)
	pulled, err := r.client.Pull(reference)
	require.NoError(r.t, err)
	served, err := loader.LoadArchive(bytes.NewReader(pulled.Chart.Data))
	require.NoError(r.t, err)
	return served
}

// olderChart has another image, and another short name in a CRD.
func olderChart(t *testing.T) *chart.Chart {
	older := loadChart(t)
	older.Metadata.Version, older.Metadata.AppVersion = "0.0.1", "0.0.1"
	for _, file := range older.Templates {
		file.Data = bytes.Replace(file.Data, []byte("- dbbackup\n"), []byte("- older\n"), 1)
	}
	return older
}

func TestUpgradesReachTheCRDsAndAnUninstallLeavesTheBackups(t *testing.T) {
	c, charts := newCluster(t), newRepository(t)
	home, app := c.namespace(), c.namespace()
	older, current := charts.publish(olderChart(t)), charts.publish(loadChart(t))
	isAt := func(version *chart.Chart, shortName string) {
		t.Helper()
		var deployment appsv1.Deployment
		require.NoError(t, c.read(home, releaseName, &deployment))
		assert.Equal(t, "ghcr.io/holdfast-db/holdfast:"+version.AppVersion(), deployment.Spec.Template.Spec.Containers[0].Image)
		assert.Equal(t, []string{shortName}, c.crds()[backupsCRD].ShortNames)
	}

	c.install(home, older, "")
	isAt(older, "older")
	c.operator(home).startUntilUninstalled()
	b := newBackup(app)
	c.serve(b)

	upgrade := func(values string) {
		t.Helper()
		upgrade := action.NewUpgrade(c.helm3(home))
		upgrade.ResetValues = true
		_, err := upgrade.RunWithContext(t.Context(), releaseName, current, parseValues(t, values))
		require.NoError(t, err)
		isAt(current, "dbbackup")
	}
	upgrade("")
	require.NoError(t, action.NewRollback(c.helm3(home)).Run(releaseName))
	isAt(older, "older")

	upgrade("kinds: {databaseRestore: false}")
	assert.Contains(t, c.crds(), restoresCRD, "switching a kind off must not delete its resources")
	upgrade("")

	_, err := action.NewUninstall(c.helm3(home)).Run(releaseName)
	require.NoError(t, err)
	assert.True(t, apierrors.IsNotFound(c.read(home, releaseName, &appsv1.Deployment{})))
	assert.Len(t, c.crds(), 6)
	require.NoError(t, c.read(app, b.Name, b))
	assert.Nil(t, b.DeletionTimestamp)
	var cronJobs batchv1.CronJobList
	require.NoError(t, c.List(t.Context(), &cronJobs, client.InNamespace(app)))
	assert.Len(t, cronJobs.Items, 1)

	c.install(home, current, "")
	isAt(current, "dbbackup")

	c.deleteCRDs()
	var claim corev1.PersistentVolumeClaim
	require.NoError(t, c.read(app, "orders-backups", &claim))
	assert.Nil(t, claim.DeletionTimestamp)
	assert.Empty(t, claim.OwnerReferences, "a garbage collector would take the claim with its owner")
}

func TestHelm4InstallsFromARegistry(t *testing.T) {
	c, charts := newCluster(t), newRepository(t)
	home := c.namespace()
	version := charts.publish(loadChart(t)).Metadata.Version
	helm := func(args ...string) string {
		return runTool(t, "helm", "helm", append(args, "--kubeconfig", c.kubeconfig, "--namespace", home)...)
	}

	notes := helm("install", releaseName, "oci://"+charts.name, "--version", version, "--plain-http",
		"--values", filepath.Join(chartDir(t), "ci", "hardened-values.yaml"))
	assert.Contains(t, notes, "serves DatabaseBackup in all namespaces")
	assert.NoError(t, c.read(home, releaseName, &appsv1.Deployment{}))

	helm("uninstall", releaseName)
	assert.True(t, apierrors.IsNotFound(c.read(home, releaseName, &appsv1.Deployment{})))
	assert.Contains(t, c.crds(), backupsCRD)
}

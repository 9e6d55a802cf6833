package main

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

func parse(line string) (options, error) {
	return parseOptions(flag.NewFlagSet("", flag.ContinueOnError), strings.Fields(line))
}

func TestAMirrorMayHaveAPort(t *testing.T) {
	o, err := parse("--image=h:1 --postgres-repository=mirror:5000/postgres --mariadb-repository=mirror:5000/maria --scratch-limit=1Gi")
	require.NoError(t, err)
	assert.Equal(t, "mirror:5000/postgres:16", o.pods.StockImage(&v1alpha1.Server{Flavor: "postgres", Major: "16"}))
	assert.Equal(t, "mirror:5000/maria:10.11", o.pods.StockImage(&v1alpha1.Server{Flavor: "mariadb", Major: "10.11"}))
	assert.Equal(t, "docker.io/library/mysql:8.4", o.pods.StockImage(&v1alpha1.Server{Flavor: "mysql", Major: "8.4"}))
	assert.EqualValues(t, 1<<30, o.scratchLimit)
}

func TestABadFlagIsNamed(t *testing.T) {
	for _, bad := range []string{
		"--image=", "--image-pull-policy=Often", "--postgres-repository=postgres:16", "--pod-user=-1", "--scratch-limit=0",
		"--max-checks=0", "--lease-duration=4s",
		"--mysql-repository=", "--kinds=", "--kinds=Backup", "--namespaces=a,,b", "--lease-name=",
		`--pod-defaults={"nodeSelecter":{}}`, `--pod-defaults={"image":"a"}`, `--pod-defaults={"env":[{"name":"HOLDFAST_JOB"}]}`,
	} {
		_, err := parse("--image=h:1 " + bad)
		name, _, _ := strings.Cut(bad, "=")
		assert.ErrorContains(t, err, name+" ")
	}
}

func TestJobsGetTheOperatorsProxyUnlessAFlagNamesAnother(t *testing.T) {
	t.Setenv("HTTP_PROXY", "")
	t.Setenv("HTTPS_PROXY", "http://own.test")
	t.Setenv("NO_PROXY", ".own")
	o, err := parse("--image=h:1 --no-proxy=.svc")
	require.NoError(t, err)
	assert.Equal(t, []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: "http://own.test"}, {Name: "NO_PROXY", Value: ".svc"}}, o.pods.Proxy)
}

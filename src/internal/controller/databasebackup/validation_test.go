package databasebackup

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheAPIServerNamesTheCauseOfABadSpec(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply()
	s.AssertValidation(map[string]string{
		`schedule: "@daily"`:                                   "",
		`schedule: "*/5 1-3 * jan 7"`:                          "",
		`schedule: "0 0 2 * * *"`:                              "five fields",
		`schedule: "@every 1h"`:                                "five fields",
		`schedule: "CRON_TZ=UTC 0 2 * * *"`:                    "spec.timeZone",
		`schedule: "TZ=0"`:                                     "spec.timeZone",
		`retention: 0`:                                         "greater than or equal to 1",
		`timeout: 1h30m`:                                       "",
		`timeout: 0s`:                                          "positive duration",
		`maxAge: 2d`:                                           "positive duration",
		`keep: {within: 99999999999h}`:                         "positive duration",
		`connection: null`:                                     "exactly one of clusterRef and connection",
		`clusterRef: db`:                                       "exactly one of clusterRef and connection",
		`clusterRef: db, connection: null`:                     "",
		`clusterRef: db.shop, connection: null`:                "name of a Database",
		`connection: {engine: oracle}`:                         `"postgres"`,
		`connection: {secretName: null}`:                       "give secretName, host or both",
		`connection: {secretName: Not_A_Name}`:                 "should match",
		`connection: {host: "postgres://u:p@db"}`:              "uri key",
		`connection: {keys: {password: ../token}}`:             "should match",
		`connection: {tls: {mode: always}}`:                    "verify-full",
		`connection: {tls: {ca: {key: ca.crt}}}`:               "exactly one of secretName and configMapName",
		`databases: [a, a]`:                                    "Duplicate",
		`destination: {url: "s3://bucket"}`:                    "",
		`destination: {url: "gs://bucket/prefix/"}`:            "",
		`destination: {url: "azblob://container"}`:             "",
		`destination: {url: "ftp://host"}`:                     "must be s3://bucket",
		`destination: {url: "gs://b", region: eu}`:             "s3:// only",
		`deletionPolicy: Orphan`:                               "Retain",
		`destination: {url: "s3://key:secret@bucket"}`:         "no credentials",
		`destination: {url: "s3://b", endpoint: "minio:9000"}`: "http://",
		`destination: {url: "s3://b", volume: {}}`:             "not both",
		`destination: {region: eu}`:                            "need url",
		`destination: {volume: {claimName: a, size: 1Gi}}`:     "existing claimName",
		`destination: {volume: {size: 1073741824}}`:            "",
		`destination: {volume: {size: -1Gi}}`:                  "more than zero",
		`encryption: {recipients: [AGE-SECRET-KEY-1]}`:         "public key",
		`encryption: {recipients: []}`:                         "at least 1",
		`verify: {scratchSize: "0"}`:                           "more than zero",
		`verify: {mode: Checksum, scratchSize: 1Gi}`:           "no scratch volume",
		`verify: {identitySecretName: key}`:                    "needs pointInTime",
		`method: Physical`:                                     "needs pointInTime",
		`method: Physical, pointInTime: {window: 168h}`:        "",
		`pointInTime: {}`:                                      "Required",
		`pointInTime: {window: 7d}`:                            "positive duration",
		`pointInTime: {window: 1h, maxLag: 2h}`:                "from 1s to 1h",
		`pod: {env: [{name: HOLDFAST_JOB, value: x}]}`:         "set by the operator",
		`pod: {sidecars: [{name: scratch, image: "proxy:1"}]}`: "are taken",
	})
}

func TestANewResourceIsNotTakenForHealthy(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	b := minimalBackup(s.Key)
	require.NoError(t, s.Create(t.Context(), b))
	assert.EqualValues(t, -1, b.Status.ObservedGeneration)
	assert.EqualValues(t, 7, b.Spec.Retention)
}

func TestExamplesAreAccepted(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	files, err := filepath.Glob(filepath.Join(testenv.Root(t), "examples", "database*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	docs := filepath.Join(testenv.Root(t), "docs", "reference")
	for _, file := range append(files, filepath.Join(docs, "databasebackup.md"), filepath.Join(docs, "databaserestore.md")) {
		manifest, err := os.ReadFile(file)
		require.NoError(t, err)
		if block := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manifest); block != nil {
			manifest = block[1]
		}
		for _, obj := range kubeenv.DecodeAll(t, manifest) {
			obj.SetNamespace(s.Key.Namespace)
			assert.NoError(t, s.Create(t.Context(), obj, client.DryRunAll), file)
		}
	}
}

// Databases need to get Secrets by name. tests/chart shows that without that kind there is no right to any.
func TestTheChartsOperatorIsRestrictedAndCannotListSecrets(t *testing.T) {
	t.Parallel()
	c := controllertest.Shared(t)
	var deployment appsv1.Deployment
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "holdfast-system", Name: "holdfast"}, &deployment))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "holdfast-system", Name: "operator"},
		Spec: deployment.Spec.Template.Spec}
	require.NoError(t, c.Create(t.Context(), pod, client.DryRunAll))

	for _, verb := range []string{"list", "watch"} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               kubeenv.OperatorUser,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "holdfast-system", Resource: "secrets", Verb: verb},
		}}
		require.NoError(t, c.Create(t.Context(), review))
		assert.False(t, review.Status.Allowed, verb)
	}
}

func TestTheChartKeepsItsCRDsOnUninstall(t *testing.T) {
	t.Parallel()
	var kept []string
	for _, obj := range kubeenv.RenderChart(t) {
		if obj.GetAnnotations()["helm.sh/resource-policy"] == "keep" {
			kept = append(kept, obj.GetName())
		}
	}
	assert.Subset(t, kept, []string{"databasebackups.holdfast.dev", "databaserestores.holdfast.dev"})
}

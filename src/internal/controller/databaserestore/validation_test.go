package databaserestore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheAPIServerNamesTheCauseOfABadSpec(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	for spec, cause := range map[string]string{
		`from: {}`: "exactly one of backupRef and destination",
		`from: {backupRef: a, destination: {}, name: a}`:                    "exactly one of backupRef and destination",
		`from: {destination: {}}, ` + target:                                "destination needs name",
		`from: {destination: {}, name: a}`:                                  "connection must name the target",
		`from: {destination: {}, name: ../a}, ` + target:                    "should match",
		`from: {backupRef: a, namespace: other}`:                            "need destination",
		`from: {backupRef: a, backupID: ../b}`:                              "should match",
		`from: {backupRef: a, backupID: b, before: "2026-03-01T00:00:00Z"}`: "not both",
		`from: {backupRef: a, before: yesterday}`:                           "date-time",
		`from: {backupRef: a, before: "2026-03-01t00:00:00z"}`:              "should match",
		`from: {backupRef: a, before: "0001-01-01T00:00:00Z"}`:              "this century",
		`from: {backupRef: a, at: latest, backupID: b}`:                     "at excludes",
		`from: {backupRef: a, at: "2026-03-01 14:02"}`:                      "should match",
		`from: {backupRef: a, at: "2026-02-30T14:02:59Z"}`:                  "must be latest, or a time",
		fromBucket + `, clusterRef: db`:                                     "clusterRef or connection, not both",
		fromBackupRef + `, clusterRef: db, ownership: Target`:               "<name>-app",
		fromBackupRef + `, tables: []`:                                      "at least 1",
		fromBackupRef + `, tables: [t], databases: [{name: a}, {name: b}]`:  "one database",
		fromBackupRef + `, ifExists: Drop`:                                  "Replace",
		fromBackupRef + `, disconnect: true`:                                "needs ifExists: Replace",
	} {
		assert.ErrorContains(t, s.create(spec, client.DryRunAll), cause, spec)
	}
}

func TestOnlyPodDisconnectAndOnErrorCanChange(t *testing.T) {
	t.Parallel()
	newFixture(t).apply(fromBucket + ", ifExists: Replace, tables: [a]").AssertValidation(map[string]string{
		`pod: {image: "postgres:17"}`:              "",
		`disconnect: true`:                         "",
		`onError: Continue`:                        "",
		`from: {backupID: b1}`:                     "from cannot change",
		`from: {namespace: other}`:                 "from cannot change",
		`from: {destination: {url: "s3://other"}}`: "from cannot change",
		`connection: {host: other}`:                "connection cannot change",
		`databases: [{name: a}]`:                   "databases cannot change",
		`clusterRef: db, connection: null`:         "clusterRef cannot change",
		`tables: null`:                             "tables cannot change",
		`tables: [b]`:                              "tables cannot change",
		`ifExists: Fail`:                           "ifExists cannot change",
		`ownership: Target`:                        "ownership cannot change",
	})
}

// These keys are on people's databases. If one changes, their finished restores run again. The specs
// pass through the API server, so that a default in the schema is caught too.
func TestAManifestHasTheSameKeyInEveryRelease(t *testing.T) {
	t.Parallel()
	for spec, want := range map[string]string{
		fromBackupRef: "shop/orders@d36e9c9950",
		fromBackupRef + `, pod: {image: "a:1"}, disconnect: false`:                     "shop/orders@d36e9c9950",
		fromBackupRef + `, ifExists: Replace`:                                          "shop/orders@907c960695",
		fromBackupRef + `, ifExists: Replace, onError: Continue`:                       "shop/orders@907c960695",
		fromBackupRef + `, ifExists: Replace, disconnect: true`:                        "shop/orders@907c960695",
		`from: {destination: {volume: {size: 1Gi}}, name: a, backupID: b1}, ` + target: "shop/orders@3a89c9ceca",
		`from: {name: a, namespace: b, before: "2026-03-01T03:00:00+01:00", identitySecretName: k,
			destination: {url: "s3://b", endpoint: "http://s3", region: r, pathStyle: true, secretName: s, ca: {secretName: c}}},
		connection: {engine: postgres, secretName: t, keys: {password: p}, host: h, port: 1, username: u, database: d,
			tls: {mode: require, ca: {configMapName: c, key: k}, clientCertSecretName: c}},
		databases: [{name: a, as: b}], tables: [t, s.u], ifExists: Fail, ownership: Preserve`: "shop/orders@60713edfa4",
	} {
		r := newFixture(t).apply(spec).Resource()
		r.Namespace = "shop"
		key, err := idempotencyKey(r)
		require.NoError(t, err)
		assert.Equal(t, want, key, spec)
	}
}

func TestAManifestKeepsTheKeyThatAReleaseComputed(t *testing.T) {
	t.Parallel()
	testenv.EachRelease(t, func(t *testing.T, release string) {
		lines, err := os.ReadFile(filepath.Join(release, "restore-keys.txt"))
		require.NoError(t, err)
		s := newFixture(t)
		for i, line := range strings.Split(strings.TrimSpace(string(lines)), "\n") {
			want, spec, _ := strings.Cut(line, " ")
			r := fixture{s.Sibling(fmt.Sprint("manifest-", i))}.apply(spec).Resource()
			r.Namespace, r.Name = "shop", "orders"
			key, err := idempotencyKey(r)
			require.NoError(t, err)
			assert.Equal(t, want, key, spec)
		}
	})
}

//go:build e2e

package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

const (
	readerSecret = "data-team"
	extraName    = "db.example.com"

	// shopServes notes what its container was given, and stays alive for as long as a file is there.
	shopServes = `set -e; echo started >>/var/lib/shop/starts; touch /tmp/alive
		psql -qc "INSERT INTO visits VALUES (session_user, '$PGHOST', '$(cat /bindings/orders/host)',
			'$CURRENCY $(cat /etc/shop/CURRENCY) $(cat /run/payments/key)', $(wc -l </var/lib/shop/starts))"
		trap exit TERM; sleep infinity & wait`
	shopMigrates = `psql -qc "CREATE TABLE visits (login text, host text, bound text, settings text, starts int);
		CREATE TABLE migrated AS SELECT session_user::text AS login, '$PGHOST' AS host, '$(cat /etc/shop/CURRENCY)' AS setting"`
)

func TestTheProductionExampleServesItsUsersThroughASwitchoverAndAPause(t *testing.T) {
	n := harness.New(t)
	d, backup, app := &v1alpha1.Database{}, &v1alpha1.DatabaseBackup{}, &v1alpha1.AppInstance{}
	settings, uploads := &corev1.ConfigMap{}, &corev1.PersistentVolumeClaim{}
	n.DecodeExample("database-production.yaml", d, backup, app, settings, uploads)
	standInForTheApplication(&app.Spec)
	authority := testenv.NewCA(t)
	n.Create(certificateSecret(t, n, authority, "first"))
	n.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "shop-payments"}, StringData: map[string]string{"key": "k3y"}})
	n.Create(settings)
	n.Create(uploads)
	n.Create(app)
	n.Create(backup)
	c := startLoad(t, nil, n.StartDatabase(d))

	c.checkReaderReadsALaterTableAndCannotWrite()
	c.checkReachAndTrust("first")
	checkTheApplicationHasAllThatItAskedFor(c, app)
	n.AwaitVerified(backup)
	c.checkPooledClientsWaitThrough(func() { c.Promote(c.Replicas()[0]) })
	c.checkPluginOpensAClientOnThePrimary()
	c.checkPauseAndResume(backup)
	c.checkEveryMember()
}

// standInForTheApplication keeps all of the spec but for what needs a web server.
func standInForTheApplication(spec *v1alpha1.AppInstanceSpec) {
	spec.Image, spec.Command, spec.Migrate.Command = "postgres:16", []string{"sh", "-c", shopServes}, []string{"sh", "-c", shopMigrates}
	spec.Port, spec.ReadinessPath = 0, ""
	alive := corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-f", "/tmp/alive"}}}
	spec.StartupProbe.ProbeHandler = alive
	spec.LivenessProbe = &corev1.Probe{ProbeHandler: alive, PeriodSeconds: 2, TimeoutSeconds: 30, FailureThreshold: 1}
}

func checkTheApplicationHasAllThatItAskedFor(c *dbUnderLoad, app *v1alpha1.AppInstance) {
	c.Await(app, "the application", func(t *assert.CollectT) {
		assert.True(t, meta.IsStatusConditionTrue(app.Status.Conditions, v1alpha1.ReadyCondition), app.Status.Summary)
	})
	pooler := "orders-pooler." + c.Name + ".svc"
	assert.Equal(c.t, "app|orders-rw."+c.Name+".svc|EUR", c.SQLOn(c.Primary(), "TABLE migrated"))
	c.AwaitOnAll("TABLE visits", fmt.Sprintf("web|%s|%[1]s|EUR EUR k3y|1", pooler))
	c.Kubectl("exec", "deployment/shop", "--", "rm", "/tmp/alive")
	c.AwaitOnAll("SELECT max(starts) FROM visits", "2")
}

// certificateSecret is as cert-manager would write it.
func certificateSecret(t *testing.T, n *harness.Namespace, authority *testenv.CA, commonName string) *corev1.Secret {
	hosts := []string{extraName}
	for _, service := range []string{"orders-rw", "orders-ro", "orders-pooler", "*.orders-members"} {
		hosts = append(hosts, service+"."+n.Name+".svc")
	}
	pair := authority.Issue(t, commonName, hosts...)
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "orders-certificate"}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{"tls.crt": pair.CertPEM, "tls.key": pair.KeyPEM, "ca.crt": authority.PEM}}
}

func (c *dbUnderLoad) service(suffix string) *corev1.Service {
	service := &corev1.Service{}
	c.Get(c.t, c.Resource.Name+"-"+suffix, service)
	return service
}

// logIn uses the Secret with that suffix, at the Service with the other.
func (c *dbUnderLoad) logIn(secret, service string) (session *ledger.Session) {
	c.t.Helper()
	c.Soon("a login with "+secret, func(t *assert.CollectT) {
		var err error
		session, err = ledger.Login(c.Secret(secret)).Open(c.t.Context(), c.service(service).Spec.ClusterIP)
		assert.NoError(t, err)
	})
	c.t.Cleanup(session.Close)
	return session
}

func (c *dbUnderLoad) checkReaderReadsALaterTableAndCannotWrite() {
	c.t.Helper()
	ctx, table := c.t.Context(), fmt.Sprint("later_", c.random.Uint32())
	writer, reader := c.logIn("user-web", "rw"), c.logIn(readerSecret, "rw")
	defer writer.Close()
	defer reader.Close()
	c.AppSQL("CREATE TABLE " + table + " (n int)")
	require.NoError(c.t, writer.Exec(ctx, "INSERT INTO "+table+" VALUES (7)"))
	for _, session := range []*ledger.Session{reader, c.logIn(readerSecret, "ro")} {
		c.Soon("the reader to see the row", func(t *assert.CollectT) {
			value, err := session.Value(ctx, "SELECT max(n) FROM "+table)
			require.NoError(t, err)
			assert.Equal(t, "7", value)
		})
		assert.Regexp(c.t, "denied|read-only", session.Exec(ctx, "DELETE FROM "+table))
	}
	assert.ErrorContains(c.t, reader.Exec(ctx, "CREATE TABLE mine (n int)"), "denied")
	assert.Regexp(c.t, "denied|must be owner", writer.Exec(ctx, "DROP TABLE "+table))
}

// checkReachAndTrust connects as a client outside the cluster does: to a node's port, by the extra name.
func (c *dbUnderLoad) checkReachAndTrust(commonName string) {
	c.t.Helper()
	external, login := c.service("external"), ledger.Login(c.Secret(readerSecret))
	login["host"], login["port"] = []byte(extraName), fmt.Append(nil, external.Spec.Ports[0].NodePort)
	c.Eventually("the certificate "+commonName+" from outside", func(t *assert.CollectT) {
		session, err := login.Open(c.t.Context(), c.Pod(c.Primary()).Status.HostIP)
		require.NoError(t, err)
		defer session.Close()
		assert.Equal(t, commonName, session.Certificate.Subject.CommonName)
	})

	withoutTLS := [][]string{{"--ssl-mode=DISABLED", "--get-server-public-key"}}
	if c.Resource.Spec.Engine == "postgres" {
		withoutTLS = [][]string{{"PGSSLMODE=disable"}, {"PGSSLMODE=disable", "PGHOST=orders-pooler"}}
	}
	for _, options := range withoutTLS {
		_, err := c.AsApp("SELECT 1", options...)
		assert.Regexp(c.t, "no encryption|SSL required|insecure transport", err, options)
	}
}

func (c *dbUnderLoad) checkPluginOpensAClientOnThePrimary() {
	flag, query, want := "--command", "SELECT current_database() || ' is writable: ' || NOT pg_is_in_recovery()", "search is writable: true"
	if c.Resource.Spec.Engine == "mysql" {
		flag, query, want = "--execute", "SELECT concat(database(), ' is read-only: ', @@read_only) AS answer", "search is read-only: 0"
	}
	c.AwaitWhole()
	u := pluginUser{c.Namespace, c.t}
	stdout, _ := u.finish(u.start("holdfast", "sql", "orders", "-n", c.Name, "--database", "search", "--", flag, query), 0)
	assert.Contains(c.t, stdout, want)
	u.finish(u.start("holdfast", "sql", "orders", "-n", c.Name, "--", flag, "nonsense"), 1)
}

func (c *dbUnderLoad) checkPauseAndResume(backup *v1alpha1.DatabaseBackup) {
	passwords := c.Secret("credentials")
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Paused = true })
	c.Await(c.Resource, "the pause", func(t *assert.CollectT) {
		assert.Equal(t, v1alpha1.DatabasePaused, c.Resource.Status.Phase)
		assert.True(t, meta.IsStatusConditionFalse(c.Resource.Status.Conditions, v1alpha1.ProgressingCondition))
		assert.Empty(t, c.Kubectl("get", "pods", "--selector=holdfast.dev/kind=Database", "--output=name"))
	})
	c.Edit(backup, func() { backup.Spec.MaxAge = &metav1.Duration{Duration: time.Second} })
	c.AwaitCondition(backup, v1alpha1.ReadyCondition)
	assert.Contains(c.t, backup.Status.Summary, "DatabasePaused")
	assert.True(c.t, *c.CronJob(backup).Spec.Suspend)
	c.Edit(backup, func() { backup.Spec.MaxAge = nil })
	_, stderr := pluginUser{c.Namespace, c.t}.exits(14, "sql orders")
	assert.Contains(c.t, stderr, "Paused")

	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Paused = false })
	c.awaitRolledOut()
	assert.Equal(c.t, passwords, c.Secret("credentials"))
	c.Eventually("backups to be scheduled again", func(t *assert.CollectT) { assert.False(t, *c.CronJob(backup).Spec.Suspend) })
}

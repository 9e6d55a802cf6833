//go:build e2e && chaos

package e2e_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// productionSpec is that of the example, without what MySQL lacks.
func productionSpec(n *harness.Namespace, engine string) v1alpha1.DatabaseSpec {
	d := &v1alpha1.Database{}
	n.DecodeExample("database-production.yaml", d, &v1alpha1.DatabaseBackup{}, &v1alpha1.AppInstance{}, &corev1.ConfigMap{},
		&corev1.PersistentVolumeClaim{})
	if engine == "mysql" {
		d.Spec.Engine, d.Spec.Version, d.Spec.Pooler, d.Spec.Databases[0].Extensions = engine, harness.Versions[engine], nil, nil
		d.Spec.Parameters = map[string]v1alpha1.ParameterValue{"default_time_zone": "Europe/Berlin"}
	}
	d.Spec.Storage = harness.NewDatabase(engine, 1).Spec.Storage
	return d.Spec
}

func TestWhatIsDeclaredOutlastsAFailoverARotationAnUpgradeAndARebuild(t *testing.T) {
	forEachEngine(t, func(t *testing.T, d *v1alpha1.Database) {
		engine := d.Spec.Engine
		n, node, authority := harness.New(t), harness.NativeNode(t), testenv.NewCA(t)
		store, spec := n.Another(), productionSpec(n, engine)
		store.StartS3()
		backup := harness.NewBackup()
		backup.Spec.Connection, backup.Spec.ClusterRef, backup.Spec.Destination = nil, harness.Orders, store.BucketFor(n)
		manifest := backup.DeepCopy()
		n.Create(backup)
		d.Spec.Parameters = spec.Parameters
		c := startLoad(t, node, n.StartDatabase(d))

		replaced := c.replacedSince()
		c.change(func(have *v1alpha1.DatabaseSpec) { *have = spec })
		c.awaitDegraded("CertificateRefused", "does not exist")
		n.Create(certificateSecret(t, n, authority, "first"))
		c.Await(c.Resource, "the authority to be trusted", func(t *assert.CollectT) { assert.Contains(t, c.Resource.Status.Summary, "DistributingAuthority") })
		c.useTheNewLogin()
		c.awaitRolledOut()
		indexer := c.logIn("user-indexer", "rw")
		require.NoError(t, indexer.Exec(t.Context(), "CREATE TABLE pages AS SELECT 'holdfast' AS title"))
		if engine == "mysql" {
			c.AppSQL(`CREATE TABLE ticks (event text, server text);
				CREATE EVENT running ON SCHEDULE EVERY 1 SECOND DO INSERT INTO ticks VALUES ('running', @@hostname);
				CREATE EVENT stopped ON SCHEDULE EVERY 1 SECOND DISABLE DO INSERT INTO ticks VALUES ('stopped', @@hostname)`)
		}
		c.checkAllThatIsDeclared("first")
		c.checkACertificateIsRenewedOrRefused(authority)
		c.checkDriftAndProblems()
		assert.Empty(t, replaced(), "none of that needs a restart")

		before := c.Record(t)
		require.NoError(t, c.Client.Delete(t.Context(), c.Pod(before.Primary), client.GracePeriodSeconds(0)))
		node.KillServer(c.DB, c.AwaitFailover(before).Primary)
		c.awaitRolledOut()
		c.checkAllThatIsDeclared("renewed")

		c.checkUsersAreRotated()
		c.checkAllThatIsDeclared("renewed")

		spec.Version = map[string]string{"postgres": "17", "mysql": "9"}[engine]
		c.change(func(have *v1alpha1.DatabaseSpec) { have.Version = spec.Version })
		c.awaitRolledOut()
		require.Regexp(t, "^"+spec.Version+`\.`, c.Resource.Status.Version)
		c.checkAllThatIsDeclared("renewed")
		c.checkPluginOpensAClientOnThePrimary()
		c.checkPauseAndResume(backup)
		c.checkAllThatIsDeclared("renewed")
		c.checkEveryMember()

		rows, taken := c.AppSQL(selectLedger), n.BackUpNow(backup)
		n.Recreate()
		manifest.Spec.Destination = store.BucketFor(n)
		n.Create(manifest)
		n.Create(certificateSecret(t, n, authority, "rebuilt"))
		d = harness.NewDatabase(engine, 3)
		d.Spec, d.Spec.Bootstrap = spec, &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(backup.Name)}}
		c.DB = n.StartDatabase(d)
		assert.Equal(t, taken.ID, c.Resource.Status.Bootstrap.BackupID)
		for _, w := range c.Resource.Status.Bootstrap.Warnings {
			assert.NotRegexp(t, "holdfast_|web|indexer|Data team", w.Message, "only the user who has left may come back differently")
		}
		assert.Equal(t, rows, c.AppSQL(selectLedger))
		c.checkAllThatIsDeclared("rebuilt")
	})
}

func TestDeclaredUsersComeBackFromTheArchive(t *testing.T) {
	forEachEngine(t, func(t *testing.T, d *v1alpha1.Database) {
		n := harness.New(t)
		store, spec := n.Another(), productionSpec(n, d.Spec.Engine)
		store.StartS3()
		backup := harness.NewBackup()
		backup.Spec.Connection, backup.Spec.ClusterRef = nil, harness.Orders
		backup.Spec.PointInTime = &v1alpha1.PointInTime{Window: metav1.Duration{Duration: time.Hour}, MaxLag: &metav1.Duration{Duration: archiveLag}}
		d.Spec.Replicas, d.Spec.Parameters = 2, spec.Parameters
		start := func() *harness.DB {
			backup.ResourceVersion, backup.Spec.Destination = "", store.BucketFor(n)
			n.Create(backup)
			return n.StartDatabase(d.DeepCopy())
		}
		c := startLoad(t, nil, start())
		n.AwaitVerified(backup)

		// All that follows is only in the log.
		d.Spec.Users, d.Spec.Databases = spec.Users, spec.Databases
		c.change(func(have *v1alpha1.DatabaseSpec) { have.Users, have.Databases = spec.Users, spec.Databases })
		c.awaitRolledOut()
		require.NoError(t, c.logIn("user-indexer", "rw").Exec(t.Context(), "CREATE TABLE pages AS SELECT 'holdfast' AS title"))
		c.rotate(func() {})
		c.checkReaderReadsALaterTableAndCannotWrite()
		c.stopClients()
		rows, written := c.AppSQL(selectLedger), time.Now()
		n.Await(backup, "the archive to have it all", func(t *assert.CollectT) { assert.True(t, backup.Status.RecoveryWindow.To.After(written)) })

		n.Recreate()
		d.Spec.Bootstrap = &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(backup.Name)}}
		c.DB = start()
		assert.Equal(t, rows, c.AppSQL(selectLedger))
		c.checkReaderReadsALaterTableAndCannotWrite()
		assert.NoError(t, c.logIn("user-indexer", "rw").Exec(t.Context(), "ALTER TABLE pages ADD n int"))
	})
}

// useTheNewLogin restarts the clients with what the Secret has now.
func (c *dbUnderLoad) useTheNewLogin() {
	c.stopClients()
	c.login = c.Secret("app")
	c.startClients()
}

func (c *dbUnderLoad) awaitDegraded(reason, cause string) {
	c.t.Helper()
	c.Await(c.Resource, reason, func(t *assert.CollectT) {
		status := c.Resource.Status
		degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.DegradedCondition)
		assert.Equal(t, reason, degraded.Reason, degraded.Message)
		assert.Contains(t, degraded.Message, cause)
		assert.True(t, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition))
	})
}

func (c *dbUnderLoad) checkAllThatIsDeclared(certificate string) {
	c.t.Helper()
	c.checkReaderReadsALaterTableAndCannotWrite()
	c.checkReachAndTrust(certificate)
	ctx, indexer := c.t.Context(), c.logIn("user-indexer", "rw")
	defer indexer.Close()
	for _, statement := range []string{"ALTER TABLE pages ADD n int", "ALTER TABLE pages DROP n"} {
		assert.NoError(c.t, indexer.Exec(ctx, statement), "the owner of a declared database")
	}
	if c.Resource.Spec.Engine == "postgres" {
		similarity, err := indexer.Value(ctx, "SELECT similarity(title, 'holdfast') FROM pages")
		require.NoError(c.t, err)
		assert.Equal(c.t, "1", similarity)
		c.checkPooledClientsWaitThrough(func() { c.Promote(c.Replicas()[0]) })
		c.AwaitWhole()
		return
	}
	c.AwaitOnAll("SELECT convert_tz('2030-07-01 12:00', 'UTC', 'Asia/Kolkata'), @@time_zone", "2030-07-01 17:30:00\tEurope/Berlin")
	for range 2 {
		c.AppSQL("DELETE FROM ticks")
		c.AwaitOnAll("SELECT group_concat(DISTINCT event, ' on ', server), count(*) > 2 FROM ticks", "running on "+c.Primary()+"\t1")
		c.Promote(c.Replicas()[0])
		c.AwaitWhole()
	}
}

func (c *dbUnderLoad) checkACertificateIsRenewedOrRefused(authority *testenv.CA) {
	secret := certificateSecret(c.t, c.Namespace, authority, "renewed")
	renewed, narrow := secret.DeepCopy().Data, authority.Issue(c.t, "narrow", extraName)
	c.Edit(secret, func() { secret.Data["tls.crt"], secret.Data["tls.key"] = narrow.CertPEM, narrow.KeyPEM })
	c.awaitDegraded("CertificateRefused", "*.orders-members."+c.Name+".svc")
	c.checkReachAndTrust("first")

	c.Edit(secret, func() { secret.Data = renewed })
	c.checkReachAndTrust("renewed")
	if c.Resource.Spec.Pooler != nil {
		c.Eventually("the pooler to present it too", func(t *assert.CollectT) {
			assert.Equal(t, "renewed", c.logIn("user-web", "pooler").Certificate.Subject.CommonName)
		})
	}
	c.awaitRolledOut()
}

func (c *dbUnderLoad) checkDriftAndProblems() {
	grant, reader := `GRANT DELETE ON ledger TO "Data team"`, ledger.Login(c.Secret(readerSecret))
	if c.Resource.Spec.Engine == "mysql" {
		grant = "GRANT DELETE ON ledger TO 'Data team'"
	}
	c.SQLOn(c.Primary(), grant+"; CREATE USER theirs")
	c.Eventually("the grant to be revoked", func(t *assert.CollectT) {
		session, err := reader.Open(c.t.Context(), c.service("rw").Spec.ClusterIP)
		require.NoError(t, err)
		defer session.Close()
		assert.ErrorContains(t, session.Exec(c.t.Context(), "DELETE FROM ledger WHERE id < 0"), "denied")
	})

	good := c.Resource.Spec.DeepCopy()
	c.change(func(spec *v1alpha1.DatabaseSpec) {
		spec.Users = append(slices.Clone(spec.Users), v1alpha1.DatabaseUser{Name: "theirs"}, v1alpha1.DatabaseUser{Name: "temporary",
			Access: []v1alpha1.DatabaseAccess{{Database: "app", Level: v1alpha1.AccessOwner}}})
		if spec.Engine == "postgres" {
			spec.Databases[0].Extensions = []v1alpha1.DeclaredName{"postgis", "pg_trgm"}
		}
	})
	c.awaitDegraded("NameTaken", `"theirs"`)
	if good.Engine == "postgres" {
		c.awaitDegraded("NameTaken", `lacks the extension "postgis"`)
	}
	c.Kubectl("wait", "--for=create", "secret/orders-user-temporary", "--timeout=3m")
	login, session := ledger.Login(c.Secret("user-temporary")), c.logIn("user-temporary", "rw")
	require.NoError(c.t, session.Exec(c.t.Context(), "CREATE TABLE kept AS SELECT 5 AS n"))

	c.change(func(spec *v1alpha1.DatabaseSpec) { *spec = *good })
	c.awaitRolledOut()
	_, err := login.Open(c.t.Context(), c.service("rw").Spec.ClusterIP)
	assert.Regexp(c.t, "password authentication failed|locked", err)
	assert.Equal(c.t, "5", c.AppSQL("SELECT n FROM kept"))
	for _, name := range []string{"orders-user-temporary", "orders-user-theirs"} {
		assert.True(c.t, apierrors.IsNotFound(c.Client.Get(c.t.Context(), client.ObjectKey{Name: name}, &corev1.Secret{})), name)
	}
}

func (c *dbUnderLoad) checkUsersAreRotated() {
	oldest, address := ledger.Login(c.Secret("user-web")), c.service("rw").Spec.ClusterIP
	follower := c.keepLoggingIn(func(context.Context) (ledger.Login, error) { return c.Secret("user-web"), nil })
	if c.Resource.Spec.Pooler == nil {
		c.rotate(func() {})
	} else {
		c.checkPooledClientsWaitThrough(func() { c.rotate(func() {}) })
	}
	require.NotEqual(c.t, oldest["password"], c.Secret("user-web")["password"])
	session, err := oldest.Open(c.t.Context(), address)
	require.NoError(c.t, err, "the previous password")
	session.Close()
	c.checkReaderReadsALaterTableAndCannotWrite()

	c.rotate(func() {})
	follower()
	_, err = oldest.Open(c.t.Context(), address)
	assert.Regexp(c.t, wrongLogin, err)
}

func TestThePoolerEndsOnlyLongTransactionsAndAdmitsOnlyApplications(t *testing.T) {
	n, d := harness.New(t), harness.NewDatabase("postgres", 3)
	spec := productionSpec(n, "postgres")
	d.Spec.Users, d.Spec.Databases, d.Spec.Pooler = spec.Users, spec.Databases, spec.Pooler
	c := startLoad(t, harness.NativeNode(t), n.StartDatabase(d))
	ctx, address := t.Context(), c.service("pooler").Spec.ClusterIP
	poolerPods := func() string {
		return c.Kubectl("get", "pods", "--selector=holdfast.dev/name=orders.pooler", "--output=name")
	}
	pods := poolerPods()

	c.SQLOn(c.Primary(), "CREATE ROLE by_hand LOGIN PASSWORD 'theirs'")
	internal := c.Secret("credentials")
	for _, try := range []struct {
		user, password, database string
		admitted                 bool
	}{
		{"holdfast_backup", string(internal["backup-password"]), "app", false}, {"holdfast_restore", string(internal["restore-password"]), "app", false},
		{"pgbouncer", "", "pgbouncer", false}, {"by_hand", "theirs", "pgbouncer", false}, {"by_hand", "wrong", "app", false},
		{"by_hand", "theirs", "absent", false}, {"by_hand", "theirs", "app", true},
	} {
		login := c.Secret("app")
		login["username"], login["password"], login["database"] = []byte(try.user), []byte(try.password), []byte(try.database)
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		_, err := c.connectToPooler(attempt, address, login)
		cancel()
		t.Log(try.user, try.database, err)
		assert.Equal(t, try.admitted, err == nil, "%s in %s: %v", try.user, try.database, err)
	}

	// A pod that is deleted, as by a drain, hands over like a switchover.
	idle := c.logIn("app", "pooler")
	require.NoError(t, idle.Exec(ctx, "BEGIN"))
	c.checkPooledClientsWaitThrough(func() {
		before := c.Record(t)
		require.NoError(t, c.Client.Delete(ctx, c.Pod(before.Primary)))
		c.AwaitFailover(before)
	})
	assert.Error(t, idle.Exec(ctx, "COMMIT"), "a transaction that stayed open")
	c.awaitRolledOut()

	before := c.Record(t)
	c.node.KillContainers(c.Pod(before.Primary))
	c.AwaitFailover(before)
	c.awaitRolledOut()
	c.checkPooledClientsWaitThrough(func() { c.UpgradeOperator(); awaitReplicas(c.Namespace); c.AwaitWhole() })

	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Pooler.Mode = v1alpha1.PoolSession })
	c.Eventually("each client to have a session of its own", func(t *assert.CollectT) {
		pids := map[string]bool{}
		for range 6 {
			session, err := c.login.Open(ctx, address)
			require.NoError(t, err)
			defer session.Close()
			pid, err := session.Value(ctx, "SELECT pg_backend_pid()")
			require.NoError(t, err)
			pids[pid] = true
		}
		assert.Len(t, pids, 6)
	})
	assert.Equal(t, pods, poolerPods(), "neither an upgrade of the operator nor a new mode replaces a pod")
	assert.Equal(t, "0 0", c.Kubectl("get", "pods", "--selector=holdfast.dev/name=orders.pooler", "--output=jsonpath={..containerStatuses[*].restartCount}"))

	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Pooler = nil })
	awaitNone(c.DB, "deployments")
	c.checkEveryMember()
}

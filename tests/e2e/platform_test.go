//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// private is in every personal value.
const private = "zzprivate"

const people = `CREATE TABLE customers (id int PRIMARY KEY, email varchar(60) UNIQUE, name text, born date);
	CREATE TABLE orders (id int PRIMARY KEY, email varchar(60), notes text, FOREIGN KEY (email) REFERENCES customers (email));
	INSERT INTO customers VALUES (1, 'zzprivate1@example.org', 'zzprivate one', '1980-02-03'), (2, 'zzprivate2@example.org', 'zzprivate two', NULL);
	INSERT INTO orders VALUES (1, 'zzprivate1@example.org', 'call zzprivate'), (2, 'zzprivate1@example.org', NULL);`

// copierSQL makes a login that may replace the database staging, and is no superuser. It also has the server log all statements.
var copierSQL = map[string]string{
	"postgres": `CREATE ROLE copier LOGIN CREATEDB PASSWORD 'secret'; GRANT CONNECT ON DATABASE postgres TO copier;
		ALTER ROLE copier SET log_statement = 'all';`,
	"mysql": "CREATE USER copier IDENTIFIED BY 'secret'; GRANT ALL ON `staging%`.* TO copier; " +
		"GRANT ALL ON `holdfast\\_restore\\_%`.* TO copier; SET GLOBAL general_log = ON;",
}

func TestAClassThreeBackupsAndAWeeklyCopyThatLeaksNothing(t *testing.T) { testPlatform(t, "postgres") }

func testPlatform(t *testing.T, engine string) {
	u := newPluginUser(t)
	other := u.Another()
	production, staging := u.CreateDatabase(harness.NewDatabase(engine, 1)), other.CreateDatabase(harness.NewDatabase(engine, 1))
	u.StartS3()
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	class := &v1alpha1.BackupClass{ObjectMeta: metav1.ObjectMeta{Name: u.Name}, Spec: v1alpha1.BackupSettings{
		Destination: u.BucketFor(other), Encryption: &v1alpha1.Encryption{Recipients: []string{identity.Recipient().String()}},
	}}
	ofClass := func(n *harness.Namespace, name string, verify v1alpha1.VerifyMode) *v1alpha1.DatabaseBackup {
		b := harness.NewBackup()
		b.Name, b.Spec.Connection, b.Spec.ClusterRef, b.Spec.Verify.Mode = name, nil, harness.Orders, verify
		b.Spec.ClassName = v1alpha1.ObjectName(class.Name)
		n.Create(b)
		return b
	}
	nightly, hourly, ofStaging := ofClass(u.Namespace, "nightly", ""), ofClass(u.Namespace, "hourly", v1alpha1.VerifyChecksum),
		ofClass(other, "nightly", v1alpha1.VerifyChecksum)
	weekly := createWeeklyCopy(u, engine, other.Name, identity)
	u.AwaitShown(nightly, "BackupClassMissing")
	u.Create(class)
	t.Cleanup(func() { _ = u.Client.Delete(context.Background(), class) })

	production.AwaitWhole()
	staging.AwaitWhole()
	production.AppSQL(people)
	staging.SQLOn(staging.Member(0), copierSQL[engine])
	u.RequestBackup(hourly)
	other.RequestBackup(ofStaging)
	u.BackUpNow(nightly)
	assert.NotNil(t, nightly.Status.RestoreTestDuration)
	for b, n := range map[*v1alpha1.DatabaseBackup]*harness.Namespace{hourly: u.Namespace, ofStaging: other} {
		n.Await(b, "a backup", func(c *assert.CollectT) { assert.NotNil(c, b.Status.LastBackupTime, b.Status.Summary) })
		assert.Equal(t, harness.S3Bucket+"/"+n.Name+"/"+b.Name, b.Status.Repository)
	}

	u.Edit(weekly, func() { metav1.SetMetaDataAnnotation(&weekly.ObjectMeta, v1alpha1.CopyNowAnnotation, "1") })
	u.Await(weekly, "the unclassified column", func(c *assert.CollectT) {
		assert.True(c, meta.IsStatusConditionTrue(weekly.Status.Conditions, v1alpha1.StalledCondition), weekly.Status.Summary)
	})
	stdout, _ := u.exits(15, "status nightly")
	assert.Regexp(t, `(?s)DatabaseCopy .*orders.notes \(text\)`, stdout)
	u.Edit(weekly, func() {
		weekly.Spec.Mask.Columns = append(weekly.Spec.Mask.Columns, v1alpha1.MaskRule{Match: "*.notes", With: "null"})
	})
	u.Await(weekly, "the first copy", func(c *assert.CollectT) { assert.EqualValues(c, 4, weekly.Status.Rows, weekly.Status.Summary) })
	u.Edit(weekly, func() { weekly.Annotations[v1alpha1.CopyNowAnnotation] = "2" })
	checkExportAndReport(u, identity)
	u.Await(weekly, "the second copy", func(c *assert.CollectT) {
		assert.Len(c, weekly.Status.Databases[0].Displaced, 1, weekly.Status.Summary)
	})

	use := map[string]string{"postgres": "CHECKPOINT;\n\\connect staging\n", "mysql": "FLUSH TABLES; USE staging;"}[engine]
	assert.Equal(t, "2", staging.SQLOn(staging.Member(0), use+`SELECT count(*) FROM orders JOIN customers USING (email) WHERE email LIKE '%@example.com'`))
	filesWith := func(db *harness.DB, text string) string {
		found, _ := db.Exec(db.Member(0), "", "grep", "-rlsi", "--devices=skip", text, "/holdfast/data", "/tmp") // it fails if it finds none
		return found
	}
	require.Contains(t, filesWith(production, private), "/holdfast/data", "the search can find a value")
	require.Contains(t, filesWith(staging, "@example.com"), "/holdfast/data", "the copy is in the files")
	assert.NotContains(t, filesWith(staging, private), "/")
	said := other.Kubectl("logs", staging.Member(0), "--all-containers") + u.Kubectl("logs", "--selector=holdfast.dev/kind=DatabaseCopy", "--tail=-1") +
		u.Kubectl("get", "dbcopy,events", "--output=yaml")
	assert.NotContains(t, said, private)
}

func createWeeklyCopy(u pluginUser, engine, targetNamespace string, identity *age.X25519Identity) *v1alpha1.DatabaseCopy {
	for name, data := range map[string]map[string]string{
		"copier": {"username": "copier", "password": "secret"}, "mask": {"key": "sixteen or more characters"}, "age": {"key": identity.String()},
	} {
		u.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data})
	}
	weekly := &v1alpha1.DatabaseCopy{ObjectMeta: metav1.ObjectMeta{Name: "weekly"}, Spec: v1alpha1.DatabaseCopySpec{
		From:       v1alpha1.RestoreSource{BackupRef: "nightly", IdentitySecretName: "age"},
		Connection: &v1alpha1.Connection{Engine: engine, SecretName: "copier", Host: fmt.Sprintf("%s-rw.%s.svc", harness.Orders, targetNamespace)},
		Databases:  []v1alpha1.RestoreDatabase{{Name: "app", As: "staging"}},
		// Its day is half a week away.
		Schedule: fmt.Sprintf("0 5 * * %d", (time.Now().Weekday()+3)%7), Disconnect: true, Ownership: v1alpha1.OwnershipTarget,
		Mask: v1alpha1.Mask{KeySecretName: "mask", Columns: []v1alpha1.MaskRule{
			{Match: "email", With: "email"}, {Match: "customers.name", With: "name"}, {Match: "customers.born", With: "date"},
		}},
	}}
	u.Create(weekly)
	return weekly
}

func checkExportAndReport(u pluginUser, identity *age.X25519Identity) {
	t := u.t
	keyFile := filepath.Join(t.TempDir(), "key.txt")
	require.NoError(t, os.WriteFile(keyFile, []byte(identity.String()), 0o600))
	table := u.run("export nightly --table orders --identity " + keyFile)
	assert.Contains(t, table, "call "+private)
	assert.NotContains(t, table, private+" two")
	assert.Contains(t, u.run("export hourly --identity-secret age"), private+" two")
	u.fails(8, "export hourly", "key")
	assert.Contains(t, strings.Join(strings.Fields(u.run("report nightly")), " "), "Days with a verified backup: 1 of ")
}

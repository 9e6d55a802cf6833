//go:build e2e

package harness

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Exec runs a command in a member's container.
func (db *DB) Exec(member, input string, command ...string) (string, error) {
	output, err := kubectl(db.Name, input, append([]string{"exec", "--stdin", member, "--container", Agent, "--"}, command...)...)
	return strings.TrimSpace(output), err
}

// TrySQL runs a script as the superuser in a member's application database, and returns the rows.
func (db *DB) TrySQL(member, script string) (string, error) {
	return db.Exec(member, script, db.engine.superuser()...)
}

// SQLOn is TrySQL that must succeed.
func (db *DB) SQLOn(member, script string) string {
	db.t.Helper()
	rows, err := db.TrySQL(member, script)
	require.NoError(db.t, err)
	return rows
}

// AwaitOnAll waits until a query gives those rows on every member.
func (db *DB) AwaitOnAll(query, want string) {
	db.t.Helper()
	for _, member := range db.Members() {
		db.Soon("the rows on "+member, func(c *assert.CollectT) {
			rows, err := db.TrySQL(member, query)
			require.NoError(c, err)
			assert.Equal(c, want, rows)
		})
	}
}

// AwaitReplicated waits until every member has applied all that the primary has now.
func (db *DB) AwaitReplicated() {
	db.t.Helper()
	db.AwaitOnAll(db.engine.reached(db.SQLOn(db.Primary(), db.engine.position())), "1")
}

// AsApp runs a script as an application would, from the first member's pod: with what the -app Secret says,
// and a verified certificate. An override is one of libpq's variables, as NAME=value, or an option of mysql.
func (db *DB) AsApp(script string, overrides ...string) (string, error) {
	app := &corev1.Secret{}
	if err := db.Client.Get(db.t.Context(), client.ObjectKey{Name: db.name + "-app"}, app); err != nil {
		return "", err
	}
	record, err := db.readRecord(db.t.Context())
	if err != nil {
		return "", err
	}
	writeCA := []string{"sh", "-c", `echo "$0" >` + appCA + ` && exec "$@"`, string(app.Data["ca.crt"])}
	return db.Exec(record.Members[0], script, slices.Concat(writeCA, db.engine.asApp(app.Data, overrides))...)
}

// AppSQL is AsApp that waits for the Service to lead to a server, and must then succeed.
func (db *DB) AppSQL(script string, overrides ...string) (rows string) {
	db.t.Helper()
	var err error
	db.Soon("the Service", func(c *assert.CollectT) {
		rows, err = db.AsApp(script, overrides...)
		assert.False(c, err != nil && db.engine.unreached(err), "%v", err)
	})
	require.NoError(db.t, err)
	return rows
}

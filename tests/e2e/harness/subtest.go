//go:build e2e && chaos

package harness

import "testing"

// In returns the Database for use in a subtest of the test that made it.
func (db *DB) In(t *testing.T) *DB {
	namespace, sub := *db.Namespace, *db
	namespace.t, sub.Namespace = t, &namespace
	return &sub
}

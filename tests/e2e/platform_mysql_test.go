//go:build e2e && chaos

package e2e_test

import "testing"

func TestAClassThreeBackupsAndAWeeklyCopyOfMySQL(t *testing.T) { testPlatform(t, "mysql") }

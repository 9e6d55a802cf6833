package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGrantsCountByPatternAndNotOnSingleTables(t *testing.T) {
	g := parseGrants([]string{
		"GRANT SELECT, SHOW VIEW ON *.* TO `u`@`%`", "REVOKE SELECT ON `secret`.* FROM `u`@`%`",
		"GRANT ALL PRIVILEGES ON `a\\_%`.* TO `u`@`%`", "GRANT TRIGGER ON `ab`.`t` TO `u`@`%`", "GRANT `role`@`%` TO `u`@`%`",
	})
	assert.Empty(t, g.missing("a_1", "SELECT", "TRIGGER"))
	assert.Equal(t, []string{"TRIGGER"}, g.missing("ab", "SELECT", "TRIGGER"))
	assert.Equal(t, []string{"SELECT"}, g.missing("secret", "SELECT", "SHOW VIEW"))
	assert.False(t, g.global("SUPER"))
}

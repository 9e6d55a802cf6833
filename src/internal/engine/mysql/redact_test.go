package mysql

import (
	"testing"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
)

func TestNoErrorKeepsARowsValue(t *testing.T) {
	for _, c := range []struct {
		number        uint16
		message, kept string
	}{
		{1062, "Duplicate entry 'secret' for key 'secret' for key 't.u'", "for key 't.u'"},
		{1366, "Incorrect string value: 'it's\nsecret' for column 'v' at row 3", "for column 'v' at row 3"},
		{1292, "Truncated incorrect DOUBLE value: 'secret'", "incorrect DOUBLE value"},
		{1064, "You have an error in your SQL syntax; check the manual near 'secret' at line 1", "SQL syntax"},
		{1526, "Table has no partition for value secret", "no partition"},
		{1644, "secret", "1644"},
		{9999, "Longitude secret is out of range", "9999"},
		{1406, "Data too long for column 'v' at row 1", "column 'v'"},
	} {
		err := redact("INSERT INTO t", &gomysql.MySQLError{Number: c.number, Message: c.message})
		assert.NotContains(t, err.Error(), "secret")
		assert.ErrorContains(t, err, c.kept)
		assert.True(t, isRefusal(err), c.message)
	}
}

func TestNoDefinitionIsShownWithItsPassword(t *testing.T) {
	for _, sql := range []string{
		"CONNECTION='mysql://u:se@cret@host/d/t'", `COMMENT='user "u", password "secret"'`,
		"OPTION_LIST='user=u,password=secret,port=1'",
		"CONNECTION='DSN=d;PWD=secret'", "CREATE USER u IDENTIFIED BY 'it''s secret'", "SOURCE_PASSWORD = 'secret'",
	} {
		assert.NotContains(t, withoutPasswords(sql), "cret")
	}
}

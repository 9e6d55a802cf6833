package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADefinerIsExchanged(t *testing.T) {
	d := definition{SQL: []byte("CREATE ALGORITHM=MERGE DEFINER=`a``@`@`%` SQL SECURITY DEFINER VIEW `v` AS select 'DEFINER=x'")}
	assert.Equal(t, account{"a`@", "%"}, d.definer())
	assert.Equal(t, "CREATE ALGORITHM=MERGE SQL SECURITY DEFINER VIEW `v` AS select 'DEFINER=x'",
		string(d.definedBy(account{}).SQL))
	assert.Equal(t, account{"app", "h"}, d.definedBy(account{"app", "h"}).definer())
}

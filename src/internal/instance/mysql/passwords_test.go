package mysql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPasswordThatIsToStayWorksThroughout(t *testing.T) {
	const retain = " RETAIN CURRENT PASSWORD"
	a, b := digest("a"), digest("b")
	for _, c := range []struct {
		have               dualPassword
		current, alternate string
		want               string
	}{
		{dualPassword{}, "a", "", "IDENTIFIED BY 'a'"},
		{dualPassword{}, "a", "b", "IDENTIFIED BY 'b'; IDENTIFIED BY 'a'" + retain},
		{dualPassword{a, ""}, "a", "", ""},
		{dualPassword{a, ""}, "a", "b", "IDENTIFIED BY 'b'" + retain},
		{dualPassword{b, a}, "a", "b", ""},
		{dualPassword{b, a}, "b", "a", ""},
		{dualPassword{b, a}, "b", "c", "IDENTIFIED BY 'c'" + retain},
		{dualPassword{b, a}, "a", "c", "IDENTIFIED BY 'a'" + retain + "; IDENTIFIED BY 'c'" + retain},
		{dualPassword{b, a}, "c", "a", "IDENTIFIED BY 'a'" + retain + "; IDENTIFIED BY 'c'" + retain},
		{dualPassword{b, a}, "b", "", "DISCARD OLD PASSWORD"},
		{dualPassword{a, ""}, "c", "", "IDENTIFIED BY 'c'" + retain + "; DISCARD OLD PASSWORD"},
	} {
		var clauses []string
		have := c.have
		for _, change := range have.changesTo(c.current, c.alternate) {
			clauses, have = append(clauses, change.clause), change.result
		}
		assert.Equal(t, c.want, strings.Join(clauses, "; "), "%+v", c)
		assert.Empty(t, have.changesTo(c.current, c.alternate), "%+v", c)
	}
}

package report_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// A new reason that is not listed as informational would make resources Degraded, and page their owners. This package
// must not import the engines, so the test reads their source.
func TestOfTheEnginesWarningsOnlyNotBackedUpNeedsAPerson(t *testing.T) {
	source, err := os.ReadFile("../engine/warnings.go")
	require.NoError(t, err)
	var reasons []fault.Reason
	for _, match := range regexp.MustCompile(`fault\.Reason = "(\w+)"`).FindAllSubmatch(source, -1) {
		reason := fault.Reason(match[1])
		reasons = append(reasons, reason)
		assert.Equal(t, reason == "NotBackedUp", fault.NeedsAttention(reason), reason)
	}
	assert.Contains(t, reasons, fault.Waited)
}

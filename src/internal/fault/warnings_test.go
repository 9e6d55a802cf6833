package fault

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A new reason that is not listed as informational would make resources Degraded, and page their owners.
// The test reads the source, so that it sees every reason that is declared.
func TestOnlyTheseWarningsNeedAPerson(t *testing.T) {
	source, err := os.ReadFile("warnings.go")
	require.NoError(t, err)
	var reasons []Reason
	for _, match := range regexp.MustCompile(`Reason = "(\w+)"`).FindAllSubmatch(source, -1) {
		if reason := Reason(match[1]); NeedsAttention(reason) {
			reasons = append(reasons, reason)
		}
	}
	assert.ElementsMatch(t, []Reason{
		PruneFailed, Shrunk, SharedRepository, LeftBehind, UnreadableBackup, NotAdopted, NotBackedUp,
		DamagedBackup, NotRechecked, NotRecorded,
		NotStreaming, ArchiveGap, BaseFailed, ReplayNotTested, CorruptIndex, CollationChanged,
	}, reasons)
}

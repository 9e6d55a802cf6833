package report

import (
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Waited is the reason of the warning that names the sessions which a Job waited for.
const Waited fault.Reason = "Waited"

// informational are the reasons of warnings that need nobody.
var informational = []fault.Reason{
	UnusedPattern, UnverifiedBackup,
	// These are package engine's, which the operator must not import.
	Waited, "FewerConnections", "ScratchDiffers", "NotConsistent", "NotRestored", "RestoredDifferently", "CleanupFailed",
	"SettingTooLow",
}

// NeedsAttention reports whether a warning needs a person. One of an unknown reason does.
func NeedsAttention(reason fault.Reason) bool { return !slices.Contains(informational, reason) }

// FromCatalog reports whether every Job that reads the catalog gives this warning for as long as its cause lasts.
// Only a run can tell that the cause of any other is gone.
func FromCatalog(reason fault.Reason) bool {
	return slices.Contains([]fault.Reason{Shrunk, SharedRepository, UnreadableBackup}, reason)
}

// Good reports whether a backup in this state counts for retention, and can be restored without being named.
func (s State) Good() bool { return s == Verified || s == Incomplete || s == Checksummed }

package backup

import (
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// CatalogWarnings returns what in a catalog needs a person.
func CatalogWarnings(c repository.Catalog) []fault.Problem {
	var problems []fault.Problem
	if b, ok := c.Newest(func(b repository.Backup) bool { return b.Hold != nil }); ok {
		problems = append(problems, fault.Problem{Reason: fault.Shrunk, Message: fmt.Sprintf(
			"%s; backup %s is held until you unpin it, and until then a restore must name its backup", b.Hold, b.ID)})
	}
	if otherWriters := c.OtherWriters(); len(otherWriters) > 0 {
		problems = append(problems, fault.Problem{Reason: fault.SharedRepository, Message: fmt.Sprintf(
			"%s; neither prunes the other's backups, and a restore must name its backup; give each its own destination", otherWriters)})
	}
	// The newest has a verdict of its own to show.
	for _, b := range seq.Filter(c[min(len(c), 1):], repository.Backup.Decayed) {
		problems = append(problems, fault.Problem{Reason: fault.DamagedBackup, Message: fmt.Sprintf(
			"backup %s is no longer good: %s; put the object back and verify the backup, or remove its folder", b.ID, b.Verdict.Message)})
	}
	for _, b := range c {
		if b.Refused != nil {
			problems = append(problems, fault.Problem{Reason: fault.UnreadableBackup, Message: fmt.Sprintf(
				"%v; it is never pruned, so repair or remove its folder", b.Refusal())})
		}
	}
	return problems
}

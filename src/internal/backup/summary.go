package backup

import (
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// Concerns returns what in a catalog needs a person.
func Concerns(c repository.Catalog) []fault.Problem {
	var problems []fault.Problem
	if b, ok := c.Newest(func(b repository.Backup) bool { return b.Hold != nil }); ok {
		problems = append(problems, fault.Problem{Reason: fault.Shrunk, Message: fmt.Sprintf(
			"%s; backup %s is held until you unpin it, and until then a restore must name its backup", b.Hold, b.ID)})
	}
	if otherWriters := c.OtherWriters(); len(otherWriters) > 0 {
		problems = append(problems, fault.Problem{Reason: fault.SharedRepository, Message: fmt.Sprintf(
			"%s; neither prunes the other's backups, and a restore must name its backup; give each its own destination", otherWriters)})
	}
	for _, b := range c {
		if b.Refused != nil {
			problems = append(problems, fault.Problem{Reason: fault.UnreadableBackup, Message: fmt.Sprintf(
				"%v; it is never pruned, so repair or remove its folder", b.Refusal())})
		}
	}
	return problems
}

// StateOf says how far a backup can be trusted.
func StateOf(b repository.Backup) report.State {
	switch {
	case b.Verified():
		return report.Verified
	case b.Good() && b.Verdict.Reason == fault.Incomplete:
		return report.Incomplete
	case b.Good():
		return report.Checksummed
	case b.Verdict == nil && b.Refused == nil:
		return report.Unverified
	}
	return report.Failed
}

// Summarise returns a catalog as the operator is told it, with all its backups.
func Summarise(c repository.Catalog) *report.Repository {
	summary := &report.Repository{}
	for _, b := range c {
		summary.Backups = append(summary.Backups, report.Backup{
			ID: b.ID, Time: b.Time, Rows: b.Rows, Bytes: b.Bytes, Seconds: b.Seconds,
			State: StateOf(b), OnDemand: b.OnDemand, Pinned: b.Pinned, Held: b.Hold != nil,
		})
	}
	if b, ok := c.Newest(repository.Backup.Good); ok {
		summary.LastGood = b.Time
	}
	if b, ok := c.Newest(repository.Backup.Verified); ok {
		summary.LastVerified = b.Time
	}
	if b, ok := c.Newest(func(b repository.Backup) bool { return b.Verdict != nil }); ok {
		summary.Verdict = &report.Verdict{BackupID: b.ID, Reason: b.Verdict.Reason, Message: b.Verdict.Message}
	}
	return summary
}

// Package output words the results of backups and restores, for people and as JSON. The command, the plugin
// and a Job's log all use it.
package output

import (
	"time"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Backup is a backup in JSON output. Its fields are a promise to scripts.
type Backup struct {
	ID           string              `json:"id"`
	Time         time.Time           `json:"time"`
	State        report.State        `json:"state"`
	Good         bool                `json:"good"`
	Rows         int64               `json:"rows"`
	Bytes        int64               `json:"bytes"`
	Databases    []repository.Total  `json:"databases"`
	Source       engine.Info         `json:"source"`
	Recipients   []string            `json:"recipients"`
	Verification *repository.Verdict `json:"verification"`
	OnDemand     bool                `json:"onDemand"`
	Pinned       bool                `json:"pinned"`
	Base         bool                `json:"base,omitempty"`
	Hold         *repository.Hold    `json:"hold,omitempty"`
	// Physical says that it has no dump, and is restored from the archive.
	Physical bool `json:"physical,omitempty"`
	// Error says why the manifest or the verdict cannot be read.
	Error string `json:"error,omitempty"`
	// Omissions are what its verification left out. An encrypted backup shows them only to its key.
	Omissions []engine.Omission `json:"omissions,omitempty"`
	// Warnings are those of the run that has just taken it.
	Warnings []fault.Problem `json:"warnings,omitempty"`
	// RecoveryWindow is as that run left it, if it had point-in-time recovery.
	RecoveryWindow *archive.Window `json:"recoveryWindow,omitempty"`
}

// Describe returns a backup as it is listed.
func Describe(b repository.Backup) Backup {
	l := Backup{
		ID: b.ID, Time: b.Time, State: StateOf(b), Good: b.Good(), Rows: b.Rows, Bytes: b.Bytes,
		Databases: append([]repository.Total{}, b.Databases...), Source: b.Source, Recipients: append([]string{}, b.Recipients...),
		Verification: b.Verdict, OnDemand: b.OnDemand, Pinned: b.Pinned, Base: b.IsBase, Hold: b.Hold, Physical: b.Physical(),
	}
	if b.Refused != nil {
		l.Error = b.Refused.Error()
	}
	return l
}

// DescribeAll lists a catalog. An empty one is [] in JSON.
func DescribeAll(catalog repository.Catalog) []Backup {
	return append([]Backup{}, seq.Map(catalog, Describe)...)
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

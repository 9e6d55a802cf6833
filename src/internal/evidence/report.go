// Package evidence turns a repository's entries into the report that an auditor asks for, and writes that as text or HTML.
package evidence

import (
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// Report covers a span of time. Its JSON is a promise to scripts.
type Report struct {
	Repository string `json:"repository"`
	// From is no earlier than the first thing that is known. It is zero if nothing is.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to"`
	// TimeZone is where the days begin.
	TimeZone string `json:"timeZone"`
	// RecordedSince is set if the recorded runs begin after From. Of the time before, only the backups that are still kept are known.
	RecordedSince time.Time `json:"recordedSince,omitzero"`

	Summary Summary  `json:"summary"`
	Days    []Day    `json:"days"`
	Gaps    []Gap    `json:"gaps"`
	Backups []Backup `json:"backups"`
	// Events are the failures, pins and unpins.
	Events []Event `json:"events"`
	// Unreadable names the files of the evidence that hold no entry.
	Unreadable []string `json:"unreadable,omitempty"`
}

// Summary has a report's totals.
type Summary struct {
	Days         int `json:"days"`
	VerifiedDays int `json:"verifiedDays"`
	FailedRuns   int `json:"failedRuns"`
	// RestoreTests and Rechecks count those that passed.
	RestoreTests int `json:"restoreTests"`
	Rechecks     int `json:"rechecks"`
	// These are of the restore tests whose time is known.
	LastRestoreSeconds    float64 `json:"lastRestoreSeconds,omitempty"`
	MedianRestoreSeconds  float64 `json:"medianRestoreSeconds,omitempty"`
	LongestRestoreSeconds float64 `json:"longestRestoreSeconds,omitempty"`
	// WorstLoss is the longest span without a good backup: what a restore from the backups alone could have lost.
	WorstLoss Span `json:"worstLoss,omitzero"`
}

// Span is a span of time.
type Span struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Seconds int64     `json:"seconds"`
	// Archived says that the archive could restore every moment of it.
	Archived bool `json:"archived,omitempty"`
}

// Gap is a span without a verified backup that is longer than the schedule allows.
type Gap struct {
	Span
	// Ongoing says that it lasts to the report's end.
	Ongoing bool `json:"ongoing,omitempty"`
	// Reasons are those of the runs in it that failed or gave no verified backup. With none, no run reached the store.
	Reasons []fault.Reason `json:"reasons"`
}

// State says how far a backup, or the best of a day, could be trusted.
type State string

// The states. Good is a backup that passed, but was not restored and compared in full.
const (
	Verified State = "verified"
	Good     State = "good"
	Failed   State = "failed"
	// None is a day on which no run was recorded, and Unrecorded one before the first recorded run.
	None       State = "none"
	Unrecorded State = "unrecorded"
)

// Day is one day of the calendar.
type Day struct {
	Date       string `json:"date"`
	State      State  `json:"state"`
	Backups    int    `json:"backups"`
	FailedRuns int    `json:"failedRuns,omitempty"`
	// Bytes and RestoreSeconds are the highest among its good backups.
	Bytes          int64   `json:"bytes,omitempty"`
	RestoreSeconds float64 `json:"restoreSeconds,omitempty"`
}

// Backup is a backup that was verified, with any result, whether or not it is still kept.
type Backup struct {
	repository.BackupFacts
	// State is the best that it has had. Damage that was found later is among the events.
	State          State        `json:"state"`
	Reason         fault.Reason `json:"reason"`
	RestoreSeconds float64      `json:"restoreSeconds,omitempty"`
	Kept           bool         `json:"kept"`
	Pruned         time.Time    `json:"pruned,omitzero"`
}

// Event is an entry that a person should see.
type Event struct {
	Time    time.Time         `json:"time"`
	Action  repository.Action `json:"action"`
	Result  repository.Result `json:"result"`
	Backup  string            `json:"backup,omitempty"`
	Reason  fault.Reason      `json:"reason,omitempty"`
	Message string            `json:"message,omitempty"`
}

// Package report is what a Job tells the operator. A report travels as the termination message
// of the Job's container, so Jobs need no API token.
//
// Within a Version, fields are only added. A reader ignores those that it does not know.
package report

import (
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Version is the newest format that this program reads, and the one that it writes.
const Version = 1

// MaxBackups is how many backups a report lists at most.
const MaxBackups = 10

// Report is the outcome of one Job. A Job that failed still reports all that it learned before.
type Report struct {
	Version  int       `json:"v"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// Failure is nil if, and only if, the Job did its work.
	Failure *fault.Problem `json:"failure,omitempty"`
	// Warnings fail no Job; fault.NeedsAttention tells which need a person. Encode merges those that have the same reason.
	Warnings []fault.Problem `json:"warnings,omitempty"`

	Server *Server `json:"server,omitempty"`
	// Databases are those that a run covers. Encode may cut the list; DatabaseCount stays whole.
	Databases     []string `json:"databases,omitempty"`
	DatabaseCount int      `json:"databaseCount,omitempty"`

	// BackupID is the backup that a run wrote, or that a restore chose.
	BackupID string   `json:"backupID,omitempty"`
	Restore  *Restore `json:"restore,omitempty"`
	// Repository is nil if the repository was not read, which never means that it is empty.
	Repository *Repository `json:"repository,omitempty"`
}

// Server describes the database server.
type Server struct {
	// Flavor is the name of the server's stock image: postgres, mysql or mariadb.
	Flavor string `json:"flavor"`
	// Version is the server's own, such as "16.4".
	Version string `json:"version"`
	// Major is the tag of the stock image that matches the server, such as "16".
	Major string `json:"major"`
	// Identity is the same for a primary and its replicas, and differs between unrelated servers.
	Identity string `json:"identity,omitempty"`
	// Bytes is the size on disk of the databases that a run covers.
	Bytes int64 `json:"bytes,omitempty"`
}

// Restore is what a restore, or its plan, found and did.
type Restore struct {
	// Already says that the target bears this restore's key: it was done before, and nothing else is set.
	Already    bool      `json:"already,omitempty"`
	BackupTime time.Time `json:"backupTime,omitzero"`
	// ToolsMajor is the tag of the oldest stock image that can read the backup and serve the target.
	ToolsMajor string `json:"toolsMajor,omitempty"`
	// Databases are those that were put in place, also before a failure. Encode may cut the list; Rows stays whole.
	Databases []Restored `json:"databases,omitempty"`
	Rows      int64      `json:"rows,omitempty"`
	// Blocked is set by a plan if sessions would now keep a Replace waiting, and names them.
	Blocked string `json:"blocked,omitempty"`
	// MarksLost is the ID of the backup that the target was bootstrapped from, if that has no record of finished restores.
	MarksLost string `json:"marksLost,omitempty"`
	// ReplayMajor is set if the rows come from a replay. It is the tag of the one stock image that can do that, and ReplayBytes the room.
	ReplayMajor string `json:"replayMajor,omitempty"`
	ReplayBytes int64  `json:"replayBytes,omitempty"`
	// Files says that the replay can fill the data directory that the Job was asked about.
	Files bool `json:"files,omitempty"`
}

// Restored is one database of a restore.
type Restored struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Displaced names the databases or schemas that keep what Replace set aside.
	Displaced []string `json:"displaced,omitempty"`
}

// Repository summarises the catalog as the Job left it.
type Repository struct {
	// Backups are the newest, newest first. Encode may cut the list; the fields below cover them all.
	Backups []Backup `json:"backups,omitempty"`
	// LastGood is the snapshot time of the newest good backup.
	LastGood time.Time `json:"lastGood,omitzero"`
	// LastVerified is the snapshot time of the newest backup that was restored, compared and complete.
	LastVerified time.Time `json:"lastVerified,omitzero"`
	// RestoreTestSeconds is how long the newest restore test that passed took, if that is known.
	RestoreTestSeconds float64 `json:"restoreTestSeconds,omitempty"`
	// Verdict is that of the newest backup that has one.
	Verdict *Verdict `json:"verdict,omitempty"`
	// Space is set for a repository on a file system.
	Space *Space `json:"space,omitempty"`
	// Window is set by a run or a check that has point-in-time recovery, and has read the archive.
	Window *Window `json:"window,omitempty"`
}

// Space is the room on a file system, in bytes.
type Space struct {
	Free  int64 `json:"free"`
	Total int64 `json:"total"`
}

// Backup is one entry of the catalog.
type Backup struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Rows     int64     `json:"rows"`
	Bytes    int64     `json:"bytes"`
	Seconds  int64     `json:"seconds,omitempty"`
	State    State     `json:"state"`
	OnDemand bool      `json:"onDemand,omitempty"`
	Pinned   bool      `json:"pinned,omitempty"`
	Held     bool      `json:"held,omitempty"`
}

// State says how far a backup can be trusted.
type State string

// The states of a backup. Verified, Incomplete and Checksummed are good.
const (
	Verified    State = "Verified"
	Incomplete  State = "Incomplete"
	Checksummed State = "Checksummed"
	Unverified  State = "Unverified"
	Failed      State = "Failed"
)

// Good reports whether a backup in this state counts for retention, and can be restored without being named.
func (s State) Good() bool { return s == Verified || s == Incomplete || s == Checksummed }

// Verdict is the result of verifying one backup.
type Verdict struct {
	BackupID string `json:"backupID"`
	// Reason is RowsMatch or RestoredInParts, or says why the backup is not verified: fault.Mismatch, fault.Damaged or
	// RestoreFailed for a bad backup; fault.Incomplete, ChecksumOnly, TooLarge or fault.MissingExtension for a good one.
	Reason  fault.Reason `json:"reason"`
	Message string       `json:"message,omitempty"`
}

// Package restorespec declares the options of a restore, once. The command's flags and the operator fill them
// in, a Job's spec carries them, and the backup service and the engines act on them.
package restorespec

import "time"

// Options say what to restore and how. The JSON names are part of the contract between the operator and its Jobs.
type Options struct {
	// Key, if set, is recorded on the target, and a restore that finds it there changes nothing. It has no white space.
	Key string `json:"key"`
	// Copy, in place of Key and Replace, names a DatabaseCopy as namespace/name. The restore then replaces only what that
	// has put there, and drops what it displaced the time before.
	Copy string `json:"copy,omitempty"`
	// Databases default to all.
	Databases []Rename `json:"databases,omitempty"`
	// KeepNames restores a backup's only database under its own name, and not into the connection's database.
	KeepNames bool `json:"keepNames,omitempty"`
	// Tables, if any, are restored alone, and the rest of the target is left as it is.
	Tables []string `json:"tables,omitempty"`
	// Replace sets aside a target that exists, or with Tables, each table that exists.
	Replace bool `json:"replace,omitempty"`
	// Disconnect ends the sessions that stand in the way of Replace. Without it, the restore waits for them
	// for at most SessionWait, and then fails with fault.TargetInUse.
	Disconnect  bool          `json:"disconnect,omitempty"`
	SessionWait time.Duration `json:"patience,omitempty"`
	// OwnAll gives everything to the restoring user, in place of the source's owners and grants.
	OwnAll bool `json:"ownAll,omitempty"`
	// NewOwner is for filling a new server. It names an existing user who gets the whole database, unless it was
	// that user's on the source too, and takes a superuser. A repository that holds nothing is then fault.RepositoryEmpty.
	NewOwner string `json:"heir,omitempty"`
	// OtherOwners are further existing users. A database that was one's on the source stays so, despite NewOwner.
	OtherOwners []string `json:"otherOwners,omitempty"`
	// KeepGoing leaves out each statement that the server rejects, and lists it. Without it, the first one fails the restore.
	KeepGoing bool `json:"keepGoing,omitempty"`
	// AcceptLoss also keeps going past damaged objects and rows that differ. Each such table keeps the rows that
	// did load, and is listed. It needs KeepGoing, and is for a backup that the user has named.
	AcceptLoss bool `json:"acceptLoss,omitempty"`
}

// Rename picks a database of the backup, and if As is set, gives it another name.
type Rename struct {
	Name string `json:"name"`
	As   string `json:"as,omitempty"`
}

// ScratchBytesFor returns the room that a scratch server needs to restore databases of that size on disk:
// their rows and indexes, sort files while an index is built, and the server's own log.
func ScratchBytesFor(databaseBytes int64) int64 {
	return databaseBytes*3/2 + 512<<20
}

package fault

import "slices"

// Reasons of warnings about a run or a repository.
const (
	PruneFailed Reason = "PruneFailed"
	// Shrunk stands for as long as a backup is held because a later one has under half its rows.
	Shrunk Reason = "Shrunk"
	// SharedRepository stands for as long as two servers both write to the repository.
	SharedRepository Reason = "SharedRepository"
	// LeftBehind says which backups a purge left, and why.
	LeftBehind Reason = "LeftBehind"
	// UnreadableBackup names a folder whose manifest or verdict is refused, or whose manifest has gone missing.
	UnreadableBackup Reason = "UnreadableBackup"
	// DamagedBackup names a backup that was good, until an object was read back and did not match its checksum.
	DamagedBackup Reason = "DamagedBackup"
	// NotRechecked says why a run could not read an older backup back.
	NotRechecked Reason = "NotRechecked"
	// NotRecorded says why an entry is missing from the repository's evidence.
	NotRecorded Reason = "NotRecorded"
	// ShortKey says that a masking key could be guessed.
	ShortKey Reason = "ShortKey"
	// NotAdopted names a server that a run was told to adopt, and could not.
	NotAdopted Reason = "NotAdopted"
	// UnverifiedBackup says that a restore was told to use a backup that is not good.
	UnverifiedBackup Reason = "UnverifiedBackup"
	// UnusedPattern names a pattern of tables to exclude, of objects to ignore or of columns to mask that matches nothing.
	UnusedPattern Reason = "UnusedPattern"
)

// Reasons of warnings about the archive of the log.
const (
	// NotStreaming says that no streamer is at work, or that the log did not reach the store in time.
	NotStreaming Reason = "NotStreaming"
	// ArchiveGap names a span that a run found it cannot restore.
	ArchiveGap Reason = "ArchiveGap"
	// BaseFailed says why a base that was due was not taken.
	BaseFailed Reason = "BaseFailed"
	// ReplayImpossible names the setting that keeps every run from proving the archive.
	ReplayImpossible Reason = "ReplayImpossible"
	// ReplayNotTested says why this run did not prove the archive.
	ReplayNotTested Reason = "ReplayNotTested"
	// ArchiveHoldsAll says that the archive has data which the backups leave out, or is not encrypted.
	ArchiveHoldsAll Reason = "ArchiveHoldsAll"
	// ArchiveLeftAlone says that a run without point-in-time recovery found an archive.
	ArchiveLeftAlone Reason = "ArchiveLeftAlone"
	// CorruptIndex names indexes that are corrupt in the server's files.
	CorruptIndex Reason = "CorruptIndex"
	// CollationChanged says that recovered files have indexes that were sorted by another library.
	CollationChanged Reason = "CollationChanged"
)

// Reasons of the warnings that engines give.
const (
	// NotBackedUp names a database, rows or a definition that a run could not take.
	NotBackedUp Reason = "NotBackedUp"
	// NotConsistent names tables that may not be from the same moment as the others.
	NotConsistent Reason = "NotConsistent"
	// Waited names the sessions that a run had to wait for.
	Waited Reason = "Waited"
	// FewerConnections says that the work was slower than it could have been.
	FewerConnections Reason = "FewerConnections"
	// ScratchDiffers names what the scratch server lacks, and what was done in its place.
	ScratchDiffers Reason = "ScratchDiffers"
	// NotRestored names something that a restore skips even without KeepGoing.
	NotRestored Reason = "NotRestored"
	// RestoredDifferently names something that a restore made otherwise than it was on the source.
	RestoredDifferently Reason = "RestoredDifferently"
	// SettingTooLow names a setting of the target server that should be raised for this restore.
	SettingTooLow Reason = "SettingTooLow"
	// CleanupFailed names something temporary that could not be removed.
	CleanupFailed Reason = "CleanupFailed"
)

// A log record with the key LockWaitKey says that a run waits for another session, which its message names, or that it
// has ceased to. The operator reads these records, as a Job can report only when it ends.
const (
	LockWaitKey     = "lockWait"
	LockWaitOngoing = "ongoing"
	LockWaitOver    = "over"
)

// informational are the reasons of warnings that need nobody.
var informational = []Reason{
	ShortKey, UnusedPattern, UnverifiedBackup, ReplayImpossible, ArchiveHoldsAll, ArchiveLeftAlone,
	Waited, FewerConnections, ScratchDiffers, NotConsistent, NotRestored, RestoredDifferently, CleanupFailed, SettingTooLow,
}

// NeedsAttention reports whether a warning needs a person. One of an unknown reason does.
func NeedsAttention(reason Reason) bool { return !slices.Contains(informational, reason) }

// FromCatalog reports whether every Job that reads the catalog gives this warning for as long as its cause lasts.
// Only a run can tell that the cause of any other is gone.
func FromCatalog(reason Reason) bool {
	return slices.Contains([]Reason{Shrunk, SharedRepository, UnreadableBackup, DamagedBackup}, reason)
}

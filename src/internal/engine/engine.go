// Package engine is the interface between a backup and a kind of database server.
package engine

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// Engine is one kind of database server.
type Engine interface {
	// Connect logs in and learns what the server is. The endpoint's database need not exist.
	Connect(ctx context.Context, at endpoint.Endpoint) (Server, error)
	// StartScratch starts an empty server of this major version or a later one, to verify a backup in.
	// It fails with fault.ToolMissing or fault.ToolTooOld if there is no such server program.
	StartScratch(ctx context.Context, opts ScratchOptions) (Scratch, error)
	// Export writes a database, or some of its tables, as plain SQL. The script commits only at its
	// end, so one that was cut short by an error loads nothing, or where a CREATE commits, no rows.
	Export(ctx context.Context, db Database, from Source, opts ExportOptions, to io.Writer) error
	// DescribeTables reads the columns and foreign keys of all tables from the backup's schema.
	DescribeTables(ctx context.Context, db Database, from Source) ([]mask.Table, error)
	// SumBasis returns what a table's RowSum was taken over.
	SumBasis(t Table) (SumBasis, error)
}

// ExportOptions shape an export.
type ExportOptions struct {
	// Tables, if any, are the only ones that are written. They are names for Database.Select.
	Tables []string
	// Mask is as in RestoreOptions.
	Mask *mask.Plan
}

// Server is a database server that has accepted our login. It holds no session of its own.
type Server interface {
	Info() Info
	// Databases returns the named databases with their sizes, or with no names, all but the system's.
	// It warns of any that it then has to leave out.
	Databases(ctx context.Context, names []string, work Work) ([]Size, error)
	// CheckTools tests that the vendor's tools are at hand and can dump this server.
	CheckTools(ctx context.Context) error
	// CheckDump tests, without reading rows, that Dump would be allowed to read them all.
	CheckDump(ctx context.Context, database string, opts DumpOptions) error
	// Lock takes a lock that ends with our session, or fails with fault.Locked.
	Lock(ctx context.Context, name string, work Work) (Lock, error)
	// Dump writes a database as of one snapshot. After an error that Is ErrRetry, another try may pass.
	Dump(ctx context.Context, database string, to Sink, opts DumpOptions) (Database, error)
	// Marks returns what earlier restores have left on any database of the server.
	Marks(ctx context.Context) ([]Mark, error)
	// AddMark adds a mark to the database that it names.
	AddMark(ctx context.Context, mark Mark) error
	// Drop drops a database. With disconnect, it ends the sessions in its way.
	Drop(ctx context.Context, database string, disconnect bool) error
	// PlanRestore says what a restore would need. It needs none of the vendor's tools itself.
	PlanRestore(ctx context.Context, db Database, opts RestoreOptions) (Plan, error)
	// PrepareRestore checks privileges and the target, and changes nothing.
	PrepareRestore(ctx context.Context, db Database, from Source, opts RestoreOptions) (Restore, error)
}

// ErrRetry marks a failure that came from other work on the server, such as a schema change.
var ErrRetry = errors.New("disturbed by other work on the server")

// ErrNoRoom marks a restore that filled the server's disk.
var ErrNoRoom = errors.New("the server ran out of disk space")

// ErrRejected marks a restore in which the server refused what the backup holds, as opposed to one
// that lost its connection or its store.
var ErrRejected = errors.New("the server rejected part of the backup")

// Info describes a server.
type Info struct {
	// Flavor is the name of the stock image, and Major its tag.
	Flavor  string `json:"flavor"`
	Major   string `json:"major"`
	Version string `json:"version"`
	// Identity is the same for a primary and its replicas, and differs between unrelated servers.
	Identity string `json:"identity"`
	// Instance is set where the server has no such name. Identity then names this instance alone, until a
	// repository's catalog has told whose backups it continues.
	Instance Instance `json:"instance,omitzero"`
}

// Size is a database's size on disk.
type Size struct {
	Name  string
	Bytes int64
}

// Sink takes the objects of one database. It is safe for concurrent use.
type Sink interface {
	// Put stores what write writes, and returns the name by which a Source finds it. It may call write
	// again, which must then start over.
	Put(ctx context.Context, name string, write func(io.Writer) error) (string, error)
}

// Source gives objects back. It is safe for concurrent use.
type Source interface {
	// Read passes an object to read. If the object is not as it was stored, Read fails with
	// fault.Damaged, whatever read returned, so nothing that read did may count before then.
	Read(ctx context.Context, name string, read func(io.Reader) error) error
}

// Work is how long work is carried out and shown.
type Work struct {
	// Jobs is the number of connections that move rows.
	Jobs int
	// Compressors is how many parts of a base are compressed and stored at once.
	Compressors int
	Log         *slog.Logger
	Meter       progress.Meter
	// Warnings collects what Warn is given. It may be nil.
	Warnings *Warnings
}

// DumpOptions shape a dump.
type DumpOptions struct {
	Work
	// ExcludeTableData holds patterns for MatchTable.
	ExcludeTableData []string
	// ChunkBytes is how much of a table on disk goes into one chunk. Zero picks a size.
	ChunkBytes int64
	// Tables, if any, are the only ones whose rows are taken. They are names for Database.Select.
	Tables []string
	// SumsOnly reads the rows and stores nothing.
	SumsOnly bool
	// LogLogin, if set, is a login that may stream the log. With it, a dump tells its Position if it can.
	LogLogin *endpoint.Endpoint
}

// RestoreOptions shape the restore of one database.
type RestoreOptions struct {
	Work
	// Target is the name that the database gets.
	Target string
	// Options are the whole restore's. With a Key, Commit will be given a Mark. Without KeepGoing, a rejected
	// statement fails Load with ErrRejected.
	restorespec.Options
	// Scratch says that the server is a scratch server, and the restore will not be committed. It implies KeepGoing.
	Scratch bool
	// PartBytes, if set on a scratch server, has the rows loaded, read back and removed in parts of about this size.
	// Indexes and constraints are then made on empty tables, and listed as MadeEmpty.
	PartBytes int64
	// DamagedObjects name the stored objects that must not be read. The caller has taken them out of the
	// tables' Chunks; if one of them holds the schema, the engine restores what it can without it.
	DamagedObjects []string
	// Mask, if set, is applied to the rows before the server gets them. Whatever else could hold a row's value or a
	// login is left out, and scheduled jobs are off. It excludes KeepGoing.
	Mask *mask.Plan
}

// Plan is what a restore would need.
type Plan struct {
	// ToolsMajor is the oldest version of the vendor's tools that reads the backup and serves this server.
	// Their flavor is the server's. An engine that restores without them gives the server's own version.
	ToolsMajor string
	// Blocked names the sessions that Replace would now have to wait for, if any.
	Blocked string
}

// Restore is the restore of one database. Nobody sees any of it before Commit.
type Restore interface {
	// Load restores and compares the rows with the backup's sums, or fails with fault.Mismatch.
	Load(ctx context.Context) error
	// Omissions returns what Load and Commit have left out so far.
	Omissions() []Omission
	// Commit puts what was loaded in place, together with the mark if there is one, in one step. A whole
	// database also gets the marks that it had when it was backed up.
	Commit(ctx context.Context, mark *Mark) (Restored, error)
	// Close removes all that was loaded and not committed.
	Close()
}

// Restored is the outcome of a restore.
type Restored struct {
	Database string `json:"database"`
	Tables   int    `json:"tables"`
	// Rows is the number of rows that were loaded.
	Rows int64 `json:"rows"`
	// Displaced names the databases or schemas in which what Replace set aside is kept.
	Displaced []string `json:"displaced,omitempty"`
}

// Mark records on the target that a restore has been done. It is part of the stored format.
type Mark struct {
	// Key names the restore, in one word.
	Key      string `json:"key"`
	BackupID string `json:"backup"`
	// Last is set on the last database of the restore.
	Last bool `json:"complete"`
	// Database is where Marks found it.
	Database string `json:"-"`
}

// MarksLost is the Key of the mark on a new server's database that was filled from a backup which has no record of marks.
// Any restore may have been done before that backup.
const MarksLost = "marks-lost"

// CopyKeyPrefix begins the Key of the mark by which a DatabaseCopy knows its own database. Unlike other marks, it
// does not outlast the next restore of the whole database, and does not come back with a backup.
const CopyKeyPrefix = "copy:"

// ScratchOptions place a scratch server.
type ScratchOptions struct {
	// Flavor and Major are the source's, as in Info.
	Flavor, Major string
	// DataDir and SocketDir are existing directories, in which the server makes and removes its own.
	// Empty means the temporary directory.
	DataDir   string
	SocketDir string
}

// Scratch is a running scratch server.
type Scratch interface {
	Endpoint() endpoint.Endpoint
	// Stop ends the server and removes its files.
	Stop()
}

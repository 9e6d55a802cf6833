package repository

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// The evidence is a folder for each month, with a file for each entry. None is ever changed, so writers need no lock.
const (
	evidenceFolder = "history"
	monthLayout    = "2006-01"
	entrySuffix    = ".json"
	// entryParallelism is high, as a year of hourly runs has some 35,000 entries.
	entryParallelism = 32
	// mostRemoved keeps an entry within maxRecordBytes.
	mostRemoved = 1000
)

var monthPattern = regexp.MustCompile(`^\d{4}-\d{2}/$`)

// Action is what an Entry tells of.
type Action string

// The actions. A Verification by restore is a restore test, and a Recheck reads an older backup back.
const (
	Run          Action = "run"
	Verification Action = "verification"
	Recheck      Action = "recheck"
	Pruning      Action = "prune"
	Pinning      Action = "pin"
	Unpinning    Action = "unpin"
)

// Entry records something that was done, and outlives the backup that it was done to. Like a manifest it is never
// encrypted, and beside encrypted backups it names no table.
type Entry struct {
	// Time is when the action ended, and Seconds how long a run or a restore test took.
	Time    time.Time    `json:"time"`
	Seconds float64      `json:"seconds,omitempty"`
	Action  Action       `json:"action"`
	Result  Result       `json:"result"`
	Reason  fault.Reason `json:"reason,omitempty"`
	Message string       `json:"message,omitempty"`
	Backup  BackupFacts  `json:"backup,omitzero"`
	// Method is that of a Verification, and Verified says that it compared all rows and made every object.
	Method   Method `json:"method,omitempty"`
	Verified bool   `json:"verified,omitempty"`
	// ArchivedSince is how far back from a Run the archive could restore every moment.
	ArchivedSince time.Time `json:"archivedSince,omitzero"`
	// Removed are the IDs of the backups that a Pruning removed.
	Removed []string `json:"removed,omitempty"`
}

// BackupFacts are what stays known of a backup once it is pruned.
type BackupFacts struct {
	ID            string    `json:"id"`
	Time          time.Time `json:"time,omitzero"`
	Databases     []string  `json:"databases,omitempty"`
	Rows          int64     `json:"rows,omitempty"`
	Bytes         int64     `json:"bytes,omitempty"`
	MaxAgeSeconds int64     `json:"maxAgeSeconds,omitempty"`
}

// Facts names only the first databases of many.
func (m Manifest) Facts() BackupFacts {
	const mostDatabases = 50
	names := seq.Map(m.Databases[:min(len(m.Databases), mostDatabases)], func(t Total) string { return t.Name })
	return BackupFacts{m.ID, m.Time, names, m.Rows, m.Bytes, m.MaxAgeSeconds}
}

// Entry returns the verdict as an entry on a backup. Its Message is for the caller to withhold.
func (v Verdict) Entry(action Action, of Manifest) Entry {
	return Entry{
		Time: v.Time, Seconds: v.RestoreSeconds, Action: action, Result: v.Result, Reason: v.Reason, Message: v.Message,
		Backup: of.Facts(), Method: v.Method, Verified: v.complete(),
	}
}

// Record adds an entry to the evidence.
func (r *Repository) Record(ctx context.Context, e Entry) error {
	e.Time, e.Message = e.Time.UTC(), e.Message[:min(len(e.Message), maxMessageBytes)]
	for removed := e.Removed; ; {
		count := min(len(removed), mostRemoved)
		e.Removed, removed = removed[:count], removed[count:]
		err := putRecord(ctx, r, path.Join(evidenceFolder, e.Time.Format(monthLayout)), NewID(e.Time)+entrySuffix, e)
		if err != nil || len(removed) == 0 {
			return err
		}
	}
}

// Evidence is entries, oldest first.
type Evidence struct {
	Entries []Entry
	// Unreadable are the keys of the files that hold no entry.
	Unreadable []string
}

// Evidence returns the entries from since on, and before that at least back to the last verified backup.
func (r *Repository) Evidence(ctx context.Context, since time.Time) (all Evidence, err error) {
	months, err := r.evidenceMonths(ctx)
	if err != nil {
		return all, err
	}
	reachesBack := func(e Entry) bool { return e.Verified && e.Backup.Time.Before(since) && e.Time.Before(since) }
	for i := len(months) - 1; i >= 0 && !slices.ContainsFunc(all.Entries, reachesBack); i-- {
		if err := r.readMonth(ctx, months[i], &all); err != nil {
			return Evidence{}, err
		}
	}
	slices.SortStableFunc(all.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return all, nil
}

func (r *Repository) evidenceMonths(ctx context.Context) ([]string, error) {
	names, err := r.store.List(ctx, evidenceFolder)
	return seq.Map(seq.Filter(names, monthPattern.MatchString), func(month string) string { return path.Join(evidenceFolder, month) }), err
}

func isEntry(name string) bool {
	id, found := strings.CutSuffix(name, entrySuffix)
	return found && IsID(id)
}

func (r *Repository) readMonth(ctx context.Context, folder string, into *Evidence) error {
	names, err := r.store.List(ctx, folder)
	if err != nil {
		return err
	}
	names = seq.Filter(names, isEntry)
	files := make([][]byte, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(entryParallelism)
	for i, name := range names {
		group.Go(func() (err error) {
			files[i], _, err = r.get(ctx, path.Join(folder, name), maxRecordBytes)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, data := range files {
		var e Entry
		if json.Unmarshal(withoutBOM(data), &e) != nil || !e.Time.Truncate(time.Second).Equal(timeOf(names[i])) {
			into.Unreadable = append(into.Unreadable, path.Join(folder, names[i]))
		} else {
			into.Entries = append(into.Entries, e)
		}
	}
	return nil
}

// IsUsed says whether a run has ever left a backup or an entry here.
func (r *Repository) IsUsed(ctx context.Context) (bool, error) {
	names, err := r.store.List(ctx, "")
	return len(backupFolders(names)) > 0 || slices.Contains(names, evidenceFolder+"/"), err
}

// removeEvidence is for a repository that is being purged.
func (r *Repository) removeEvidence(ctx context.Context) error {
	months, err := r.evidenceMonths(ctx)
	if err != nil {
		return err
	}
	for _, month := range months {
		err := r.deleteIn(ctx, month, func(name string) bool { return isEntry(name) || strings.HasSuffix(name, store.PartialSuffix) })
		if err != nil {
			return err
		}
	}
	return nil
}

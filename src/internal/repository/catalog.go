package repository

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Backup is a folder that has a manifest, or has lost it.
type Backup struct {
	// Manifest is without its Objects, which Open reads again. If the manifest is refused, it has
	// only the ID, and the Time that the ID tells.
	Manifest
	// Verdict is nil if the backup has not been verified.
	Verdict *Verdict
	// Pinned says that a user has pinned it, and IsBase that the archive has.
	Pinned, IsBase bool
	Hold           *Hold
	// Adopted says that the user has declared its server retired.
	Adopted bool
	// Refused says why the manifest or the verdict cannot be read. Such a backup is left alone.
	Refused error
}

// Good says whether the backup has a manifest and a passing verdict.
func (b Backup) Good() bool {
	return b.Refused == nil && b.Verdict != nil && b.Verdict.Result == Passed
}

// Verified says whether the backup was restored, all its rows matched, and every object could be made.
func (b Backup) Verified() bool { return b.Good() && b.Verdict.complete() }

func (b Backup) everPassed() bool { return b.Good() || b.Verdict != nil && b.Verdict.PassedBefore }

// restoreTested says whether the backup passed a restore, and at most a checksum has failed since.
func (b Backup) restoreTested() bool {
	v := b.Verdict
	if v != nil && v.BeforeDamage != nil {
		v = v.BeforeDamage
	}
	return v != nil && v.Result == Passed && v.Method == ByRestore
}

// mayRestore says whether the backup is good or may yet prove so. Only rows that differed from the start rule that out.
func (b Backup) mayRestore() bool {
	return b.Refused == nil && (b.everPassed() || b.Verdict == nil || b.Verdict.Reason != fault.Mismatch)
}

// Catalog is a repository's backups, newest first.
type Catalog []Backup

// Newest returns the newest backup that passes the test.
func (c Catalog) Newest(test func(Backup) bool) (Backup, bool) {
	if i := slices.IndexFunc(c, test); i >= 0 {
		return c[i], true
	}
	return Backup{}, false
}

func (c Catalog) sort() {
	slices.SortFunc(c, func(a, b Backup) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
}

// Catalog reads the catalog. If any part of the store cannot be read it fails, and never gives less.
func (r *Repository) Catalog(ctx context.Context) (Catalog, error) {
	ids, err := r.Folders(ctx)
	if err != nil {
		return nil, err
	}
	adoptions, err := r.Adoptions(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	catalog, err := r.describeCached(ctx, ids)
	if err != nil {
		return nil, err
	}
	catalog.sort()
	return catalog.Adopting(adoptions), nil
}

func (r *Repository) describeAll(ctx context.Context, ids []string) (catalog Catalog, err error) {
	found := make([]*Backup, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, id := range ids {
		group.Go(func() (err error) {
			found[i], err = r.describe(ctx, id)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, b := range found {
		if b != nil {
			catalog = append(catalog, *b)
		}
	}
	return catalog, nil
}

// Empty reports whether there is no archive, and no folder is named like a backup: not even one that lacks its manifest.
func (r *Repository) Empty(ctx context.Context) (bool, error) {
	names, err := r.store.List(ctx, "")
	return err == nil && len(backupFolders(names)) == 0 && !slices.Contains(names, archiveFolder+"/"), err
}

// Folders returns the folders that are named like backups.
func (r *Repository) Folders(ctx context.Context) ([]string, error) {
	names, err := r.store.List(ctx, "")
	return backupFolders(names), err
}

func backupFolders(names []string) (ids []string) {
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, "/"); ok && idPattern.MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// describe returns nil for the folder of an unfinished run or removal. It refuses a backup only on a second
// reading, since the first may have been garbled on its way, or have fallen between two writes.
func (r *Repository) describe(ctx context.Context, id string) (*Backup, error) {
	b, err := r.readRecords(ctx, id)
	if err == nil && b != nil && b.Refused != nil {
		return r.readRecords(ctx, id)
	}
	return b, err
}

// readRecords asks for each file by name, so that a listing that was cut short cannot lose a pin.
func (r *Repository) readRecords(ctx context.Context, id string) (*Backup, error) {
	b, err := r.readManifest(ctx, id)
	if b == nil {
		return nil, err
	}
	b.Objects = nil
	data, found, err := r.get(ctx, path.Join(id, verdictFile), maxRecordBytes)
	if err != nil {
		return nil, err
	} else if found && b.Refused == nil {
		b.Verdict, b.Refused = parseVerdict(data, id)
	}
	pins, err := r.readPins(ctx, id)
	if err != nil {
		return nil, err
	}
	b.Pinned, b.IsBase = pins.User, pins.Archive
	if data, found, err = r.get(ctx, path.Join(id, holdFile), maxRecordBytes); found {
		b.Hold = &Hold{}
		_ = json.Unmarshal(data, b.Hold) // a hold holds, whatever it says
	}
	return b, err
}

// readManifest returns a backup with only its Manifest or Refused, and nil if the folder holds none.
func (r *Repository) readManifest(ctx context.Context, id string) (*Backup, error) {
	data, found, err := r.get(ctx, path.Join(id, manifestFile), maxManifestBytes)
	if err != nil {
		return nil, err
	}
	b := &Backup{Refused: errManifestLost}
	if found {
		b.Manifest, b.Refused = ParseManifest(data, id, time.Now())
	} else if lost, err := r.hasLostManifest(ctx, id); !lost {
		return nil, err
	}
	if b.Refused != nil {
		b.ID, b.Time = id, timeOf(id).Add(time.Second) // an ID's time is rounded down
	}
	return b, nil
}

var errManifestLost = fmt.Errorf("its %s is missing, though its run had finished and its data is there", manifestFile)

// hasLostManifest says whether a folder without a manifest holds the data of a finished backup.
func (r *Repository) hasLostManifest(ctx context.Context, id string) (bool, error) {
	if finished, err := r.hasAny(ctx, id, verdictFile, pinFile, holdFile); !finished {
		return false, err
	}
	names, err := r.store.List(ctx, id)
	return err == nil && slices.ContainsFunc(names, objectPattern.MatchString), err
}

func (r *Repository) hasAny(ctx context.Context, id string, names ...string) (bool, error) {
	for _, name := range names {
		if _, found, err := r.get(ctx, path.Join(id, name), 0); err != nil || found {
			return err == nil, err
		}
	}
	return false, nil
}

// Find returns one backup by its ID.
func (r *Repository) Find(ctx context.Context, id string) (Backup, error) {
	if !idPattern.MatchString(id) {
		return Backup{}, fault.Errorf(fault.InvalidInput, "%q is not a backup's ID, which looks like 20260102T030405Z-a1b2c3", id)
	}
	b, err := r.describe(ctx, id)
	if err != nil {
		return Backup{}, err
	}
	if b == nil {
		return Backup{}, fault.Errorf(fault.NoBackup, "the repository has no backup %s", id)
	}
	return *b, nil
}

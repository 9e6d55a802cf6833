package repository

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/version"
)

// A run reads the catalog several times, at four requests for each backup. So in a large repository it keeps the records of
// the older good backups in one file. The listing of the store still says which backups exist, and a backup is read
// afresh before it is pruned.
//
// Whoever changes a backup first leaves a note of that. What is changed without one, by hand or by release 0.1.0, shows when
// that backup next has its turn to be read.
const (
	catalogKind = "catalog"
	changeKind  = "changed"
	// uncachedBackups is the most that are all read each time.
	uncachedBackups = 20
	// newestRead and oldestRead are read afresh by each run: the newest backups, and those that were read longest ago.
	newestRead, oldestRead = 10, 5
	// changeTime is how long after its note a change has surely been made.
	changeTime = time.Hour
)

// cachedCatalog is used only by the version that wrote it, as another may know other fields.
type cachedCatalog struct {
	Writer  string                  `json:"writer"`
	Backups map[string]cachedBackup `json:"backups"`
}

type cachedBackup struct {
	Read     time.Time `json:"read"`
	Manifest Manifest  `json:"manifest"`
	Verdict  Verdict   `json:"verdict"`
	Pins     pins      `json:"pins,omitzero"`
}

type catalogCache struct {
	mu sync.Mutex
	// file is the one that known began as, or was saved to. It is empty until there is one.
	file  string
	known map[string]cachedBackup
	// tried says that the cache has had its one chance to be saved.
	tried bool
}

// Cached returns the repository for one run or check. Its catalog may be out of date for old backups, and it writes to the store.
func (r *Repository) Cached() *Repository {
	return &Repository{store: r.store, cache: &catalogCache{}}
}

// describeCached is describeAll for the folders that the repository has, oldest first.
func (r *Repository) describeCached(ctx context.Context, ids []string) (Catalog, error) {
	if r.cache == nil || len(ids) <= uncachedBackups {
		return r.describeAll(ctx, ids)
	}
	listed, err := r.listCache(ctx)
	if err != nil {
		return nil, err
	}
	c := r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if newest := listed.newest(catalogKind); c.known == nil || newest != c.file {
		c.file, c.known = newest, map[string]cachedBackup{}
		if stored := readCache[cachedCatalog](ctx, r, newest); stored.Writer == version.Version {
			maps.Copy(c.known, stored.Backups)
		}
	}
	settled := c.forgetDoubtful(ids, listed)
	var catalog Catalog
	var unknown []string
	for _, id := range ids {
		if b, found := c.known[id]; found {
			catalog = append(catalog, Backup{Manifest: b.Manifest, Verdict: &b.Verdict, Pinned: b.Pins.User, IsBase: b.Pins.Archive})
		} else {
			unknown = append(unknown, id)
		}
	}
	fresh, err := r.describeAll(ctx, unknown)
	if err != nil {
		return nil, err
	}
	// One that needs a person is read each time, so that its warning ends with its cause.
	for _, b := range seq.Filter(fresh, func(b Backup) bool { return b.Good() && b.Hold == nil }) {
		c.known[b.ID] = cachedBackup{time.Now().UTC(), b.Manifest, *b.Verdict, pins{User: b.Pinned, Archive: b.IsBase}}
	}
	if !c.tried {
		c.tried = true
		if name, err := writeCache(ctx, r, listed, catalogKind, cachedCatalog{version.Version, c.known}); err == nil {
			c.file = name
			r.discardCached(ctx, settled)
		}
	}
	return append(catalog, fresh...), nil
}

// forgetDoubtful drops what has to be read afresh. It returns the notes that this reading settles.
func (c *catalogCache) forgetDoubtful(ids []string, listed cacheListing) (settled []string) {
	maps.DeleteFunc(c.known, func(id string, b cachedBackup) bool {
		_, exists := slices.BinarySearch(ids, id)
		return !exists || b.Manifest.ID != id
	})
	forget := func(ids ...string) {
		for _, id := range ids {
			delete(c.known, id)
		}
	}
	for _, note := range listed.of(changeKind) {
		noted, id, _ := strings.Cut(strings.TrimPrefix(note, changeKind+"-"), "_")
		if forget(id); IsID(noted) && time.Since(timeOf(noted)) > changeTime {
			settled = append(settled, note)
		}
	}
	if !c.tried {
		forget(ids[len(ids)-newestRead:]...)
		byAge := slices.SortedFunc(maps.Keys(c.known), func(a, b string) int { return c.known[a].Read.Compare(c.known[b].Read) })
		forget(byAge[:min(len(byAge), oldestRead)]...)
	}
	return settled
}

// noteChange goes before a change to a backup. It never fails: a store that is full must still let backups be removed.
func (r *Repository) noteChange(ctx context.Context, id string) {
	r.cache.forget(id)
	if listed, _ := r.listCache(ctx); listed.newest(catalogKind) != "" {
		_ = r.putBytes(ctx, path.Join(cacheFolder, changeKind+"-"+NewID(time.Now())+"_"+id), nil)
	}
}

func (c *catalogCache) forget(id string) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.known, id)
	}
}

// knowsFinished says whether the folder is that of a cached backup.
func (c *catalogCache) knowsFinished(id string) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, found := c.known[id]
	return found
}

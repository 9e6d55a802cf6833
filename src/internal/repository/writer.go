package repository

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"filippo.io/age"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/version"
)

// longestRun is how long a run without a deadline is given before others may sweep it.
const longestRun = 7 * 24 * time.Hour

// Writer writes one backup.
type Writer struct {
	ID string
	// RunKey opens this backup, and is stored nowhere.
	RunKey Identities

	repository *Repository
	started    time.Time
	names      []string
	recipients []age.Recipient

	mu      sync.Mutex
	objects map[string]Object
}

// Begin starts a backup. lock is the scope of the lock that the run holds; ctx's deadline is the run's.
func (r *Repository) Begin(ctx context.Context, lock string, recipients Recipients) (*Writer, error) {
	now := time.Now().UTC()
	w := &Writer{repository: r, ID: NewID(now), started: now, names: recipients.names, objects: map[string]Object{}}
	var err error
	if w.recipients, w.RunKey, err = recipients.withRunKey(); err != nil {
		return nil, err
	}
	expires, ok := ctx.Deadline()
	if !ok {
		expires = now.Add(longestRun)
	}
	return w, putRecord(ctx, r, w.ID, startFile, start{now, lock, expires.Add(clockSkew).UTC()})
}

// Database returns the sink for the backup's nth database.
func (w *Writer) Database(n int) Sink { return Sink{w, fmt.Sprintf("%d-", n)} }

// Sink implements engine.Sink.
type Sink struct {
	writer *Writer
	prefix string
}

// Discard drops what has been put, before a database is dumped again. An object that the store will
// not delete stays out of the manifest, and goes with the folder.
func (s Sink) Discard(ctx context.Context) {
	w := s.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.objects {
		if strings.HasPrefix(name, s.prefix) {
			delete(w.objects, name)
			_ = w.repository.store.Delete(ctx, path.Join(w.ID, name))
		}
	}
}

// Put implements engine.Sink.
func (s Sink) Put(ctx context.Context, name string, write func(io.Writer) error) (string, error) {
	w := s.writer
	name = storedName(s.prefix+name, len(w.recipients) > 0)
	var stored *digest
	err := w.repository.store.Put(ctx, path.Join(w.ID, name), func(to io.Writer) error {
		stored = newDigest()
		return encode(io.MultiWriter(to, stored), w.recipients, write)
	})
	if err != nil {
		return "", err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.objects[name] = stored.object(name)
	return name, nil
}

// Commit writes the contents and then the manifest. The caller gives what it knows of the source in m.
func (w *Writer) Commit(ctx context.Context, m Manifest, databases []engine.Database) (Manifest, error) {
	var err error
	m.Contents, err = Sink{writer: w}.Put(ctx, "contents.json", func(to io.Writer) error {
		return json.NewEncoder(to).Encode(Contents{w.ID, databases})
	})
	if err != nil {
		return m, err
	}
	if m.Format = Format; m.Log == nil && m.Base == nil {
		m.Format = dumpFormat
	}
	m.ID, m.Writer, m.Recipients = w.ID, version.Version, append([]string{}, w.names...)
	m.Seconds = int64(time.Since(w.started).Round(time.Second).Seconds())
	for _, d := range databases {
		m.Databases = append(m.Databases, Total{d.Name, len(d.Tables), d.Rows(), d.Bytes, new(d.DisplacedRows())})
		m.Time, m.Rows = d.Time, m.Rows+d.Rows()
	}
	for _, name := range slices.Sorted(maps.Keys(w.objects)) {
		m.Objects, m.Bytes = append(m.Objects, w.objects[name]), m.Bytes+w.objects[name].Size
	}
	return m, putRecord(ctx, w.repository, w.ID, manifestFile, m)
}

// Abandon removes a backup that was not committed. What it cannot remove is swept later.
func (w *Writer) Abandon(ctx context.Context) error {
	return w.repository.Remove(ctx, w.ID)
}

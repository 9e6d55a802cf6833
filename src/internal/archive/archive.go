// Package archive keeps a server's log in a repository, with the bases from which it is replayed: streaming, the index,
// the recovery window, plans and retention. It knows no engine. docs/format.md describes what is stored.
//
// A history is one linear log. Its streamer alone writes the head and the pieces, and runs write the bases and the checks,
// so no file has two writers. The names of the pieces are the index.
package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// format is the version of a history's layout that this program writes, and the newest that it reads.
const format = 1

// What a history's folder holds, besides the engine's own files.
const (
	headFile   = "head.json"
	checksFile = "checks.json"
	logFolder  = "log"
	baseFolder = "base"
	dumpFolder = "dumps"
)

const (
	// parallelism is how many small requests go to the store at once.
	parallelism    = 8
	maxRecordBytes = 4 << 20
	// maxBlockBytes bounds the memory that a foreign head or piece can demand.
	maxBlockBytes = 64 << 20
)

func isBlockSize(bytes int64) bool { return bytes > 0 && bytes <= maxBlockBytes }

// Archive is the folder archive/ of a repository.
type Archive struct {
	store store.Store
	// backups has the dumps that serve as bases.
	backups *repository.Repository
}

// Of returns a repository's archive, which may be empty.
func Of(r *repository.Repository) *Archive { return &Archive{r.ArchiveStore(), r} }

// Head describes a history, and says how far its streamer has come.
type Head struct {
	Format int         `json:"format"`
	ID     string      `json:"id"`
	Engine string      `json:"engine"`
	Source engine.Info `json:"source"`
	// BlockBytes and Instance are as in engine.LogStatus.
	BlockBytes int64  `json:"blockBytes"`
	Instance   string `json:"instance"`
	// Streamer differs for each connection to the server. One that finds another's here stops.
	Streamer      string   `json:"streamer"`
	MaxLagSeconds float64  `json:"maxLagSeconds"`
	Recipients    []string `json:"recipients"`
	// Began is the first Time.
	Began time.Time `json:"began"`
	// Point is the end of the log, or a little before it.
	Point
	// Cursor is that of a logical log at that point, and Timeline the last that a streamer has begun.
	Cursor   *engine.Cursor `json:"cursor,omitempty"`
	Timeline uint32         `json:"timeline,omitempty"`
	// Breaks are where the server had removed log that the archive lacked.
	Breaks []Break `json:"breaks,omitempty"`
}

// Point is a place in a log. The log before it has every commit that was acknowledged before its time.
type Point struct {
	Position engine.Position `json:"position"`
	Time     time.Time       `json:"time"`
}

// Break is a part of the log that was never archived.
type Break struct {
	From Point           `json:"from"`
	To   engine.Position `json:"to"`
}

// Stretch names the unbroken log at the end of the history. A base is of use only within its own.
func (h Head) Stretch() string {
	if len(h.Breaks) == 0 {
		return h.ID
	}
	return fmt.Sprintf("%s/%X", h.ID, uint64(h.Breaks[len(h.Breaks)-1].To))
}

// Heads returns the heads that can be read, the one that reaches furthest first.
func (a *Archive) Heads(ctx context.Context) ([]Head, error) {
	ids, err := a.historyIDs(ctx)
	var heads []Head
	for _, id := range ids {
		head, err := a.Head(ctx, id)
		if err != nil {
			return nil, err
		} else if head.ID == id {
			heads = append(heads, head)
		}
	}
	slices.SortStableFunc(heads, func(a, b Head) int { return b.Time.Compare(a.Time) })
	return heads, err
}

// Exists says whether anything has been archived.
func (a *Archive) Exists(ctx context.Context) (bool, error) {
	ids, err := a.historyIDs(ctx)
	return len(ids) > 0, err
}

func (a *Archive) historyIDs(ctx context.Context) (ids []string, err error) {
	names, err := a.store.List(ctx, "")
	for _, name := range names {
		if id, isFolder := strings.CutSuffix(name, "/"); isFolder && repository.IsID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Head returns the zero value for a head that is missing or malformed.
func (a *Archive) Head(ctx context.Context, id string) (Head, error) {
	head, err := getRecord[Head](ctx, a, path.Join(id, headFile))
	if head.Format > format {
		return Head{}, fault.Errorf(fault.Unsupported, "archive/%s has format %d, and this version of Holdfast reads up to %d; "+
			"upgrade Holdfast", id, head.Format, format)
	}
	if head.ID != id || !isBlockSize(head.BlockBytes) {
		return Head{}, err
	}
	return head, err
}

// getRecord returns the zero value for a file that is missing or malformed. All that one holds can be found out again.
func getRecord[T any](ctx context.Context, a *Archive, key string) (record T, err error) {
	data, err := a.get(ctx, key, maxRecordBytes)
	if errors.Is(err, store.ErrNotFound) || err == nil && json.Unmarshal(data, &record) != nil {
		return *new(T), nil //nolint:nilerr // as the comment above says
	}
	return record, err
}

func putRecord[T any](ctx context.Context, a *Archive, key string, record T) error {
	data, err := json.MarshalIndent(record, "", " ")
	if err != nil {
		return err
	}
	return a.put(ctx, key, append(data, '\n'))
}

// get reads at most limit bytes.
func (a *Archive) get(ctx context.Context, key string, limit int64) ([]byte, error) {
	object, err := a.store.Get(ctx, key, 0)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(io.LimitReader(object, limit))
}

func (a *Archive) put(ctx context.Context, key string, data []byte) error {
	return a.store.Put(ctx, key, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

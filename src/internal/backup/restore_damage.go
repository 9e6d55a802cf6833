package backup

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// damageLog is an engine.Source that remembers which objects have proved to be damaged.
type damageLog struct {
	reader *repository.Reader

	mu    sync.Mutex
	found map[string]repository.DamageError
}

func (d *damageLog) Read(ctx context.Context, name string, read func(io.Reader) error) error {
	err := d.reader.Read(ctx, name, read)
	if damage, ok := errors.AsType[repository.DamageError](err); ok {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.found[damage.Object] = damage
	}
	return err
}

// objects returns the names of the damaged objects. Like the methods below, it is for when no Read is running.
func (d *damageLog) objects() []string { return slices.Sorted(maps.Keys(d.found)) }

// search reads all that the restore needs, so that the next load meets no more damage.
func (d *damageLog) search(ctx context.Context, r *restoreState, opts RestoreOptions, work engine.Work) error {
	wantedChunks := map[string]bool{}
	want := func(tables []engine.Table, wanted bool) {
		for _, t := range tables {
			for _, chunk := range t.Chunks {
				wantedChunks[chunk] = wanted
			}
		}
	}
	for _, db := range r.databases {
		want(db.Tables, false)
	}
	for _, m := range r.databaseMoves {
		tables, err := m.db.Select(opts.Tables)
		if err != nil {
			return err
		}
		want(tables, true)
	}
	all, err := d.reader.FindDamage(ctx, func(name string) bool {
		wanted, isChunk := wantedChunks[name]
		return wanted || !isChunk
	}, work.Jobs, work.Meter)
	for _, damage := range all {
		d.found[damage.Object] = damage
	}
	return err
}

// soundPartOf returns a database without its damaged chunks.
func (d *damageLog) soundPartOf(db engine.Database) engine.Database {
	db.Tables = slices.Clone(db.Tables)
	for i, t := range db.Tables {
		db.Tables[i].Chunks = slices.DeleteFunc(slices.Clone(t.Chunks), func(chunk string) bool {
			_, damaged := d.found[chunk]
			return damaged
		})
	}
	return db
}

// explain adds to each table that has lost rows the damaged objects that held them.
func (d *damageLog) explain(db engine.Database, omissions []engine.Omission) []engine.Omission {
	causes := map[string][]string{}
	for _, t := range db.Tables {
		for _, chunk := range t.Chunks {
			if damage, damaged := d.found[chunk]; damaged {
				causes[t.String()] = append(causes[t.String()], damage.Error())
			}
		}
	}
	omissions = slices.Clone(omissions)
	for i, o := range omissions {
		if cause, ok := causes[o.Name]; ok && o.Class == engine.RowsLost {
			omissions[i].Cause = strings.TrimSuffix(engine.Some(cause)+"; "+o.Cause, "; ")
		}
	}
	return omissions
}

func (d *damageLog) warn(work engine.Work) {
	all := seq.Map(d.objects(), func(name string) repository.DamageError { return d.found[name] })
	if len(all) > 0 {
		work.Warn(fault.Damaged, "the restore does without what is damaged: %s", engine.Some(all))
	}
}

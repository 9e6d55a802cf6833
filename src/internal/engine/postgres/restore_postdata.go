package postgres

import (
	"context"
	"slices"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// createPostData builds indexes, constraints, triggers and policies. Grants follow, as one may take from an
// owner what those need; then whatever failed gets another try, as it may have needed a grant. Row security
// comes after that, or it would keep an owner from validating a foreign key.
func (l *loader) createPostData(ctx context.Context, entries, grants toc) error {
	last, entries := entries.SplitWithDependants(dumparchive.OfKind("ROW SECURITY", "MATERIALIZED VIEW DATA"))
	pass := &firstPass{loader: l, postponed: map[int]bool{}}
	if err := pass.run(ctx, entries.Without(func(e entry) bool { return l.built[e.ID] })); err != nil {
		return err
	}
	postponed := entries.Where(func(e entry) bool { return pass.postponed[e.ID] })
	return l.createAll(ctx, slices.Concat(grants, l.liftedChecks, postponed, last))
}

// firstPass tries each entry once, on all sessions, and postpones those that fail.
type firstPass struct {
	*loader
	mu        sync.Mutex
	postponed map[int]bool
}

func (p *firstPass) run(ctx context.Context, entries toc) error {
	ids := entries.IDs()
	indexes, rest := entries.Split(func(e entry) bool { return e.Is("INDEX", "CONSTRAINT") && !e.NeedsAny(ids) })
	if err := p.sessions.run(ctx, p.indexTasks(indexes)); err != nil {
		return err
	}
	keysAndDependants, others := rest.SplitWithDependants(dumparchive.OfKind("FK CONSTRAINT"))
	keys, dependants := keysAndDependants.Split(dumparchive.OfKind("FK CONSTRAINT"))
	if err := engine.Each(ctx, p.sessions[:1], others, p.try); err != nil {
		return err
	}
	if err := engine.Each(ctx, p.sessions, keys, p.try); err != nil {
		return err
	}
	return engine.Each(ctx, p.sessions[:1], dependants, p.try)
}

// indexTasks adds a table's constraints one after another, as each locks it, and then builds its indexes
// side by side. The tables with the most rows go first. More maintenance_work_mem makes no measurable difference.
func (p *firstPass) indexTasks(entries toc) []task {
	rows := map[string]int64{}
	for _, t := range p.db.tables {
		for _, part := range t.Parts {
			rows[part] = t.want.Rows
		}
	}
	byTable := seq.Group(entries, func(e entry) (string, entry) { return relationIn(e.SQL()), e })
	order := seq.Distinct(seq.Map(entries, func(e entry) string { return relationIn(e.SQL()) }))
	tasks := make([]task, len(order))
	for i, table := range order {
		rank := rows[byTable[table][0].Object]
		constraints, indexes := toc(byTable[table]).Split(dumparchive.OfKind("CONSTRAINT"))
		var next []task
		for _, e := range indexes {
			next = append(next, task{rank, func(ctx context.Context, c *session) ([]task, error) { return nil, p.try(ctx, c, e) }})
		}
		tasks[i] = task{rank, func(ctx context.Context, c *session) ([]task, error) {
			return next, engine.Each(ctx, pool{c}, constraints, p.try)
		}}
	}
	return tasks
}

// try also postpones an entry that was in a deadlock, as two foreign keys in opposite directions can be.
func (p *firstPass) try(ctx context.Context, c *session, e entry) error {
	if len(e.Statements) == 0 {
		return nil
	}
	p.mu.Lock()
	postpone := e.NeedsAny(p.postponed)
	p.mu.Unlock()
	if !postpone {
		err := c.attempt(ctx, e.SQL())
		if err == nil {
			return p.releaseLocks(ctx, 1)
		} else if !p.isRejection(err) && sqlState(err) != deadlockDetected {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.postponed[e.ID] = true
	return nil
}

package mysql

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// waitingView is a fragile view that could not be made.
type waitingView struct {
	// database is the target's name, and source the one in the backup.
	database, source string
	view             definition
	cause            error
}

// createFragileViews tries this restore's fragile views, and again those of the databases restored before it.
func (r *restore) createFragileViews(ctx context.Context, views []definition) error {
	queue := seq.Map(views, func(view definition) waitingView {
		return waitingView{database: r.opts.Target, source: r.db.name, view: view}
	})
	queue = append(queue, r.server.waiting...)
	// One may read another that comes later in the queue.
	for before := 0; len(queue) != before; {
		before, r.server.waiting = len(queue), nil
		for _, w := range queue {
			if err := r.admin.run(ctx, "USE "+quote(w.database)); err != nil {
				return err
			}
			if err := w.view.drop(ctx, r.admin); err != nil {
				return err
			}
			if w.cause = r.create(ctx, r.admin, w.view); isRefusal(w.cause) {
				r.server.waiting = append(r.server.waiting, w)
			} else if w.cause != nil {
				return w.cause
			}
		}
		queue = r.server.waiting
	}
	return nil
}

// deregister removes the restore from its server's list. The last one reports the views that could not be made.
// They fail no restore, as what they read is outside the backup.
func (r *restore) deregister() {
	s := r.server
	s.uncommitted = slices.DeleteFunc(s.uncommitted, func(other *restore) bool { return other == r })
	if len(s.uncommitted) > 0 || len(s.waiting) == 0 {
		return
	}
	var names []string
	for _, w := range s.waiting {
		if r.opts.KeepGoing {
			o := w.view.omission(w.cause)
			o.Database = w.source
			r.omit(o)
		} else {
			names = append(names, w.database+"."+w.view.Name)
		}
	}
	if len(names) > 0 {
		r.opts.Warn(fault.NotRestored, "views are left out, as what they read is missing; `holdfast export` has their "+
			"definitions: %s; the first failed with: %s", engine.Some(names), serverMessage(s.waiting[0].cause))
	}
	s.waiting = nil
}

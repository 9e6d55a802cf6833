package backup

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// record adds to the repository's evidence, also for work that was interrupted. A failure to do so fails nothing.
func (s Service) record(ctx context.Context, e repository.Entry) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	if err := s.Repository.Record(ctx, e); err != nil {
		s.Work.Warn(fault.NotRecorded, "`holdfast report` will lack this %s: %v", e.Action, err)
	}
}

// recordTimeout fits a pod's grace period, after cleanupTimeout.
const recordTimeout = 10 * time.Second

func (s Service) recordFinding(ctx context.Context, action repository.Action, m repository.Manifest, f repository.Finding) {
	if len(m.Recipients) > 0 {
		f.Message = f.Summary
	}
	s.record(ctx, f.Entry(action, m))
}

// recordPruning takes the decisions as repository.Prune has left them, and returns the IDs of what is gone.
func (s Service) recordPruning(ctx context.Context, decisions []repository.Decision) []string {
	gone := seq.Filter(decisions, func(d repository.Decision) bool { return d.Removed })
	removed := seq.Map(gone, func(d repository.Decision) string { return d.ID })
	if len(removed) > 0 {
		s.record(ctx, repository.Entry{Action: repository.Pruning, Result: repository.Passed, Removed: removed})
	}
	return removed
}

// recordRun leaves nothing for a run that another has kept out, nor where a failed one would make a mistyped path a repository.
func (r *run) recordRun(ctx context.Context, started time.Time, failure error) {
	e := repository.Entry{Action: repository.Run, Result: repository.Passed, Seconds: secondsSince(started)}
	if r.Manifest != nil {
		e.Backup = r.Manifest.Facts()
	}
	if a := r.Archive; a != nil && a.From != nil {
		if e.ArchivedSince = *a.From; len(a.Gaps) > 0 {
			e.ArchivedSince = a.Gaps[len(a.Gaps)-1].To
		}
	}
	if failure != nil {
		look, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
		defer cancel()
		if e.Result, e.Reason = repository.Failed, fault.Of(failure); e.Reason == fault.Locked || e.Reason == fault.StoreFailed {
			return
		} else if used, _ := r.Repository.IsUsed(look); !used {
			return
		}
		if len(r.Recipients.Names()) == 0 {
			e.Message = failure.Error()
		}
	}
	r.record(ctx, e)
}

func secondsSince(started time.Time) float64 {
	return time.Since(started).Round(time.Millisecond).Seconds()
}

// Pin keeps a backup until it is unpinned.
func (s Service) Pin(ctx context.Context, id string) error {
	return s.recordChange(ctx, repository.Pinning, id, s.Repository.Pin(ctx, id))
}

// Unpin releases a backup's pin and its hold.
func (s Service) Unpin(ctx context.Context, id string) error {
	return s.recordChange(ctx, repository.Unpinning, id, s.Repository.Unpin(ctx, id))
}

func (s Service) recordChange(ctx context.Context, action repository.Action, id string, failure error) error {
	if failure == nil {
		s.record(ctx, repository.Entry{Action: action, Result: repository.Passed, Backup: repository.BackupFacts{ID: id}})
	}
	return failure
}

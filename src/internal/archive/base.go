package archive

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

const (
	// maxBaseAge keeps a replay short on a server that writes little.
	maxBaseAge = 7 * 24 * time.Hour
	// abandonTimeout fits a pod's grace period.
	abandonTimeout = 15 * time.Second
)

// BaseDue says why the history needs a new copy of the files, or returns "".
func (h *History) BaseDue() string {
	newest, found := h.CurrentBase()
	switch {
	case len(h.Bases) == 0:
		return "there is none"
	case !found:
		return "none can be replayed to the end of the log"
	case h.end().Sub(newest.Time) > maxBaseAge:
		return "the last one is seven days old"
	case h.Position > newest.End && int64(h.Position-newest.End) > newest.Bytes:
		return "the log since the last one outweighs it"
	}
	return ""
}

// CurrentBase returns the newest base from which the log leads to its end, with no fault known.
func (h *History) CurrentBase() (Base, bool) {
	stretches := h.stretches()
	for _, b := range slices.Backward(h.Bases) {
		s, usable := stretchOf(stretches, b)
		if usable && b.MismatchAfter == nil && s.Position >= max(h.Position, stretches[len(stretches)-1].Position) {
			return b, true
		}
	}
	return Base{}, false
}

// BaseOptions describe a base that is to be taken.
type BaseOptions struct {
	engine.Work
	Recipients repository.Recipients
	// Lock is the scope of the lock that the run holds.
	Lock string
	// Origin is as in repository.Manifest.
	Origin string
}

// TakeBase copies the server's files, or leaves nothing. It also returns a key that opens this base alone.
func (h *History) TakeBase(ctx context.Context, server engine.PhysicalLog, opts BaseOptions) (Base, repository.Identities, error) {
	w, err := h.bases().Begin(ctx, opts.Lock, opts.Recipients)
	if w == nil {
		return Base{}, nil, err
	}
	var base engine.Base
	if err == nil {
		base, err = server.CopyBase(ctx, w.Database(1), opts.Work)
	}
	m := repository.Manifest{Engine: h.Engine, Source: h.Source, Base: &base, Origin: opts.Origin}
	if err == nil {
		m, err = w.Commit(ctx, m, []engine.Database{{Name: "files", Time: time.Now().UTC(), Bytes: base.Bytes, Detail: base.Detail}})
	}
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
		defer cancel()
		_ = w.Abandon(cleanup) // the next run sweeps what is left
		return Base{}, nil, fmt.Errorf("take a base: %w", err)
	}
	return h.addBase(m, Base{}), w.RunKey, nil
}

// SweepBases removes what killed runs have left of a base. lock is as for repository.Sweep.
func (h *History) SweepBases(ctx context.Context, lock string) error {
	if !h.unfinished {
		return nil
	}
	return h.bases().Sweep(ctx, lock, time.Now())
}

func (h *History) base(id string) *Base {
	return &h.Bases[slices.IndexFunc(h.Bases, func(b Base) bool { return b.ID == id })]
}

// LastBaseBytes returns the size in the store of the newest base that a run has noted, or zero.
func (a *Archive) LastBaseBytes(ctx context.Context) (int64, error) {
	ids, err := a.historyIDs(ctx)
	for _, id := range slices.Backward(ids) {
		checks, err := getRecord[Checks](ctx, a, path.Join(id, checksFile))
		if err != nil {
			return 0, err
		} else if len(checks.Bases) > 0 {
			return checks.Bases[len(checks.Bases)-1].StoredBytes, nil
		}
	}
	return 0, err
}

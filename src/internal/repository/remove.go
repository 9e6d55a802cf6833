package repository

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Prune removes the backups that Retain lets go, oldest first. It goes on after a failure, and
// returns them all. It corrects the decision about a backup that it finds it must keep after all.
func (r *Repository) Prune(ctx context.Context, decisions []Decision) error {
	var failures []error
	for i, d := range slices.Backward(decisions) {
		if d.Keep {
			continue
		}
		// Somebody may have pinned it since the catalog was read.
		b, err := r.describe(ctx, d.ID)
		switch {
		case err != nil:
		case b == nil:
			r.noteChange(ctx, d.ID)
		case b.Pinned || b.IsBase || b.Hold != nil || b.Refused != nil:
			r.noteChange(ctx, d.ID)
			decisions[i].Keep, decisions[i].Why = true, []string{"was pinned, held or changed while pruning"}
		default:
			err = r.Remove(ctx, d.ID)
			decisions[i].Removed = err == nil
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("remove backup %s: %w", d.ID, err))
		}
	}
	return errors.Join(failures...)
}

// Sweep removes what dead runs and interrupted removals left. lock is the scope of the lock that the
// caller holds, if any: no other run with that scope can be alive. Others must have expired.
func (r *Repository) Sweep(ctx context.Context, lock string, now time.Time) error {
	ids, err := r.Folders(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, id := range slices.DeleteFunc(ids, r.cache.knowsFinished) {
		dead, err := r.isDead(ctx, id, lock, now)
		if dead {
			err = r.Remove(ctx, id)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("sweep %s: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

func (r *Repository) isDead(ctx context.Context, id, lock string, now time.Time) (bool, error) {
	// With a verdict, a pin or a hold, it was a finished backup, even if its manifest has been lost.
	if finished, err := r.hasAny(ctx, id, manifestFile, verdictFile, pinFile, holdFile); finished || err != nil {
		return false, err
	}
	data, started, err := r.get(ctx, path.Join(id, startFile), maxRecordBytes)
	if err == nil && !started && now.After(timeOf(id).Add(longestRun)) {
		// A run that was killed while it wrote its start marker has left a part of that.
		names, err := r.store.List(ctx, id)
		return err == nil && len(names) == 1 && strings.HasPrefix(names[0], startFile+"."), err
	}
	var s start
	if err != nil || json.Unmarshal(data, &s) != nil || s.Expires.IsZero() {
		return false, err
	}
	return lock != "" && s.Lock == lock || now.After(s.Expires), nil
}

// Purge removes a server's backups, pinned or not, with those of its predecessors and its unfinished
// runs. It returns those that it leaves: what it cannot read, and what another server may still need.
func (r *Repository) Purge(ctx context.Context, server string) (left Catalog, err error) {
	catalog, err := r.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.removeCache(ctx); err != nil {
		return nil, err
	}
	server = catalog.identityByName(server)
	foreign := catalog.protectedFrom(server)
	_, isSuccessor := catalog.writers()[server]
	for _, b := range slices.Backward(catalog) {
		if b.Refused != nil || foreign[b.Source.Identity] != "" || b.Source.Identity != server && !isSuccessor {
			left = slices.Insert(left, 0, b)
		} else if err := r.Remove(ctx, b.ID); err != nil {
			return nil, fmt.Errorf("remove backup %s: %w", b.ID, err)
		}
	}
	// With no other writer in sight, no unfinished run needs to be waited for.
	now := time.Now()
	if len(left) == 0 {
		now = now.Add(2 * longestRun)
		if err := cmp.Or(r.store.Delete(ctx, adoptedFile), r.removeEvidence(ctx)); err != nil {
			return nil, err
		}
	}
	return left, r.Sweep(ctx, "", now)
}

// Remove deletes the files of a folder that Holdfast could have written, and no others.
func (r *Repository) Remove(ctx context.Context, id string) error {
	r.noteChange(ctx, id)
	for _, name := range []string{verdictFile, manifestFile} {
		if err := r.store.Delete(ctx, path.Join(id, name)); err != nil {
			return err
		}
	}
	err := r.deleteIn(ctx, id, func(name string) bool {
		return objectPattern.MatchString(name) || strings.HasSuffix(name, store.PartialSuffix) ||
			name == verdictFile || name == pinFile || name == holdFile
	})
	if err != nil {
		return err
	}
	return r.store.Delete(ctx, path.Join(id, startFile))
}

// deleteIn deletes the files of a folder that pass the test.
func (r *Repository) deleteIn(ctx context.Context, folder string, ours func(name string) bool) error {
	names, err := r.store.List(ctx, folder)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, name := range seq.Filter(names, ours) {
		group.Go(func() error { return r.store.Delete(ctx, path.Join(folder, name)) })
	}
	return group.Wait()
}

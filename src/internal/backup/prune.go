package backup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Prune applies a policy as the newest good backup's run would have, and sweeps runs that have expired.
// It first adopts the servers that are named. With dryRun it only decides.
func (s Service) Prune(ctx context.Context, policy repository.Policy, dryRun bool, adopt ...string) ([]repository.Decision, error) {
	catalog, err := s.Repository.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if len(adopt) > 0 {
		if catalog, err = s.adopt(ctx, catalog, adopt, dryRun); err != nil {
			return nil, err
		}
	}
	newest, _ := catalog.Newest(repository.Backup.Good)
	decisions := repository.Retain(catalog, policy, newest.ID)
	if dryRun {
		return decisions, nil
	}
	err = s.Repository.Prune(ctx, decisions)
	s.recordPruning(ctx, decisions)
	return decisions, errors.Join(err, s.Repository.Sweep(ctx, "", time.Now()))
}

func (s Service) adopt(ctx context.Context, c repository.Catalog, servers []string, dryRun bool) (repository.Catalog, error) {
	adoptions, err := s.Repository.Adoptions(ctx)
	if err != nil {
		return nil, err
	}
	for _, server := range servers {
		if adoptions, err = adoptions.With(c, server); err != nil {
			return nil, err
		}
	}
	if !dryRun {
		err = s.Repository.Adopt(ctx, adoptions)
	}
	return c.Adopting(adoptions), err
}

// pruneAll goes over the backups a second time if the archive has let go of dumps.
func (r *run) pruneAll(ctx context.Context, archiveToo bool) error {
	if err := r.keepDumps(ctx); err != nil {
		return err
	}
	if err := r.pruneAfterRun(ctx); err != nil || !archiveToo {
		return err
	}
	removals, err := r.PruneArchive(ctx, r.PointInTime.Window, r.Server.Identity, false)
	if err != nil || !ReleasesDumps(removals) {
		return err
	}
	return r.pruneAfterRun(ctx)
}

// ReleasesDumps says whether backups that were bases are left to the rules of retention.
func ReleasesDumps(removals []archive.Removal) bool {
	return slices.ContainsFunc(removals, func(r archive.Removal) bool { return len(r.Bases) > 0 && r.Bases[0].Dump != nil })
}

func (r *run) pruneAfterRun(ctx context.Context) error {
	if r.Policy.Count < 1 {
		return nil
	}
	catalog, err := r.Repository.Catalog(ctx)
	if err == nil && len(r.Adopt) > 0 {
		catalog, err = r.adoptAfterRun(ctx, catalog)
	}
	if err != nil {
		return err
	}
	decisions := repository.Retain(catalog, r.Policy, r.Manifest.ID)
	err = r.Repository.Prune(ctx, decisions)
	r.Pruned = append(r.Pruned, r.recordPruning(ctx, decisions)...)
	return err
}

// adoptAfterRun follows a setting that may have been forgotten. So a server that has written again
// since it was adopted keeps its backups for as long as it goes on.
func (r *run) adoptAfterRun(ctx context.Context, c repository.Catalog) (repository.Catalog, error) {
	stored, err := r.Repository.Adoptions(ctx)
	if err != nil {
		return nil, err
	}
	adoptions := stored
	for _, server := range r.Adopt {
		// Two clusters that are built from one Git repository both get the setting.
		if server == r.Server.Identity || stored[server] != "" && c.IsWriting(server) {
			continue
		}
		if adoptions, err = adoptions.With(c, server); err != nil {
			r.Work.Warn(fault.NotAdopted, "%v", err)
		}
	}
	if maps.Equal(adoptions, stored) {
		return c, nil
	}
	return c.Adopting(adoptions), r.Repository.Adopt(ctx, adoptions)
}

// PruneArchive removes the bases and the log that a window does not need. With no server, it acts for the one that has
// archived last. With dryRun it only decides.
func (s Service) PruneArchive(ctx context.Context, window time.Duration, server string, dryRun bool) ([]archive.Removal, error) {
	catalog, err := s.Repository.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	index, err := archive.Of(s.Repository).Index(ctx)
	if err != nil || len(index) == 0 {
		return nil, err
	}
	removals := index.Retain(window, catalog, cmp.Or(server, index[0].Source.Identity))
	if dryRun {
		return removals, nil
	}
	return removals, removeAll(ctx, removals)
}

func removeAll(ctx context.Context, removals []archive.Removal) error {
	return errors.Join(seq.Map(removals, func(r archive.Removal) error { return r.Remove(ctx) })...)
}

// Purge is repository.Purge, and then removes the archive of each server that has no backup left.
func (s Service) Purge(ctx context.Context, server string) (left repository.Catalog, err error) {
	before, err := s.Repository.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if left, err = s.Repository.Purge(ctx, server); err != nil {
		return nil, err
	}
	index, err := archive.Of(s.Repository).Index(ctx)
	purged := seq.Filter(index, func(h *archive.History) bool {
		identity := h.Source.Identity
		return (identity == server || slices.Contains(before.Servers(), identity)) && !slices.Contains(left.Servers(), identity)
	})
	return left, cmp.Or(err, removeAll(ctx, purged.Retain(0, left, server)))
}

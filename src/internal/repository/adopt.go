package repository

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Adoptions map each server that the user has declared retired to the ID of its last backup at that time.
// A server that writes again is no longer adopted.
type Adoptions map[string]string

// Adoptions returns those that are stored. A record that cannot be parsed adopts nothing.
func (r *Repository) Adoptions(ctx context.Context) (Adoptions, error) {
	data, _, err := r.get(ctx, adoptedFile, maxRecordBytes)
	var stored Adoptions
	if json.Unmarshal(data, &stored) != nil || stored == nil {
		stored = Adoptions{}
	}
	return stored, err
}

// Adopt stores adoptions, in place of those that are stored.
func (r *Repository) Adopt(ctx context.Context, all Adoptions) error {
	return putRecord(ctx, r, "", adoptedFile, all)
}

// With returns the adoptions and that of one more server. It refuses one that cannot be retired.
func (a Adoptions) With(c Catalog, server string) (Adoptions, error) {
	last, found := c.Newest(func(b Backup) bool { return b.Source.Identity == server && server != "" })
	newest, _ := c.Newest(Backup.Good)
	switch {
	case !found && a[server] != "":
		return a, nil
	case !found:
		return a, fault.Errorf(fault.InvalidInput, "no backup is of the server %q; the repository's servers are %s",
			server, engine.Some(c.Servers()))
	case newest.Source.Identity == server:
		return a, fault.Errorf(fault.InvalidInput, "the server %q took the newest good backup; "+
			"it can be adopted once its successor has taken one", server)
	}
	a = maps.Clone(a)
	a[server] = last.ID
	return a, nil
}

// Adopting returns the catalog with the backups of these servers marked as adopted.
func (c Catalog) Adopting(a Adoptions) Catalog {
	last := map[string]string{}
	for _, b := range c {
		last[b.Source.Identity] = max(last[b.Source.Identity], b.ID)
	}
	c = slices.Clone(c)
	for i, b := range c {
		c[i].Adopted = last[b.Source.Identity] <= a[b.Source.Identity]
	}
	return c
}

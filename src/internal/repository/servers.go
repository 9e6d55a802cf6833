package repository

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// minRetirement is the least time without a backup after which a server counts as retired.
const minRetirement = 72 * time.Hour

// writers returns the newest backup of each server that has not retired.
//
// A server has retired once it is adopted, or the newest good backup is later than its last one by twice its
// usual interval, and by minRetirement. Only dates in the catalog count: time in which nobody wrote retires nobody.
func (c Catalog) writers() map[string]Backup {
	last, previous := map[string]Backup{}, map[string]Backup{}
	for _, b := range c {
		server := b.Source.Identity
		if _, seen := last[server]; !seen && server != "" {
			last[server] = b
		} else if _, seen := previous[server]; !seen {
			previous[server] = b
		}
	}
	newest, _ := c.Newest(Backup.Good)
	for server, b := range last {
		interval := time.Duration(b.MaxAgeSeconds) * time.Second
		if before, ok := previous[server]; ok {
			interval = max(interval, b.Time.Sub(before.Time))
		}
		if b.Adopted || newest.Time.Sub(b.Time) > max(minRetirement, 2*interval) {
			delete(last, server)
		}
	}
	return last
}

// IsWriting says whether a server has backups here, and has not retired.
func (c Catalog) IsWriting(server string) bool {
	_, writing := c.writers()[server]
	return writing
}

// protectedFrom returns the servers whose backups this one must not remove, each with the reason.
func (c Catalog) protectedFrom(server string) map[string]string {
	foreign := map[string]string{}
	for _, other := range c.Servers() {
		last, _ := c.Newest(func(b Backup) bool { return b.Source.Identity == other })
		// A successor cannot tell which of two that took turns was its predecessor.
		if !last.Adopted && len(c.tookTurnsWith(other)) > 0 {
			foreign[other] = "of a server that took turns with another; it is pruned only once you adopt " + other
		}
	}
	for other := range c.writers() {
		foreign[other] = "another server's, which has not retired"
	}
	delete(foreign, server)
	return foreign
}

// tookTurnsWith returns the servers with backups here that have ever written in turns with this one.
func (c Catalog) tookTurnsWith(server string) []string {
	names := func(writer, other string) bool {
		return slices.ContainsFunc(c, func(b Backup) bool {
			return b.Source.Identity == writer && slices.Contains(slices.Concat(b.OtherWriters, b.TookTurnsWith), other)
		})
	}
	return seq.Filter(c.Servers(), func(other string) bool {
		// Where no record is left, the order of the backups may still tell.
		alternated := other != server && c.wroteAfter(server, other) && c.wroteAfter(other, server)
		return alternated || names(server, other) || names(other, server)
	})
}

// wroteAfter says whether any backup of one server is newer than any of another.
func (c Catalog) wroteAfter(server, other string) bool {
	newest := slices.IndexFunc(c, func(b Backup) bool { return b.Source.Identity == server })
	return newest >= 0 && c[newest:].has(other)
}

// WithOtherWriters returns the manifest of a new backup with the servers that its source has taken turns with.
// Each backup carries them all forward, as the one that first recorded another writer will be pruned.
func (c Catalog) WithOtherWriters(m Manifest) Manifest {
	m.OtherWriters = c.writersSince(m.Source.Identity)
	m.TookTurnsWith = slices.Concat(Catalog{{Manifest: m}}, c).tookTurnsWith(m.Source.Identity)
	return m
}

// writersSince returns the servers that have written since this one last did. A server's first backup
// has none, as it may be a successor.
func (c Catalog) writersSince(server string) []string {
	last := slices.IndexFunc(c, func(b Backup) bool { return b.Source.Identity == server })
	return c[:max(last, 0)].Servers()
}

// OtherWriters are the newest backups of servers that take turns in writing to one repository.
type OtherWriters []Backup

// OtherWriters returns nothing unless two servers that have not retired have both written after the other.
func (c Catalog) OtherWriters() OtherWriters {
	writers, contending := c.writers(), map[string]bool{}
	for _, b := range c {
		for _, otherWriter := range b.OtherWriters {
			_, ownActive := writers[b.Source.Identity]
			if _, active := writers[otherWriter]; active && ownActive {
				contending[b.Source.Identity], contending[otherWriter] = true, true
			}
		}
	}
	return seq.Filter(OtherWriters(c), func(b Backup) bool {
		return contending[b.Source.Identity] && writers[b.Source.Identity].ID == b.ID
	})
}

func (r OtherWriters) String() string {
	servers := seq.Map(r, func(b Backup) string { return fmt.Sprintf("%s (last in %s)", b.Source.Identity, b.ID) })
	return "more than one server is writing to this repository: " + strings.Join(servers, " and ")
}

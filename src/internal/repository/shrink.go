package repository

import (
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// minShrinkRows is the size below which a database halves in ordinary use, as when a queue drains.
const minShrinkRows = 100

// shrinkOf compares b with the good backup before it. If that shows no loss, it compares b with the backup
// before it that may yet prove good.
func (c Catalog) shrinkOf(b Backup) (Backup, *Hold) {
	for _, usable := range []func(Backup) bool{Backup.Good, Backup.mayRestore} {
		before := c.previous(b, usable)
		if hold := b.lossSince(before); hold != nil {
			return before, hold
		}
	}
	return Backup{}, nil
}

// previous prefers a backup from the same server.
func (c Catalog) previous(b Backup, usable func(Backup) bool) Backup {
	earlier := func(e Backup) bool { return usable(e) && e.ID != b.ID && !e.Time.After(b.Time) }
	before, ok := c.Newest(func(e Backup) bool { return earlier(e) && e.Source.Identity == b.Source.Identity })
	if !ok {
		before, _ = c.Newest(earlier)
	}
	return before
}

// lossSince finds a database that has under half its rows. One that b lacks has none. The copies that
// restores have set aside do not count, as they are meant to be dropped.
func (b Backup) lossSince(before Backup) *Hold {
	now := seq.ToMap(b.Databases, func(d Total) (string, Total) { return d.Name, d })
	for _, d := range before.Databases {
		had, has := d.Rows, now[d.Name].Rows
		if was, is := d.DisplacedRows, now[d.Name].DisplacedRows; was != nil && is != nil {
			had, has = had-*was, has-*is
		}
		// A server that was rebuilt without its data has lost it, however little it was.
		rebuiltEmpty := has == 0 && b.Source.Identity != before.Source.Identity
		if has < had-has && (had >= minShrinkRows || rebuiltEmpty) && !engine.IsDatedName(d.Name) {
			return &Hold{Shrunk: b.ID, Database: d.Name, Before: had, After: has}
		}
	}
	return nil
}

// heldForLoss says whether the backup's hold stands for rows that may be missed. Release 0.1.0 also held a backup when a
// database that a restore had set aside was dropped, and then looked no further.
func (b Backup) heldForLoss(newest Backup) bool {
	return b.Hold != nil && (!engine.IsDatedName(b.Hold.Database) || newest.lossSince(b) != nil)
}

func (h Hold) String() string {
	return fmt.Sprintf("database %q shrank from %d to %d rows in backup %s", h.Database, h.Before, h.After, h.Shrunk)
}

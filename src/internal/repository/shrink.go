package repository

import "fmt"

// shrinkOf compares b with the good backup before it, from the same server if there is one. A database
// that b lacks has no rows.
func (c Catalog) shrinkOf(b Backup) (Backup, *Hold) {
	earlier := func(e Backup) bool { return e.Good() && e.ID != b.ID && !e.Time.After(b.Time) }
	before, ok := c.Newest(func(e Backup) bool { return earlier(e) && e.Source.Identity == b.Source.Identity })
	if !ok {
		before, _ = c.Newest(earlier)
	}
	rows := map[string]int64{}
	for _, d := range b.Databases {
		rows[d.Name] = d.Rows
	}
	for _, d := range before.Databases {
		if after := rows[d.Name]; after < d.Rows-after {
			return before, &Hold{Shrunk: b.ID, Database: d.Name, Before: d.Rows, After: after}
		}
	}
	return before, nil
}

func (h Hold) String() string {
	return fmt.Sprintf("database %q shrank from %d to %d rows in backup %s", h.Database, h.Before, h.After, h.Shrunk)
}

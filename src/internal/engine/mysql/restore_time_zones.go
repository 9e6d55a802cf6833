package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// replaceUnknownTimeZones gives an event whose zone the server cannot name the offset that the zone has now. A server
// knows no name, not even UTC, until its time zone tables are loaded, and a scratch server starts without them.
func (r *restore) replaceUnknownTimeZones(ctx context.Context) error {
	for i, d := range r.db.programs {
		if d.Kind != eventKind {
			continue
		}
		zoned := plain
		zoned.TimeZone = d.Dialect.TimeZone
		if err := r.admin.setDialect(ctx, zoned); err == nil {
			continue
		} else if !isCode(err, unknownTimeZone) {
			return err
		}
		offset := offsetOf(zoned.TimeZone)
		r.db.programs[i].Dialect.TimeZone = offset
		if !r.opts.Scratch {
			r.notes.Add(fault.RestoredDifferently, "events get a fixed offset, as the server lacks their time zone; to keep it, "+
				"load the server's time zone tables first", fmt.Sprintf("%s (%s for %s)", d.Name, offset, zoned.TimeZone))
		}
	}
	return nil
}

// offsetOf treats a zone that Go does not know either as UTC.
func offsetOf(name string) string {
	zone, err := time.LoadLocation(name)
	if err != nil {
		zone = time.UTC
	}
	return time.Now().In(zone).Format("-07:00")
}

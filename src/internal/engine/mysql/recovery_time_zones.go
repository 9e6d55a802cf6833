package mysql

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// loadTimeZone teaches a scratch server a zone from Go's tables, unless it knows that one or Go does not. The log names the
// session's zone in each transaction that has asked for the time.
func loadTimeZone(ctx context.Context, c *session, name string) (loaded bool, err error) {
	zone, unknown := time.LoadLocation(name)
	known, err := c.query(ctx, "SELECT 1 FROM mysql.time_zone_name WHERE name = "+literal(name))
	if err != nil || unknown != nil || len(known) > 0 {
		return false, err
	}
	// The first type also serves the times before the first transition.
	var offsets []int
	var types, transitions []string
	for at := time.Unix(0, 0).In(zone); !at.IsZero() && at.Unix() < math.MaxInt32; _, at = at.ZoneBounds() {
		_, offset := at.Zone()
		if !slices.Contains(offsets, offset) {
			types, offsets = append(types, fmt.Sprintf("(@zone, %d, %d, 0, '')", len(offsets), offset)), append(offsets, offset)
		}
		transitions = append(transitions, fmt.Sprintf("(@zone, %d, %d)", at.Unix(), slices.Index(offsets, offset)))
	}
	return true, c.run(ctx, "INSERT INTO mysql.time_zone VALUES ()", "SET @zone = LAST_INSERT_ID()",
		"INSERT INTO mysql.time_zone_name VALUES ("+literal(name)+", @zone)",
		"INSERT INTO mysql.time_zone_transition_type VALUES "+strings.Join(types, ", "),
		"INSERT INTO mysql.time_zone_transition VALUES "+strings.Join(transitions, ", "))
}

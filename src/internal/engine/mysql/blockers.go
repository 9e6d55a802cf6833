package mysql

import (
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// blocker is a session that stands in the way of a dump or a replacement.
type blocker struct {
	id, user, client string
	idle             bool
}

func (b blocker) String() string {
	if b.id == "" {
		return "a session that this user cannot see"
	}
	return fmt.Sprintf("%s from %s (connection %s)", b.user, b.client, b.id)
}

// listSessions leaves out the sessions' statements, which may hold a row's values.
const listSessions = "SELECT id, user, host, command FROM information_schema.PROCESSLIST"

func asBlockers(rows [][]string) []blocker {
	return seq.Map(rows, func(row []string) blocker { return blocker{row[0], row[1], row[2], row[3] == "Sleep"} })
}

package mysql

import (
	"context"
	"time"
)

// A replica that reconnects is not sent what it has already, and so never acknowledges that. A commit that it received
// just before then waits until a later one is acknowledged. On an idle server the agent makes that later one.

const (
	firstStallTimeout = time.Second
	// emptyCommit is logged although it changes nothing. Unlike a FLUSH, it is refused once the server is read-only.
	emptyCommit = "DROP TABLE IF EXISTS holdfast.no_such_table"
)

// stall is a time in which commits wait, and none is acknowledged.
type stall struct {
	acknowledged string
	since        time.Time
	// timeout doubles, as each empty commit takes a session for as long as the stall lasts.
	timeout time.Duration
}

// due takes the server's count of acknowledged commits, and reports whether to make an empty commit now.
func (s *stall) due(now time.Time, waiting bool, acknowledged string) bool {
	if !waiting || acknowledged != s.acknowledged {
		*s = stall{acknowledged, now, firstStallTimeout}
	}
	if now.Sub(s.since) < s.timeout {
		return false
	}
	s.timeout *= 2
	return true
}

func commitNothing(ctx context.Context) {
	_ = replicate(ctx, []string{emptyCommit}) // if the stall goes on, it is tried again
}

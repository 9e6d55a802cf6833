// Package ledger has clients that commit numbered rows, and keeps the books on what they were told.
package ledger

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Reign is one epoch or a part of one, as a client can tell it from the server's own answers and without trusting the operator.
type Reign struct {
	// Server tells the members apart, and Started the reigns of one member.
	Server, Started string
	// Timeline begins with the major version, and has a fixed width, so that it sorts as text. Without it, reigns go by their first commits.
	Timeline string
}

// Commit is one that was acknowledged.
type Commit struct {
	ID                  int64
	Reign               Reign
	Began, Acknowledged time.Time
	// Direct says that it went to a member's own address, and not through the Service.
	Direct bool
}

// Ledger is safe for concurrent use. Its zero value is empty.
type Ledger struct {
	lastID  atomic.Int64
	mutex   sync.Mutex
	commits Commits
}

func (l *Ledger) add(c Commit) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	c.Acknowledged = time.Now()
	l.commits = append(l.commits, c)
}

// LastID returns the number of the last row that a client tried to commit.
func (l *Ledger) LastID() int64 { return l.lastID.Load() }

// Commits returns what has been acknowledged so far.
func (l *Ledger) Commits() Commits {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clip(l.commits)
}

// Commits are in the order in which they were acknowledged.
type Commits []Commit

// Lost returns those whose rows are not among the stored.
func (cs Commits) Lost(stored map[int64]bool) (lost Commits) {
	for _, c := range cs {
		if !stored[c.ID] {
			lost = append(lost, c)
		}
	}
	return lost
}

// Around returns those that a restore to a moment has wrong: the missing ones that were acknowledged before it, and the
// stored ones that began after it.
func (cs Commits) Around(moment time.Time, stored map[int64]bool) (missing, early Commits) {
	for _, c := range cs {
		if !stored[c.ID] && c.Acknowledged.Before(moment) {
			missing = append(missing, c)
		} else if stored[c.ID] && c.Began.After(moment) {
			early = append(early, c)
		}
	}
	return missing, early
}

// Stale returns those that began after another server had acknowledged a commit of a later reign.
// One that began earlier may be acknowledged late without harm, provided that it is not lost.
func (cs Commits) Stale() (stale Commits) {
	firsts := map[Reign]Commit{}
	for _, c := range cs {
		if _, seen := firsts[c.Reign]; !seen {
			firsts[c.Reign] = c
		}
	}
	for _, c := range cs {
		for reign, first := range firsts {
			// Two members that are promoted from the same timeline can give theirs the same number.
			later := cmp.Or(cmp.Compare(reign.Timeline, c.Reign.Timeline), first.Began.Compare(firsts[c.Reign].Began)) > 0
			if later && reign.Server != c.Reign.Server && c.Began.After(first.Acknowledged) {
				stale = append(stale, c)
				break
			}
		}
	}
	return stale
}

// LongestStop returns the longest part of a period in which the Service acknowledged nothing.
func (cs Commits) LongestStop(from, to time.Time) (longest time.Duration) {
	for _, c := range cs {
		if !c.Direct && c.Acknowledged.After(from) && c.Acknowledged.Before(to) {
			longest, from = max(longest, c.Acknowledged.Sub(from)), c.Acknowledged
		}
	}
	return max(longest, to.Sub(from))
}

// ServedSince says whether the Service has acknowledged a commit that began after a moment.
func (cs Commits) ServedSince(moment time.Time) bool {
	return slices.ContainsFunc(cs, func(c Commit) bool { return !c.Direct && c.Began.After(moment) })
}

package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// StagingPattern matches the names that StagingName gives.
const StagingPattern = `^holdfast_restore_[0-9a-f]{16}$`

// RowOverhead is about what a row takes in a table, besides its values.
const RowOverhead = 32

// StagingName names the database in which a restore is loaded. It follows from the target, so that
// a restore finds what a killed one left.
func StagingName(target string) string {
	return fmt.Sprintf("holdfast_restore_%016x", xxh3.HashString(target))
}

// DatedName returns a name of at most maxBytes, not among those taken, under which to keep what a
// restore displaces.
func DatedName(name string, maxBytes int, now time.Time, taken []string) string {
	for ; ; now = now.Add(time.Second) {
		suffix := now.UTC().Format("_before_20060102_150405")
		end := min(len(name), maxBytes-len(suffix))
		for end > 0 && end < len(name) && !utf8.RuneStart(name[end]) {
			end--
		}
		if dated := name[:end] + suffix; !slices.Contains(taken, dated) {
			return dated
		}
	}
}

// IsDatedName says whether a database's or a schema's name is one that DatedName gives.
var IsDatedName = regexp.MustCompile(`_before_\d{8}_\d{6}$`).MatchString

// TargetExists refuses a restore over a database that has something in it.
func TargetExists(name string) error {
	return fault.Errorf(fault.TargetExists, "database %q exists and is not empty; restore under another name, "+
		"or ask to replace it, which keeps it under a dated name", name)
}

// Mismatch fails a restore for the differences that RowSum.Differs found, if there are any.
func Mismatch(differences []string) error {
	if len(differences) == 0 {
		return nil
	}
	return fault.Errorf(fault.Mismatch, "the restored rows differ from the source's: %s", Some(differences))
}

const blockerPoll = 100 * time.Millisecond

// WhileTerminating runs work, which waits for sessions to go, and meanwhile calls end again and again.
// As work has queued for its lock by then, no client that reconnects gets in ahead of it.
func WhileTerminating(end, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	var failure error
	for {
		select {
		case err := <-done:
			if err != nil && failure != nil {
				return failure
			}
			return err
		case <-time.After(blockerPoll):
		}
		if err := end(); err != nil {
			failure = err
		}
	}
}

// WaitForSessions calls try until it names no blockers, or SessionWait has passed.
func WaitForSessions[B fmt.Stringer](ctx context.Context, opts RestoreOptions, what string, try func() ([]B, error)) error {
	deadline := time.Now().Add(opts.SessionWait)
	var told time.Time
	for {
		blockers, err := try()
		switch {
		case err != nil || len(blockers) == 0:
			return err
		case time.Now().After(deadline):
			return fault.Errorf(fault.TargetInUse, "%s is in use by %s; stop those clients, or allow the restore to disconnect them",
				what, Some(blockers))
		case time.Since(told) > 30*time.Second:
			told = time.Now()
			opts.Log.Warn("waiting for sessions to end", "in", what, "sessions", Some(blockers))
		}
		if !Pause(ctx, 5*blockerPoll) {
			return fmt.Errorf("%s is in use by %s: %w", what, Some(blockers), context.Cause(ctx))
		}
	}
}

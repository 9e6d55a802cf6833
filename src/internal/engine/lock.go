package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// LockGrace is how long to wait for a lock. It covers the time that the server needs to notice that a
// killed run is gone.
const LockGrace = 3 * time.Second

// ErrLocked is the failure to take a lock within LockGrace.
var ErrLocked = fault.Errorf(fault.Locked, "another Holdfast process is doing the same work on this server; wait for it to end")

// LockedBy is ErrLocked with the session that holds the lock, unless that is not known.
func LockedBy(session string) error {
	if session == "" {
		return ErrLocked
	}
	return fmt.Errorf("the lock is held by %s: %w", session, ErrLocked)
}

// Lock keeps other runs out, for as long as the session that took it lasts.
type Lock struct {
	// Scope is equal for two locks only if they cannot be held at once.
	Scope string
	// Ping fails if the session has been lost.
	Ping func(context.Context) error
	// Release ends the session.
	Release func()
}

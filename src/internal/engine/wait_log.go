package engine

import (
	"log/slog"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// waitReminder keeps a wait that lasts among the last lines of the log.
const waitReminder = 30 * time.Second

// WaitLog tells the log which sessions keep a dump from a lock, for as long as they do.
type WaitLog struct {
	Log      *slog.Logger
	Database string

	current string
	logged  time.Time
}

// Set takes what is waited for now, or "" for nothing.
func (w *WaitLog) Set(what string) {
	switch {
	case what == "" && w.current != "":
		w.Log.Info("no longer waiting", "database", w.Database, fault.LockWaitKey, fault.LockWaitOver)
	case what != "" && (what != w.current || time.Since(w.logged) > waitReminder):
		w.Log.Warn("waiting for "+what, "database", w.Database, fault.LockWaitKey, fault.LockWaitOngoing)
		w.logged = time.Now()
	}
	w.current = what
}

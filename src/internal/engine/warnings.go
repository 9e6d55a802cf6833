package engine

import (
	"fmt"
	"slices"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Warnings collects the warnings of one run or restore. It is safe for concurrent use.
type Warnings struct {
	mu       sync.Mutex
	problems []fault.Problem
}

// List returns the warnings in the order in which they came.
func (w *Warnings) List() []fault.Problem {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.problems)
}

// add reports whether the warning is new. A dump that starts over gives its warnings again.
func (w *Warnings) add(p fault.Problem) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(w.problems, p) {
		return false
	}
	w.problems = append(w.problems, p)
	return true
}

// Warn logs something that the work skips or changes, and makes it part of the result. The message
// reaches a status and an event, so it must hold no credential and no row's value.
func (w Work) Warn(reason fault.Reason, format string, args ...any) {
	p := fault.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
	if w.Warnings == nil || w.Warnings.add(p) {
		w.Log.Warn(p.Message, "reason", string(reason))
	}
}

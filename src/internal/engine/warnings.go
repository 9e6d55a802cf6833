package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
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

// Notes gathers warnings that differ only in a name, so that a thousand tables give one warning.
// It is safe for concurrent use.
type Notes struct {
	mu    sync.Mutex
	names map[fault.Problem][]string
	order []fault.Problem
}

// Add adds a name to the warning with this message.
func (n *Notes) Add(reason fault.Reason, message, name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.names == nil {
		n.names = map[fault.Problem][]string{}
	}
	p := fault.Problem{Reason: reason, Message: message}
	n.order, n.names[p] = seq.Distinct(append(n.order, p)), append(n.names[p], strings.ToValidUTF8(name, "?"))
}

// Flush gives the warnings, each after the prefix and with at most that many names.
func (n *Notes) Flush(work Work, prefix string, most int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.order {
		work.Warn(p.Reason, "%s%s: %s", prefix, p.Message, UpTo(most, slices.Compact(slices.Sorted(slices.Values(n.names[p])))))
	}
	n.order, n.names = nil, nil
}

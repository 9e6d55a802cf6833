package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

const leftOut = "left out"

// deviations is where a restore differs from its backup. It is safe for concurrent use.
type deviations struct {
	mu        sync.Mutex
	omissions []engine.Omission

	// substituted names the tables and programs that the scratch server could not make as they were. What is
	// built on one of them says nothing about the backup by failing.
	substituted map[string]bool
}

func (r *restore) Omissions() []engine.Omission {
	r.deviations.mu.Lock()
	defer r.deviations.mu.Unlock()
	omissions := slices.Clone(r.deviations.omissions)
	slices.SortStableFunc(omissions, func(a, b engine.Omission) int { return strings.Compare(a.Name, b.Name) })
	return omissions
}

func (r *restore) omit(o engine.Omission) {
	o.Database, o.Class = cmp.Or(o.Database, r.db.name), cmp.Or(o.Class, engine.Rejected)
	o.SQL = strings.ToValidUTF8(withoutPasswords(o.SQL), "?")
	r.deviations.mu.Lock()
	defer r.deviations.mu.Unlock()
	if !slices.Contains(r.deviations.omissions, o) {
		r.deviations.omissions = append(r.deviations.omissions, o)
	}
}

// tolerates says whether the restore goes on after this error. No failure of the environment is tolerated.
func (r *restore) tolerates(err error) bool { return r.opts.KeepGoing && isRefusal(err) }

// classOf tells what only the scratch server refuses from what any server would. uses names what the object needs.
func (r *restore) classOf(cause error, uses ...string) engine.OmissionClass {
	r.deviations.mu.Lock()
	defer r.deviations.mu.Unlock()
	substituted := slices.ContainsFunc(uses, func(name string) bool { return r.deviations.substituted[name] })
	if r.opts.Scratch && (substituted || isCode(cause, featureMissing...)) {
		return engine.ScratchLacks
	}
	return engine.Rejected
}

func (r *restore) markSubstituted(name string) {
	r.deviations.mu.Lock()
	defer r.deviations.mu.Unlock()
	r.deviations.substituted[name] = true
}

func (r *restore) flushWarnings() {
	database := r.opts.Target
	if r.opts.Scratch {
		database = r.db.name
	}
	r.notes.Flush(r.opts.Work, fmt.Sprintf("database %q: ", database), engine.Few)
}

// omission describes a definition that the server refused.
func (d definition) omission(cause error) engine.Omission {
	name := d.Name
	if d.Kind == triggerKind {
		name = d.Table + "." + d.Name
	}
	return engine.Omission{
		Kind: strings.ToLower(d.Kind), Name: name, Outcome: leftOut, Cause: serverMessage(cause), SQL: string(d.SQL),
	}
}

// classify marks an error that lies with what the backup holds, or with the server's disk.
func classify(err error) error {
	switch {
	case isDiskFull(err):
		return fmt.Errorf("%w: %w", engine.ErrNoRoom, err)
	case isRefusal(err):
		return fmt.Errorf("%w: %w", engine.ErrRejected, explain(err))
	}
	return explain(err)
}

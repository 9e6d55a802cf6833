package postgres

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// omission is what became of an entry that the server rejected.
type omission struct {
	sql, outcome string
	cause        error
	// class is worked out from the cause if it is empty.
	class engine.OmissionClass
}

// noOmission marks an entry that was left out with no more than a warning.
const noOmission = -1

// isRejection says whether an error is about one statement, so that the restore can go on without it.
// A scratch server whose lock table is full says nothing about the backup.
func (r *restore) isRejection(err error) bool {
	return isRefusal(err) || isLockTableFull(err) && !r.opts.Scratch
}

// omit records an omission, or without KeepGoing returns the error that fails the restore.
func (l *loader) omit(e entry, o omission) error {
	if !l.opts.KeepGoing {
		return fmt.Errorf("%s: %w", describe(e), o.cause)
	}
	class := cmp.Or(o.class, l.classify(e, o.cause))
	if class == engine.ScratchLacks || class == engine.RowsUntested {
		l.lacking[e.ID] = true
	}
	l.omissions = append(l.omissions, engine.Omission{
		Database: l.db.name, Kind: kindOf(e), Name: nameOf(e), Class: class,
		Outcome: o.outcome, Cause: causeOf(o.cause), SQL: withoutOptions(e, o.sql),
	})
	return nil
}

// omitWithObject reports whether an entry is a grant, a comment or the like on an object that was left
// out. Its SQL is then listed with the object's.
func (l *loader) omitWithObject(e entry) bool {
	if !e.IsAttribute() && !e.Is("SEQUENCE OWNED BY", "INDEX ATTACH", "MATERIALIZED VIEW DATA") {
		return false
	}
	for _, id := range e.Needs {
		position, omitted := l.omitted[id]
		if !omitted || e.Is("MATERIALIZED VIEW DATA") && nameOf(l.index[id]) != nameOf(e) {
			continue
		}
		if position != noOmission {
			l.omissions[position].SQL += "\n" + withoutOptions(e, e.SQL())
		}
		l.omitted[e.ID], l.lacking[e.ID] = position, l.lacking[id]
		return true
	}
	return false
}

// classify tells what only the scratch server cannot make from what no server would. The first is an
// extension or a file of the source's machine, and all that is built on one.
func (l *loader) classify(e entry, cause error) engine.OmissionClass {
	state := sqlState(cause)
	switch {
	case !l.opts.Scratch || breaksConstraint(cause):
		return engine.Rejected
	case e.Is("EXTENSION", "PROCEDURAL LANGUAGE"), state == undefinedFile, state == configFileError:
		return engine.ScratchLacks
	case e.NeedsAny(l.lacking), len(l.lacking) > 0 && isUndefined(cause): // a function's body has no recorded dependencies
		return engine.ScratchLacks
	}
	return engine.Rejected
}

var foreignOptions = regexp.MustCompile(`(?s)\bOPTIONS \(.*`)

// withoutOptions drops the options of what reaches another server, as they hold its password.
func withoutOptions(e entry, sql string) string {
	if e.Is("USER MAPPING", "SERVER", "FOREIGN DATA WRAPPER") {
		sql = foreignOptions.ReplaceAllString(sql, "OPTIONS (…); -- holdfast export prints them")
	}
	return text(sql).String()
}

func describe(e entry) string { return kindOf(e) + " " + nameOf(e) }

// describeAttribute names the object of a grant or a comment. The archive has its kind in front of its name.
func describeAttribute(e entry) string { return kindOf(e) + " " + text(e.Name).String() }

var plainKinds = map[string]string{
	"FK CONSTRAINT": "constraint", "CHECK CONSTRAINT": "constraint", "MATERIALIZED VIEW DATA": "materialized view",
	"TABLE DATA": "rows of", "ACL": "grants on", "DEFAULT ACL": "default privileges", "COMMENT": "comment on", "SEQUENCE SET": "value of",
	"BLOB": "large object", "BLOB METADATA": "large objects",
}

func kindOf(e entry) string { return cmp.Or(plainKinds[e.Kind], strings.ToLower(e.Kind)) }

var attributeKind = regexp.MustCompile(`^[A-Z ]+ `)

// nameOf returns an entry's name with dots between its parts. The archive has a space after a table's.
func nameOf(e entry) string {
	name := e.Name
	switch {
	case e.Is("ACL", "COMMENT", "SECURITY LABEL"):
		name = attributeKind.ReplaceAllString(name, "")
	case e.Is("CONSTRAINT", "FK CONSTRAINT", "CHECK CONSTRAINT", "TRIGGER", "RULE", "POLICY", "DEFAULT") && len(e.Statements) > 0:
		_, table := dumparchive.Relation(e.Statements[0])
		if own, ok := strings.CutPrefix(name, dumparchive.Unquote(table)+" "); ok {
			name = dumparchive.Unquote(table) + "." + own
		}
	}
	if e.Schema != "" {
		name = e.Schema + "." + name
	}
	return text(name).String()
}

// reason returns the reason of a warning, which on a scratch server is always that it differs.
func (r *restore) reason(onTarget fault.Reason) fault.Reason {
	if r.opts.Scratch {
		return fault.ScratchDiffers
	}
	return onTarget
}

package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const collationNote = "the scratch server lacks a collation, and uses C in place of"

func (l *loader) createAll(ctx context.Context, entries toc) error {
	for _, e := range entries {
		if err := l.create(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// create runs an entry on the first session. If the server rejects it, it is run again a statement at a
// time, so that a grant or an owner that cannot be given does not cost the object.
func (l *loader) create(ctx context.Context, e entry) error {
	if len(e.Statements) == 0 || l.omitWithObject(e) {
		return nil
	}
	if len(e.Statements) > 1 {
		if err := l.sessions[0].attempt(ctx, e.SQL()); err == nil {
			return l.releaseLocks(ctx, len(e.Statements))
		} else if !l.isRejection(err) {
			return err
		}
	}
	for i, sql := range e.Statements {
		err := l.withFreeLocks(ctx, func() error { return l.execute(ctx, e, sql) })
		exists := true
		switch {
		case !l.isRejection(err):
		case l.concernsServerObject(e):
			err = l.skipOnServerObject(ctx, e, sql)
		case dumparchive.NewOwner(sql) != "":
			err = l.recoverOwner(ctx, e, sql, err)
		case i > 0 || e.IsAttribute() || e.Is("DEFAULT ACL"):
			err = l.omit(e, omission{sql: sql, outcome: "restored without this statement", cause: err})
		default:
			exists, err = l.recoverObject(ctx, e, err)
		}
		if err != nil || !exists {
			return err
		}
	}
	return l.releaseLocks(ctx, len(e.Statements))
}

// execute runs one statement of an entry. Filling a materialized view may also take its owner's powers.
func (l *loader) execute(ctx context.Context, e entry, sql string) error {
	if e.Is("MATERIALIZED VIEW DATA") {
		return l.refresh(ctx, e, sql)
	}
	return l.executeWithSearchPath(ctx, e, sql)
}

// concernsServerObject says whether an entry is about something that the archive does not make: a system
// object, or a part of an extension. Those differ between versions and between cloud providers.
func (l *loader) concernsServerObject(e entry) bool {
	if !e.IsAttribute() || len(e.Needs) == 0 {
		return false
	}
	return !slices.ContainsFunc(e.Needs, func(id int) bool {
		object, listed := l.index[id]
		return listed && !object.Is("EXTENSION") && !object.IsAttribute() && !object.IsPublicSchema()
	})
}

// skipOnServerObject warns of a statement that is skipped, unless it is the comment that an extension has anyway.
func (l *loader) skipOnServerObject(ctx context.Context, e entry, sql string) error {
	needless, err := value[bool](ctx, l.sessions[0], `SELECT $1 IN (
		SELECT format('COMMENT ON EXTENSION %I IS %L;', extname, obj_description(oid, 'pg_extension')) FROM pg_extension)`, sql)
	if !needless {
		l.notes.Add(l.reason(fault.NotRestored), "these are skipped, as their system object or extension is "+
			"another user's, or differs from the source's", describeAttribute(e))
	}
	return err
}

// recoverOwner deals with an object that could not be given to its owner.
func (l *loader) recoverOwner(ctx context.Context, e entry, sql string, cause error) error {
	owner := dumparchive.NewOwner(sql)
	switch {
	case sqlState(cause) != insufficientPrivilege:
	case e.Is("EVENT TRIGGER", "FOREIGN DATA WRAPPER", "PUBLICATION") && l.user.Superuser:
		l.notes.Add(l.reason(fault.RestoredDifferently), "their owner is no superuser on this server, so the restoring user owns", describe(e))
		return nil
	case e.Schema != "":
		// Only a superuser may give an object to a role that may not create in its schema.
		privilege := "CREATE ON SCHEMA " + quote(e.Schema)
		mayCreate, err := value[bool](ctx, l.sessions[0], `SELECT has_schema_privilege($1::text::regrole, $2, 'CREATE')`, owner, e.Schema)
		if err == nil && !mayCreate {
			err = l.sessions[0].attempt(ctx, fmt.Sprintf("GRANT %[1]s TO %[2]s; %[3]s REVOKE %[1]s FROM %[2]s", privilege, owner, sql))
			if !isRefusal(err) {
				return err
			}
		} else if err != nil {
			return err
		}
	}
	return l.omit(e, omission{sql: sql, outcome: "given to the restoring user", cause: cause})
}

// recoverObject deals with an object that the server would not make. It reports whether a weaker one stands in.
func (l *loader) recoverObject(ctx context.Context, e entry, cause error) (exists bool, err error) {
	switch state := sqlState(cause); {
	case e.Is("SCHEMA") && state == duplicateSchema:
		return false, nil // it was made for an extension, and stays as it is
	case e.Is("FK CONSTRAINT") && l.db.partial && (state == undefinedTable || state == invalidSchemaName):
		l.notes.Add(fault.NotRestored, "a foreign key was left out, as the target lacks the table that it refers to", nameOf(e))
		l.omitted[e.ID] = noOmission
		return false, nil
	case !l.opts.KeepGoing:
	case e.Is("TABLE"):
		exists, err = l.createWeakerTable(ctx, e, cause)
	case e.Is("COLLATION"):
		exists, err = l.createStandInCollation(ctx, e, cause)
	case e.Is("FK CONSTRAINT", "CHECK CONSTRAINT"):
		exists, err = l.createNotValid(ctx, e, cause)
	}
	if exists || err != nil {
		return exists, err
	}
	o := omission{sql: strings.Join(e.Statements, "\n"), outcome: "left out", cause: cause}
	if e.Is("MATERIALIZED VIEW DATA") {
		o.outcome = "left empty"
	}
	l.omitted[e.ID] = len(l.omissions)
	return false, l.omit(e, o)
}

func (l *loader) createStandInCollation(ctx context.Context, e entry, cause error) (bool, error) {
	if err := l.sessions[0].attempt(ctx, "CREATE COLLATION "+relationIn(e.Statements[0])+` FROM pg_catalog."C"`); err != nil {
		return false, unlessRefusal(err)
	}
	l.localeDiffers = true
	if l.opts.Scratch {
		l.notes.Add(fault.ScratchDiffers, collationNote, nameOf(e))
		return true, nil
	}
	return true, l.omit(e, omission{sql: e.Statements[0], outcome: "made as a copy of C", cause: cause})
}

// createNotValid adds a constraint that old rows break, so that it still holds for new ones.
func (l *loader) createNotValid(ctx context.Context, e entry, cause error) (bool, error) {
	sql := e.Statements[0]
	if err := l.execute(ctx, e, strings.TrimSuffix(sql, ";")+" NOT VALID;"); err != nil {
		return false, unlessRefusal(err)
	}
	return true, l.omit(e, omission{sql: sql, outcome: "added NOT VALID", cause: cause})
}

func unlessRefusal(err error) error {
	if isRefusal(err) {
		return nil
	}
	return err
}

package mysql

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// create makes a definition in the session's database. A user who may not name its definer becomes it.
func (r *restore) create(ctx context.Context, c *session, d definition) error {
	err := c.runIn(ctx, d.Dialect, string(d.SQL))
	if definer := d.definer(); isCode(err, privilegeNeeded) && definer != (account{}) {
		if err = c.runIn(ctx, d.Dialect, string(d.definedBy(account{}).SQL)); err == nil {
			r.notes.Add(fault.RestoredDifferently,
				"the restoring user may not name the definer "+definer.String()+", and takes its place", d.String())
		}
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", d, err)
	}
	return nil
}

// tryProgramsInStaging makes the routines, views, triggers and events in the staging database, so that the swap
// meets none that the server refuses. None of them can move, so they are made again in the target.
// Fragile views and defaults from sequences are bound to the target, so only a scratch server tries them here.
func (r *restore) tryProgramsInStaging(ctx context.Context, c *session) error {
	var kept []definition
	for _, d := range r.db.programs {
		if !r.opts.Scratch && (d.Fragile || d.Kind == defaultKind) {
			kept = append(kept, d)
			continue
		}
		switch err := r.create(ctx, c, d.definedBy(account{}).disabled()); {
		case err == nil:
			kept = append(kept, d)
		case r.tolerates(err):
			r.omitProgram(d, err)
		default:
			return err
		}
	}
	r.db.programs = kept
	for _, d := range ofKind(kept, triggerKind) {
		if err := d.drop(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (r *restore) omitProgram(d definition, cause error) {
	uses := seq.Map(ddl.Tokenize(string(d.SQL)), ddl.Token.Name)
	o := d.omission(cause)
	o.Class = r.classOf(cause, uses...)
	// A function that a sound view calls, and that the backup does not have, is loadable or the vendor's own.
	foreignFunction := !d.Fragile && isCode(cause, unknownRoutine, 1630)
	if r.opts.Scratch && d.Kind == viewKind && (foreignFunction || ddl.ReadsOtherDatabase(string(d.SQL))) {
		o.Class = engine.ScratchLacks
	}
	if o.Class == engine.ScratchLacks {
		r.markSubstituted(d.Name)
	}
	r.omit(o)
}

// disableEventsOfCopy switches off the events of a database that is restored under another name. The original
// may still be live, and an event that names it, or acts on anything else outside the copy, would run twice.
func (r *restore) disableEventsOfCopy(programs []definition) {
	for i, d := range programs {
		if off := d.disabled(); r.opts.Target != r.db.name && !bytes.Equal(off.SQL, d.SQL) {
			programs[i] = off
			r.notes.Add(fault.RestoredDifferently, "events are disabled, as the database has another name than in the backup; "+
				"check what each names, then start it with ALTER EVENT ... ENABLE", d.Name)
		}
	}
}

// grantToNewOwner gives the new owner all privileges on the target, so that assignDefiners picks that account.
func (r *restore) grantToNewOwner(ctx context.Context) error {
	if r.opts.NewOwner == "" {
		return nil
	}
	return r.admin.run(ctx, "GRANT ALL ON "+quote(escapeLike(r.opts.Target))+".* TO "+account{r.opts.NewOwner, "%"}.String())
}

// assignDefiners keeps each definer that can act in the target. Any other is replaced by the one account
// that has all privileges on just that database, or else by the restoring user.
func (r *restore) assignDefiners(ctx context.Context) ([]definition, error) {
	var accounts [][]string
	if !r.opts.OwnAll {
		var err error
		here := "FROM mysql.db d WHERE d.User = u.User AND d.Host = u.Host AND " + literal(r.opts.Target) + " LIKE d.Db"
		accounts, err = r.admin.query(ctx,
			"SELECT User, Host, Select_priv = 'Y' OR EXISTS (SELECT 1 "+here+"), EXISTS (SELECT 1 "+here+
				" AND CONCAT(d.Select_priv, d.Insert_priv, d.Update_priv, d.Delete_priv, d.Execute_priv, d.Trigger_priv, "+
				"d.Event_priv) = 'YYYYYYY'"+
				") FROM mysql.user u WHERE User <> ''")
		if err != nil && !isRefusal(err) {
			return nil, err
		}
	}
	usable := map[account]bool{r.grants.account: true}
	var owners []account
	for _, row := range accounts {
		a := account{row[0], row[1]}
		// Under the source's name, an account may well have its rights by a role, or on single tables.
		usable[a] = usable[a] || row[2] == "1" || r.opts.Target == r.db.name
		if row[3] == "1" {
			owners = append(owners, a)
		}
	}
	newDefiner := r.grants.account
	if len(owners) == 1 {
		newDefiner = owners[0]
	}
	programs := slices.Clone(r.db.programs)
	for i, d := range programs {
		definer := d.definer()
		if usable[definer] {
			continue
		}
		if programs[i] = d.definedBy(newDefiner); definer != (account{}) && !r.opts.OwnAll {
			r.notes.Add(fault.RestoredDifferently, newDefiner.String()+" takes the place of definers that are unknown here, "+
				"or have no rights in the target", definer.String())
		}
	}
	return programs, nil
}

// routineGrants returns the statements that give back what dropping the target's routines takes away.
func (r *restore) routineGrants(ctx context.Context, programs []definition) ([]string, error) {
	rows, err := r.admin.query(ctx, "SELECT Routine_type, Routine_name, User, Host, Proc_priv FROM mysql.procs_priv "+
		"WHERE Db = "+literal(r.opts.Target))
	if isRefusal(err) {
		return nil, nil
	}
	var statements []string
	for _, row := range rows {
		same := func(d definition) bool { return d.Kind == row[0] && strings.EqualFold(d.Name, row[1]) }
		if row[4] == "" || !slices.ContainsFunc(programs, same) {
			continue
		}
		privileges := strings.ToUpper(strings.Replace(row[4], "Grant", "Grant option", 1))
		statements = append(statements, fmt.Sprintf("GRANT %s ON %s %s TO %s", privileges, row[0],
			qualify(r.opts.Target, row[1]), account{row[2], row[3]}))
	}
	return statements, err
}

// keepDisplaced makes the target's old routines, views, triggers and events beside its old tables, with
// the events switched off. The text of one that cannot be made there is kept in the state table.
func (r *restore) keepDisplaced(ctx context.Context, j *journal) error {
	if j.Dated == "" {
		return nil
	}
	if err := r.admin.run(ctx, "USE "+quote(j.Dated)); err != nil {
		return err
	}
	for _, d := range j.Old {
		d = d.disabled()
		err := d.drop(ctx, r.admin)
		if err == nil {
			err = r.create(ctx, r.admin, d)
		}
		if isRefusal(err) {
			r.notes.Add(fault.RestoredDifferently,
				"displaced definitions are kept only as text, in "+qualify(j.Dated, stateTable), d.String())
			err = r.admin.run(ctx, createStateTable(j.Dated), insertEntry(j.Dated, definitionEntry, d.SQL))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

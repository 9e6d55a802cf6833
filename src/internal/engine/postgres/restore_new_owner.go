package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// selectSuperuserObjects gives the statements that pass to the server's first superuser what only a
// superuser may own, and the functions of extensions, whose owner could call those that are closed.
const selectSuperuserObjects = `SELECT format('ALTER %s OWNER TO %I', object, pg_get_userbyid(10)) FROM (
	SELECT format('FOREIGN DATA WRAPPER %I', fdwname), fdwowner FROM pg_foreign_data_wrapper
	UNION ALL SELECT format('EVENT TRIGGER %I', evtname), evtowner FROM pg_event_trigger
	UNION ALL SELECT format('ROUTINE %s', p.oid::regprocedure), proowner FROM pg_proc p
		JOIN pg_depend ON classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'
	) owned (object, owner) WHERE pg_get_userbyid(owner) = current_user`

// owner is who gets everything with OwnAll.
func (r *restore) owner() text { return cmp.Or(text(r.opts.NewOwner), r.user.Name) }

// keepSuperuserObjects passes on what the new owner must not get. It alters routines, so it comes before event triggers
// are made, and again after them.
func (r *restore) keepSuperuserObjects(ctx context.Context, c *session) error {
	if r.opts.NewOwner == "" || !r.opts.OwnAll {
		return nil
	}
	statements, err := column[string](ctx, c, selectSuperuserObjects)
	if err := c.statements(ctx, statements...); err != nil {
		return fmt.Errorf("give the database to %q: %w", r.opts.NewOwner, err)
	}
	return err
}

// giveToNewOwner gives the new owner what has been loaded as the restoring user. That user cannot load it itself,
// as many an extension takes a superuser to make.
func (r *restore) giveToNewOwner(ctx context.Context, c *session) error {
	if r.opts.NewOwner == "" || !r.opts.OwnAll {
		return nil
	}
	if err := r.keepSuperuserObjects(ctx, c); err != nil {
		return err
	}
	sql := "REASSIGN OWNED BY CURRENT_USER TO " + quote(r.owner())
	// Policies that name the former owner must hold for the new owner.
	if former := r.db.Properties.Owner; slices.ContainsFunc(r.madeRoles, func(made role) bool { return made.Name == former }) {
		sql += "; GRANT " + quote(former) + " TO " + quote(r.owner())
	}
	if err := c.run(ctx, sql); err != nil {
		return fmt.Errorf("give the database to %q: %w", r.opts.NewOwner, err)
	}
	return nil
}

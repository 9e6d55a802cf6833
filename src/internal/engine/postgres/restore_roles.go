package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const ownAllRemedy = "or give everything to the restoring user with ownership Target"

// neededRoles returns the roles that must exist for the restore. A policy needs its roles even when
// owners and grants are dropped. A scratch server gets all, since a value can name any.
func neededRoles(roles []role, ownAll, onScratch bool) []role {
	return slices.DeleteFunc(slices.Clone(roles), func(r role) bool {
		return !onScratch && !r.InPolicy && (ownAll || !r.Owner && !r.Grantee)
	})
}

// serverRole is a role of the target server.
type serverRole struct {
	Name text
	// Usable says whether the restoring user has its rights.
	Usable             bool
	MemberOf, Settings []text
}

// checkRoles finds the roles to make, and whether the user may make them and give objects away.
func (r *restore) checkRoles(ctx context.Context) error {
	roles, err := records[serverRole](ctx, r.admin, `SELECT rolname::text, pg_has_role(oid, 'USAGE'),
		array(SELECT pg_get_userbyid(roleid)::text FROM pg_auth_members WHERE member = r.oid), rolconfig FROM pg_roles r`)
	if err != nil {
		return err
	}
	existing := seq.ToMap(roles, func(e serverRole) (text, serverRole) { return e.Name, e })
	needed := neededRoles(r.db.Roles, r.opts.OwnAll, r.opts.Scratch)
	var missing []role
	var foreign []text
	for _, n := range needed {
		if e, exists := existing[n.Name]; !exists {
			missing = append(missing, n)
		} else if !e.Usable && n.Owner && !r.opts.OwnAll {
			foreign = append(foreign, n.Name)
		}
	}
	if err := r.refuseRoles(missing, foreign); err != nil && !r.opts.KeepGoing {
		return fmt.Errorf("%w; %s restores the rows without those roles", err, keepGoingRemedy)
	}
	if r.user.CreateRole {
		r.missingRoles = missing
	}
	r.planMemberships(needed, existing)
	return nil
}

func (r *restore) refuseRoles(missing []role, foreign []text) error {
	switch {
	case len(missing) > 0 && !r.user.CreateRole && r.opts.OwnAll:
		return fault.Errorf(fault.PermissionDenied, "row security policies name the roles %s, which the server lacks; "+
			"create them, or grant CREATEROLE to %q", engine.Some(missing), r.user.Name)
	case len(missing) > 0 && !r.user.CreateRole:
		return fault.Errorf(fault.PermissionDenied, "the server lacks the roles %s; create them, grant CREATEROLE to %q, %s",
			engine.Some(missing), r.user.Name, ownAllRemedy)
	case len(foreign) > 0:
		return fault.Errorf(fault.PermissionDenied, "objects in the backup belong to %s; make %q a member, %s",
			engine.Some(foreign), r.user.Name, ownAllRemedy)
	}
	return nil
}

// isNewRole says whether the server lacked a role before this restore, and has it by the time that it loads.
func (r *restore) isNewRole(name text) bool {
	return slices.ContainsFunc(r.missingRoles, func(missing role) bool { return missing.Name == name })
}

// makeRoles makes the missing roles, without login or powers.
func (r *restore) makeRoles(ctx context.Context) error {
	for _, missing := range r.missingRoles {
		sql := "CREATE ROLE " + quote(missing.Name) + " NOLOGIN"
		if missing.NoInherit {
			sql += " NOINHERIT"
		}
		// Another database of the same restore may have needed it too.
		err := r.admin.run(ctx, sql)
		made := err == nil
		if made {
			r.madeRoles = append(r.madeRoles, missing)
		} else if sqlState(err) != duplicateObject {
			return fmt.Errorf("create role %q: %w", missing.Name, err)
		}
		if !r.user.Superuser && !r.opts.OwnAll && (missing.Owner || missing.Name == r.db.Properties.Owner) {
			if err := r.admin.statements(ctx, "GRANT "+quote(missing.Name)+" TO CURRENT_USER"); err != nil {
				return err
			}
		}
		if !made || r.opts.Scratch {
			continue
		}
		r.notes.Add(fault.RestoredDifferently, "a backup holds no password, so these roles were made without login or powers", missing.String())
		if err := r.applySettings(ctx, r.admin, "", missing.settings()); err != nil {
			return err
		}
	}
	return r.grantMemberships(ctx)
}

// dropRoles undoes makeRoles. The server keeps any that something has come to depend on.
func (r *restore) dropRoles(ctx context.Context) {
	for _, made := range r.madeRoles {
		_ = r.admin.run(ctx, "DROP ROLE "+quote(made.Name))
	}
}

func (r role) String() string { return r.Name.String() }

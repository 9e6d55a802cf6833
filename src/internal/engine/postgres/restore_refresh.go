package postgres

import (
	"context"
	"slices"
)

// refresh fills a materialized view, which the server does with its owner's rights. Row security is off
// at first, so that a policy is an error. The view is then filled as it was on the source: an owner that
// this restore has made gets its powers back, within the transaction, and policies that held for it apply.
func (l *loader) refresh(ctx context.Context, e entry, sql string) error {
	err := l.executeWithSearchPath(ctx, e, sql)
	if sqlState(err) != insufficientPrivilege {
		return err
	}
	owner := l.db.role(text(e.Owner))
	before, after := "", ""
	if !owner.Superuser && !owner.BypassRLS {
		before, after = "SET LOCAL row_security = on;", "SET LOCAL row_security = off;"
	}
	if l.user.Superuser && !l.opts.OwnAll && l.isNewRole(owner.Name) {
		give, takeBack := l.sourcePowers(owner)
		before, after = before+give, after+takeBack
	}
	if before == "" {
		return err
	}
	c := l.sessions[0]
	return c.atomically(ctx, func() error {
		if err := c.statements(ctx, before); err != nil {
			return err
		}
		if err := l.executeWithSearchPath(ctx, e, sql); err != nil {
			return err
		}
		return c.statements(ctx, after)
	})
}

// sourcePowers returns the statements that let a new role read what it could on the source, and that undo them.
func (l *loader) sourcePowers(r role) (give, takeBack string) {
	alter := "ALTER ROLE " + quote(r.Name)
	if r.Superuser {
		return alter + " SUPERUSER;", alter + " NOSUPERUSER;"
	}
	if r.BypassRLS {
		give, takeBack = alter+" BYPASSRLS;", alter+" NOBYPASSRLS;"
	}
	for _, group := range r.MemberOf {
		if !l.isNewRole(group) && !slices.Contains(r.NoInheritFrom, group) && !slices.Contains(l.absentRoles, group) {
			give += "GRANT " + quote(group) + " TO " + quote(r.Name) + ";"
			takeBack += "REVOKE " + quote(group) + " FROM " + quote(r.Name) + ";"
		}
	}
	return give, takeBack
}

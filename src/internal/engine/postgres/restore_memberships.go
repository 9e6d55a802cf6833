package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// A restore gives memberships and settings only to roles that it makes, and only in groups that it makes.
// Anything else would change what the server's own roles may do, or bring back a membership that was revoked.
// What it leaves out, it names.

// membershipOptionsMajor is the first version in which a grant of a role says whether it is inherited and may be set.
const membershipOptionsMajor = 16

// planMemberships adds to the roles to make those that have their rights through one of them, and their groups.
func (r *restore) planMemberships(needed []role, existing map[text]serverRole) {
	isMissing := func(name text) bool { _, exists := existing[name]; return !exists }
	if !r.opts.OwnAll && !r.db.partial {
		r.missingRoles = withRelatives(r.missingRoles, seq.Filter(r.db.Roles, func(other role) bool { return isMissing(other.Name) }))
	}
	for _, source := range r.db.Roles {
		if isMissing(source.Name) && !r.isNewRole(source.Name) {
			r.absentRoles = append(r.absentRoles, source.Name)
		}
	}
	if r.opts.OwnAll || r.opts.Scratch {
		return
	}
	relevant := namesOf(withRelatives(needed, r.db.Roles))
	for _, member := range r.db.Roles {
		// A Database keeps the roles named holdfast_* as they must be, and makes some only with its first rotation.
		if relevant[member.Name] && !strings.HasPrefix(string(member.Name), "holdfast_") {
			r.noteRoleDifferences(member, existing[member.Name])
		}
	}
}

func namesOf(roles []role) map[text]bool {
	return seq.ToMap(roles, func(r role) (text, bool) { return r.Name, true })
}

// withRelatives adds to the roles those candidates that are their groups or their members, directly or not.
func withRelatives(roles, candidates []role) []role {
	roles = slices.Clone(roles)
	included := namesOf(roles)
	for i := 0; i < len(roles); i++ {
		for _, other := range candidates {
			if !included[other.Name] && (slices.Contains(other.MemberOf, roles[i].Name) || slices.Contains(roles[i].MemberOf, other.Name)) {
				included[other.Name], roles = true, append(roles, other)
			}
		}
	}
	return roles
}

// noteRoleDifferences names what a role had on the source, and will not have here. A setting's value can be a secret.
func (r *restore) noteRoleDifferences(source role, here serverRole) {
	isNew := r.isNewRole(source.Name)
	for _, group := range source.MemberOf {
		if !slices.Contains(here.MemberOf, group) && (!isNew || !r.isNewRole(group)) {
			r.notes.Add(fault.NotRestored, "a restore does not change the server's own roles, so run these if you want them",
				fmt.Sprintf("GRANT %s TO %s", quote(group), quote(source.Name)))
		}
	}
	for i, s := range source.settings() {
		if !isNew && !slices.Contains(here.Settings, source.Settings[i]) {
			r.notes.Add(fault.NotRestored, "a restore does not change the server's own roles, so these settings are not as on the source", s.String())
		}
	}
}

func (r *restore) grantMemberships(ctx context.Context) error {
	for _, member := range r.madeRoles {
		for _, group := range member.MemberOf {
			if !r.isNewRole(group) {
				continue
			}
			sql, possible := member.grantOf(group, r.server.major)
			var err error
			if possible {
				err = r.admin.statements(ctx, sql)
			}
			if !possible || isRefusal(err) {
				r.notes.Add(r.reason(fault.NotRestored), "this server or user cannot give these memberships as they were", sql)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// grantOf reports false if the server would make a membership with more rights than it had.
func (r role) grantOf(group text, major int) (sql string, possible bool) {
	sql = "GRANT " + quote(group) + " TO " + quote(r.Name)
	admin, inherit, set := slices.Contains(r.AdminOf, group), !slices.Contains(r.NoInheritFrom, group), !slices.Contains(r.NoSetTo, group)
	if major < membershipOptionsMajor {
		if admin {
			sql += " WITH ADMIN OPTION"
		}
		return sql, set && (inherit || r.NoInherit)
	}
	return sql + fmt.Sprintf(" WITH ADMIN %t, INHERIT %t, SET %t", admin, inherit && !r.NoInherit, set), true
}

func (r role) settings() []setting {
	return seq.Map(r.Settings, func(s text) setting {
		name, value, _ := strings.Cut(string(s), "=")
		return setting{Role: r.Name, Name: text(name), Value: text(value)}
	})
}

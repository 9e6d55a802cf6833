package postgres

import (
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// inPlace loads into the target itself, inside one transaction if the server has the locks for that.
type inPlace struct {
	*restore
	session   *session
	displaced []string
	// interrupted says that the target holds the steps that an unfinished restore has committed.
	interrupted bool
}

// check tests that the tables are absent, or may be replaced.
func (p *inPlace) check(ctx context.Context, t target) error {
	c, err := p.server.login.open(ctx, p.opts.Target)
	if err != nil {
		return err
	}
	defer c.close()
	live, err := p.findLive(ctx, c)
	if err != nil || len(live) == 0 {
		return err
	}
	if !t.creatable {
		return fault.Errorf(fault.PermissionDenied, "%q needs CREATE on database %q, for the schema that keeps the replaced tables", p.user.Name, p.opts.Target)
	}
	if err := checkSubscriptions(ctx, c, live); err != nil {
		return err
	}
	_, err = findDependants(ctx, c, live)
	return err
}

func (p *inPlace) load(ctx context.Context, l *loader) error {
	c, err := p.server.login.open(ctx, p.opts.Target)
	if err != nil {
		return err
	}
	p.session, l.sessions = c, pool{c}
	if p.interrupted {
		if err := p.dropLeftovers(ctx, c); err != nil {
			return fmt.Errorf("drop what an earlier restore left: %w", err)
		}
	}
	if err := c.run(ctx, setEncoding(p.db.Locale.Encoding)+"BEGIN"); err != nil {
		return err
	}
	defaults, err := p.readDefaultGrants(ctx)
	if err != nil {
		return err
	}
	if err := c.run(ctx, defaults.revoke); err != nil {
		return err
	}
	if p.db.partial {
		err = p.loadTables(ctx, l)
	} else {
		err = p.loadDatabase(ctx, l, defaults)
	}
	if err != nil {
		return err
	}
	if err := c.run(ctx, defaults.grant); err != nil {
		return err
	}
	if err := l.finish(ctx); err != nil || p.db.partial {
		return err
	}
	existing, err := readProperties(ctx, c, p.opts.Target)
	if err != nil {
		return err
	}
	wanted := p.db.Properties
	if p.opts.OwnAll {
		wanted = wanted.forOwner(p.owner())
	}
	return p.applySettings(ctx, c, p.opts.Target, wanted.inPlaceOf(existing).Settings)
}

func (p *inPlace) loadDatabase(ctx context.Context, l *loader, defaults defaultGrants) error {
	steps, err := p.beginSteps(ctx, defaults)
	if err != nil {
		return err
	}
	l.releaseLocks = steps.commitIfNeeded
	if err := l.load(ctx); err != nil {
		return err
	}
	l.releaseLocks = keepLocks
	return steps.end(ctx)
}

func (p *inPlace) loadTables(ctx context.Context, l *loader) error {
	reattach, err := p.displace(ctx)
	if err != nil {
		return err
	}
	if err := l.load(ctx); err != nil {
		return err
	}
	for _, d := range reattach {
		// A view that stayed as it is would go on reading the displaced table, so it is never left out.
		if d.Detach == "" {
			err = p.session.statements(ctx, string(d.Attach))
		} else {
			err = l.create(ctx, d.foreignKey())
		}
		if err != nil {
			return fmt.Errorf("%s does not fit the restored table: %w", d, err)
		}
	}
	return nil
}

// defaultGrants are the statements that take away the restoring user's default privileges, and give them back.
// They would add to the backup's grants, and so bring back one that had been revoked.
type defaultGrants struct{ revoke, grant string }

func (p *inPlace) readDefaultGrants(ctx context.Context) (d defaultGrants, err error) {
	if p.opts.OwnAll {
		return d, nil
	}
	err = p.session.QueryRow(ctx, `
		SELECT coalesce(string_agg(format('%s REVOKE %s FROM %s;', alter_scope, privilege, who), ''), ''),
			coalesce(string_agg(format('%s GRANT %s TO %s %s;', alter_scope, privilege, who,
				CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), ''), '')
		FROM pg_default_acl, aclexplode(defaclacl) acl,
			concat('ALTER DEFAULT PRIVILEGES', ' IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace) alter_scope,
			concat(privilege_type, ' ON ', CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES'
				WHEN 'f' THEN 'FUNCTIONS' WHEN 'T' THEN 'TYPES' WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END) privilege,
			concat(CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) who
		WHERE pg_get_userbyid(defaclrole) = current_user AND grantee <> defaclrole
			AND NOT (defaclnamespace = 0 AND grantee = 0 AND defaclobjtype IN ('f', 'T'))`).Scan(&d.revoke, &d.grant)
	return d, err
}

func (p *inPlace) commit(ctx context.Context, mark *engine.Mark) ([]string, error) {
	existing, err := readProperties(ctx, p.session, p.opts.Target)
	if err != nil {
		return nil, err
	}
	comment, sql := existing.Comment, "COMMIT"
	if !p.db.partial {
		comment = mergeComments(withoutMarksOf("", comment), p.db.Properties.Comment)
	}
	if p.ownsTarget && (mark != nil || comment != existing.Comment) {
		sql = commentOn(p.opts.Target, comment, mark) + sql
	}
	return p.displaced, p.session.run(ctx, sql)
}

func (p *inPlace) close(ctx context.Context) {
	if p.session == nil {
		return
	}
	if !p.committed {
		_ = p.session.run(ctx, "ROLLBACK") // closing does the same, but not before the roles are dropped
	}
	p.session.close()
	if p.interrupted && !p.committed {
		p.undoSteps(ctx)
	}
}

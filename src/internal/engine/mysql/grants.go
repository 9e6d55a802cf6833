package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// grants are the session's privileges, with those of its active roles.
type grants struct {
	account account
	given   []grant
	// revoked are the exceptions from global privileges.
	revoked []grant
}

type grant struct {
	privileges []string
	// databases is nil for all.
	databases *regexp.Regexp
}

func readGrants(ctx context.Context, c *session) (grants, error) {
	lines, err := c.column(ctx, "SHOW GRANTS")
	if err != nil {
		return grants{}, err
	}
	g := parseGrants(lines)
	row, err := c.row(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return g, err
	}
	g.account = parseAccount(row[0])
	return g, nil
}

// parseGrants leaves out what is granted on single tables and routines.
func parseGrants(lines []string) grants {
	var g grants
	for _, line := range lines {
		tokens := ddl.Tokenize(line)
		on := ddl.Find(tokens, "ON")
		if on < 1 || on+3 >= len(tokens) || !ddl.HasPrefix(tokens[on+2:], ".", "*") {
			continue
		}
		one := grant{privileges: seq.Map(strings.Split(line[tokens[0].End:tokens[on].Start], ","), strings.TrimSpace)}
		if !tokens[on+1].Is("*") {
			one.databases = likePattern(tokens[on+1].Name())
		}
		if tokens[0].Is("REVOKE") {
			g.revoked = append(g.revoked, one)
		} else {
			g.given = append(g.given, one)
		}
	}
	return g
}

func likePattern(like string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\\\\`, `\\`, `\\_`, `_`, `\\%`, `%`, `_`, `.`, `%`, `.*`)
	return regexp.MustCompile(`(?s)^` + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(like, "?"))) + `$`)
}

func (g grant) covers(privilege string) bool {
	return slices.Contains(g.privileges, privilege) || slices.Contains(g.privileges, "ALL PRIVILEGES")
}

// global says whether the user has any of the privileges on the whole server.
func (g grants) global(privileges ...string) bool {
	return slices.ContainsFunc(g.given, func(one grant) bool {
		return one.databases == nil && slices.ContainsFunc(privileges, one.covers)
	})
}

// missing returns those of the privileges that the user lacks on a database.
func (g grants) missing(database string, privileges ...string) []string {
	return slices.DeleteFunc(slices.Clone(privileges), func(privilege string) bool {
		applies := func(one grant) bool {
			return one.databases != nil && one.databases.MatchString(database) && one.covers(privilege)
		}
		return slices.ContainsFunc(g.given, applies) || g.global(privilege) && !slices.ContainsFunc(g.revoked, applies)
	})
}

// require fails with the statement that would give the user what they lack.
func (g grants) require(purpose, database string, privileges ...string) error {
	if missing := g.missing(database, privileges...); len(missing) > 0 {
		return g.denied(purpose, strings.Join(missing, ", "), quote(database)+".*")
	}
	return nil
}

func (g grants) denied(purpose, privileges, on string) error {
	return fault.Errorf(fault.PermissionDenied, "permission denied %s; GRANT %s ON %s TO %s", purpose, privileges, on, g.account)
}

package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// The kinds of definition, named as in SQL. A sequence is a table.
const (
	tableKind   = "TABLE"
	viewKind    = "VIEW"
	triggerKind = "TRIGGER"
	eventKind   = "EVENT"
	// defaultKind gives a column of a MariaDB table its default from a sequence.
	defaultKind = "DEFAULT"
)

type account struct {
	User string `json:"user"`
	Host string `json:"host,omitempty"`
}

// parseAccount reads user@host, as the catalog prints it.
func parseAccount(text string) account {
	at := strings.LastIndex(text, "@")
	return account{text[:max(at, 0)], text[at+1:]}
}

// String returns the account as SQL. One without a host is a MariaDB role.
func (a account) String() string {
	if a.Host == "" {
		return quote(a.User)
	}
	return quote(a.User) + "@" + quote(a.Host)
}

// definition is the statement that makes one object in the current database.
type definition struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Table is the one that a trigger or a default belongs to.
	Table   string  `json:"table,omitempty"`
	Dialect dialect `json:"dialect"`
	// Fragile marks a view that reads another database, or that was broken at the source.
	Fragile bool `json:"fragile,omitempty"`
	// SQL is in the dialect's character set.
	SQL []byte `json:"sql,omitempty"`
}

func (d definition) String() string { return strings.ToLower(d.Kind) + " " + d.Name }

func (d definition) isRoutine() bool {
	return d.Kind == "FUNCTION" || d.Kind == "PROCEDURE" || strings.HasPrefix(d.Kind, "PACKAGE")
}

// belongsToTable says whether the definition goes wherever its table goes.
func (d definition) belongsToTable() bool { return d.Table != "" }

// namingDialect is the dialect in which a statement can name the object: MariaDB knows packages only in Oracle's.
func (d definition) namingDialect() dialect {
	in := plain
	if strings.HasPrefix(d.Kind, "PACKAGE") {
		in.Mode = "ORACLE"
	}
	return in
}

// drop removes the object from the session's database.
func (d definition) drop(ctx context.Context, c *session) error {
	if err := c.runIn(ctx, d.namingDialect(), "DROP "+d.Kind+" IF EXISTS "+quote(d.Name)); err != nil {
		return fmt.Errorf("drop %s: %w", d, err)
	}
	return nil
}

// definedBy returns the definition with another definer, or for the zero account, with none.
func (d definition) definedBy(definer account) definition {
	sql, at, _, _ := ddl.CutDefiner(string(d.SQL))
	if at > 0 && definer != (account{}) {
		sql = sql[:at] + "DEFINER=" + definer.String() + " " + sql[at:]
	}
	d.SQL = []byte(sql)
	return d
}

// disabled returns an event switched off, and any other definition as it is.
func (d definition) disabled() definition {
	if d.Kind == eventKind {
		d.SQL = []byte(ddl.DisableEvent(string(d.SQL)))
	}
	return d
}

func (d definition) definer() account {
	_, _, user, host := ddl.CutDefiner(string(d.SQL))
	return account{user, host}
}

func ofKind(all []definition, kinds ...string) []definition {
	return seq.Filter(all, func(d definition) bool { return slices.Contains(kinds, d.Kind) })
}

// createdBeforeRows says whether a definition is made before the rows are loaded, by the mysql client.
func createdBeforeRows(d definition) bool {
	return d.Kind != triggerKind && d.Kind != eventKind && !d.Fragile
}

func createdAfterRows(d definition) bool { return !createdBeforeRows(d) }

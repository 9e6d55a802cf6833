package dumparchive

import (
	"io"
	"regexp"
	"strings"
)

var (
	storageSetting = regexp.MustCompile(`(?s)^SET default_(tablespace|table_access_method) = (.*);$`)
	ownerChange    = regexp.MustCompile(`(?s)^ALTER [A-Z ]+ .* OWNER TO ((?:"[^"]*")+|\w+);$`)
)

// ReadStatements gives each entry its header and statements, from the script that pg_restore --verbose
// prints for them. It returns the statements that set a session up, which stand before the first entry.
// Each entry can then be run alone, on any session that has had those.
func (t TOC) ReadStatements(script io.Reader) (setup []string, err error) {
	byID := make(map[int]*Entry, len(t))
	for i := range t {
		byID[t[i].ID] = &t[i]
	}
	// pg_restore names a tablespace or an access method only when it changes, and ahead of the header.
	storage := map[string]string{}
	err = ReadItems(script, func(item Item) error {
		e := byID[item.ID]
		switch m := storageSetting.FindStringSubmatch(item.SQL); {
		case m != nil && (m[2] == "''" || m[2] == "heap" && m[1] != "tablespace"):
			delete(storage, m[1])
		case m != nil:
			storage[m[1]] = m[2]
		case item.ID == 0:
			setup = append(setup, item.SQL)
		case e != nil:
			e.add(item, storage)
		}
		return nil
	})
	return append(setup, "SET default_tablespace = '';", "SET default_table_access_method = heap;"), err
}

const (
	setGrantor   = "SET SESSION AUTHORIZATION "
	resetGrantor = "RESET SESSION AUTHORIZATION;"
)

// add keeps a grant in one statement with the switch to its grantor. SET ROLE does there what pg_dump's
// SET SESSION AUTHORIZATION does, and takes no superuser.
func (e *Entry) add(item Item, storage map[string]string) {
	if len(e.Statements) == 0 {
		e.Header = item.Header
		if e.Is("TABLE", "MATERIALIZED VIEW", "INDEX", "CONSTRAINT") {
			e.Tablespace, e.AccessMethod = storage["tablespace"], storage["table_access_method"]
		}
	}
	sql, last := item.SQL, len(e.Statements)-1
	if role, ok := strings.CutPrefix(sql, setGrantor); ok {
		sql = "SET ROLE " + role
	} else if sql == resetGrantor {
		sql = "RESET ROLE;"
	}
	if last >= 0 && strings.HasPrefix(e.Statements[last], "SET ROLE ") && !strings.HasSuffix(e.Statements[last], "RESET ROLE;") {
		e.Statements[last] += "\n" + sql
	} else {
		e.Statements = append(e.Statements, sql)
	}
}

// WithStorage returns the statements, made to use the entry's tablespace and access method.
func (e Entry) WithStorage(sql string) string {
	if e.Tablespace != "" {
		sql = "SET default_tablespace = " + e.Tablespace + ";\n" + sql + "\nSET default_tablespace = '';"
	}
	if e.AccessMethod != "" {
		sql = "SET default_table_access_method = " + e.AccessMethod + ";\n" + sql + "\nSET default_table_access_method = heap;"
	}
	return sql
}

// SQL returns all the entry's statements.
func (e Entry) SQL() string { return e.WithStorage(strings.Join(e.Statements, "\n")) }

// NewOwner returns the role, as SQL, to which a statement gives an object, or "" if it does something else.
func NewOwner(statement string) string {
	if m := ownerChange.FindStringSubmatch(statement); m != nil {
		return m[1]
	}
	return ""
}

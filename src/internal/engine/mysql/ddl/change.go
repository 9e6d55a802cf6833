package ddl

import (
	"slices"
	"strings"
)

// Name is an object's database and name. A database has no Name.
type Name struct{ Database, Name string }

// Rename is one table's.
type Rename struct{ From, To Name }

// Change is what a statement in the binary log does to the schema, as a user has typed it.
type Change struct {
	// Verb is CREATE, ALTER, DROP, RENAME or TRUNCATE, and Kind is as in SQL. A change to an index is one to its TABLE.
	Verb, Kind string
	// Objects are those that it names, other than in Renames. Two tables in an ALTER exchange their rows.
	Objects []Name
	// Renames happen in this order.
	Renames []Rename
	// Uses is the table that a new one is LIKE, or that a trigger is on.
	Uses *Name
	// Administrative says that it changes no schema and no row, but accounts, statistics or the server.
	Administrative bool
}

var (
	administrativeVerbs = []string{"GRANT", "REVOKE", "SET", "FLUSH", "ANALYZE", "OPTIMIZE", "REPAIR", "INSTALL", "UNINSTALL"}
	administrativeKinds = []string{"USER", "ROLE", "SERVER", "INSTANCE", "RESOURCE", "LOGFILE", "UNDO"}
	schemaVerbs         = []string{"CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE"}
	schemaKinds         = []string{"TABLE", "TABLES", "DATABASE", "SCHEMA", "INDEX", "VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT"}
)

// ParseChange returns false for a statement that changes only rows, or begins or ends a transaction.
func ParseChange(sql, database string) (c Change, ok bool) {
	p := &changeParser{withoutVersionComments(Tokenize(sql)), database}
	if p.accept(administrativeVerbs...) != "" {
		return Change{Administrative: true}, true
	}
	if c.Verb = p.accept(schemaVerbs...); c.Verb == "" {
		return c, false
	}
	if c.Verb == "TRUNCATE" { // it needs no TABLE, so the next word may be a name such as user or event
		p.accept("TABLE")
		return Change{Verb: c.Verb, Kind: "TABLE", Objects: p.names()}, true
	}
	p.skipModifiers()
	if p.accept(administrativeKinds...) != "" {
		return Change{Administrative: true}, true
	}
	c.Kind = p.accept(schemaKinds...)
	if p.accept("IF") != "" {
		p.accept("NOT")
		p.accept("EXISTS")
	}
	switch {
	case c.Kind == "DATABASE" || c.Kind == "SCHEMA":
		c.Kind, c.Objects = "DATABASE", []Name{{Database: p.word()}}
	case c.Kind == "INDEX":
		p.skipPast("ON")
		c.Verb, c.Kind, c.Objects = "ALTER", "TABLE", []Name{p.name()}
	case c.Kind == "TABLE" || c.Kind == "TABLES":
		c.Kind = "TABLE"
		p.readTables(&c)
	case c.Kind != "":
		c.Objects = p.names()
		if c.Kind == "TRIGGER" && p.skipPast("ON") {
			p.database = c.Objects[0].Database
			c.Uses = new(p.name())
		}
	}
	return c, true
}

// withoutVersionComments leaves the words of comments such as /*!50003 CREATE */, which the server has executed.
func withoutVersionComments(tokens []Token) (kept []Token) {
	for i := 0; i < len(tokens); i++ {
		switch rest := tokens[i:]; {
		case HasPrefix(rest, "/", "*", "!"):
			if i += 2; len(rest) > 3 && strings.Trim(rest[3].Text, "0123456789") == "" {
				i++
			}
		case HasPrefix(rest, "*", "/"):
			i++
		default:
			kept = append(kept, tokens[i])
		}
	}
	return kept
}

type changeParser struct {
	rest     []Token
	database string
}

// accept takes the next token if it is one of the words, and returns that.
func (p *changeParser) accept(words ...string) string {
	if len(p.rest) == 0 {
		return ""
	}
	i := slices.IndexFunc(words, p.rest[0].Is)
	if i < 0 {
		return ""
	}
	p.rest = p.rest[1:]
	return words[i]
}

func (p *changeParser) word() (word string) {
	if len(p.rest) > 0 {
		word, p.rest = p.rest[0].Name(), p.rest[1:]
	}
	return word
}

func (p *changeParser) skipPast(words ...string) bool {
	i := Find(p.rest, words...)
	if i >= 0 {
		p.rest = p.rest[i+len(words):]
	}
	return i >= 0
}

func (p *changeParser) skipModifiers() {
	for {
		switch p.accept("OR", "REPLACE", "TEMPORARY", "UNIQUE", "FULLTEXT", "SPATIAL", "AGGREGATE", "ALGORITHM", "SQL", "DEFINER") {
		case "":
			return
		case "ALGORITHM", "SQL": // = MERGE, or SECURITY INVOKER
			p.word()
			p.word()
		case "DEFINER": // the log spells the account out
			p.accept("=")
			if p.word(); p.accept("@") != "" {
				p.word()
			}
		}
	}
}

func (p *changeParser) name() Name {
	first := p.word()
	if p.accept(".") != "" {
		return Name{first, p.word()}
	}
	return Name{p.database, first}
}

func (p *changeParser) names() []Name {
	names := []Name{p.name()}
	for p.accept(",") != "" {
		names = append(names, p.name())
	}
	return names
}

func (p *changeParser) readTables(c *Change) {
	switch c.Verb {
	case "RENAME":
		for more := true; more; more = p.accept(",") != "" {
			from := p.name()
			p.accept("TO")
			c.Renames = append(c.Renames, Rename{from, p.name()})
		}
	case "CREATE":
		c.Objects = []Name{p.name()}
		if p.accept("("); p.accept("LIKE") != "" {
			c.Uses = new(p.name())
		}
	case "ALTER":
		c.Objects = []Name{p.name()}
		if HasPrefix(p.rest, "EXCHANGE") && p.skipPast("WITH", "TABLE") {
			c.Objects = append(c.Objects, p.name())
		}
		for p.skipPast("RENAME") {
			if p.accept("COLUMN", "INDEX", "KEY") == "" {
				p.accept("TO", "AS")
				c.Renames = []Rename{{c.Objects[0], p.name()}}
			}
		}
	default:
		c.Objects = p.names()
	}
}

// Lower returns the change as a server with lower_case_table_names makes it. It changes the names in place.
func (c Change) Lower() Change {
	lower := func(n *Name) { *n = Name{strings.ToLower(n.Database), strings.ToLower(n.Name)} }
	for i := range c.Objects {
		lower(&c.Objects[i])
	}
	for i := range c.Renames {
		lower(&c.Renames[i].From)
		lower(&c.Renames[i].To)
	}
	if c.Uses != nil {
		lower(c.Uses)
	}
	return c
}

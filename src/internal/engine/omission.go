package engine

import (
	"fmt"
	"regexp"
	"strings"
)

// Omission is an object of a backup that a restore left out, or made in a weaker form.
// It is part of the stored format.
type Omission struct {
	// Database is the object's database, by its name in the backup.
	Database string `json:"database"`
	// Kind is in lower case, such as "constraint" or "materialized view".
	Kind string `json:"kind"`
	// Name is unquoted, and has dots between its parts: schema.table.constraint in PostgreSQL, and
	// table.constraint in MySQL.
	Name  string        `json:"name"`
	Class OmissionClass `json:"class"`
	// Outcome says what became of it, such as "left out" or "added NOT VALID".
	Outcome string `json:"outcome"`
	// Cause is the server's complaint, without any row's value.
	Cause string `json:"cause"`
	// SQL is the statement that would make the object, without any password.
	SQL string `json:"sql,omitempty"`
}

// OmissionClass says what an omission means for the backup.
type OmissionClass string

const (
	// Rejected is an object that the server would not make. On a scratch server it makes the backup incomplete.
	Rejected OmissionClass = "Rejected"
	// ScratchLacks is an object that only the scratch server cannot make, such as a cloud's extension and
	// what is built on it. The backup is complete all the same.
	ScratchLacks OmissionClass = "ScratchLacks"
	// RowsUntested is a table whose rows the scratch server cannot load without something that it lacks.
	RowsUntested OmissionClass = "RowsUntested"
	// MadeEmpty is an object that a restore test in parts did not build over all rows.
	MadeEmpty OmissionClass = "MadeEmpty"
	// RowsLost is a table that does not have the source's rows. Only AcceptLoss allows it.
	RowsLost OmissionClass = "RowsLost"
)

// MadeEmptyIn returns an omission of the class MadeEmpty.
func MadeEmptyIn(database, kind, name string) Omission {
	return Omission{
		Database: database, Kind: kind, Name: name, Class: MadeEmpty,
		Outcome: "not built over all rows", Cause: "the database does not fit the scratch server",
	}
}

func (o Omission) String() string { return fmt.Sprintf("%s %s", o.Kind, o.Name) }

// Kinds of omission that are in no database.
const (
	// DatabaseKind is that of a whole database.
	DatabaseKind = "database"
	// LogKind is that of the commits at the end of an archive.
	LogKind = "the log"
)

// InDatabase is false for those kinds.
func (o Omission) InDatabase() bool { return o.Kind != DatabaseKind && o.Kind != LogKind }

// Qualified is String with the database before the name.
func (o Omission) Qualified() string { return fmt.Sprintf("%s %s.%s", o.Kind, o.Database, o.Name) }

// Matches says whether a pattern, with * and ? as for MatchTable, fits the omission's name. The pattern may
// leave out any of the qualifiers (database, schema, table) and a routine's arguments, and may begin with the kind.
func (o Omission) Matches(pattern string) bool {
	pattern = strings.TrimSpace(pattern)
	fits := regexp.MustCompile(`(?s)^(` + patternExpr(pattern) + `|` + patternExpr(strings.TrimPrefix(pattern, o.Kind+" ")) + `)$`).MatchString
	name, arguments := o.Name, ""
	if i := strings.IndexByte(name, '('); i > 0 {
		name, arguments = name[:i], name[i:]
	}
	// A name with more parts has dots within them.
	const mostParts = 8
	parts := strings.SplitN(o.Database+"."+name, ".", mostParts)
	spellings := []string{parts[len(parts)-1]}
	for i := len(parts) - 2; i >= 0; i-- {
		for _, shorter := range spellings {
			spellings = append(spellings, parts[i]+"."+shorter)
		}
	}
	for _, spelling := range spellings {
		if fits(spelling) || fits(spelling+arguments) {
			return true
		}
	}
	return false
}

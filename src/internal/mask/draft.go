package mask

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Database is one database of a backup.
type Database struct {
	Name   string
	Tables []Table
}

const draftHeader = `# A first draft, from the names and types of the columns. Read every line before you use it.
# Numbers, dates and booleans that have no rule here are copied as they are.
# The functions: keep, null, constant (with value), hash, email, name, phone, date, and empty for a whole table.
`

// WriteDraft prints rules for the databases. It keeps nothing but enums, and leaves undecided what it has no function for.
func WriteDraft(w io.Writer, databases []Database) error {
	var lines []string
	for _, db := range databases {
		var prefix string
		if len(databases) > 1 {
			prefix = spell(db.Name) + "."
		}
		d := newDrafter(db.Tables)
		for _, t := range db.Tables {
			for _, c := range t.Columns {
				name := columnName{t.TableName, c.Name}
				if line := draftLine(prefix+name.String(), c, d.guess(name, nil)); line != "" && !t.OfExtension {
					lines = append(lines, line)
				}
			}
		}
	}
	_, err := io.WriteString(w, draftHeader+"columns:\n"+strings.Join(lines, ""))
	return err
}

var plainYAML = regexp.MustCompile(`^[a-zA-Z_]\w*(\.\w+)+$`)

func draftLine(match string, c Column, with Function) string {
	if !plainYAML.MatchString(match) {
		match = strconv.Quote(match)
	}
	comment := fmt.Sprintf(" # %.60s\n", strings.Join(strings.Fields(strings.ToValidUTF8(c.Type, "?")), " "))
	switch {
	case with == "":
		return fmt.Sprintf("  # - {match: %s, with: constant, value: } # It needs a value or keep:%s", match, comment[2:])
	case with == Keep && c.Kind.passes():
		return ""
	case with == Constant:
		return fmt.Sprintf("  - {match: %s, with: constant, value: %q}%s", match, *c.Blank, comment)
	case with == Null:
		return fmt.Sprintf("  - {match: %s, with: %q}%s", match, with, comment)
	}
	return fmt.Sprintf("  - {match: %s, with: %s}%s", match, with, comment)
}

type drafter struct {
	columns map[columnName]Column
	parents map[columnName]columnName
}

func newDrafter(tables []Table) drafter {
	d := drafter{map[columnName]Column{}, map[columnName]columnName{}}
	for _, t := range tables {
		for _, c := range t.Columns {
			d.columns[columnName{t.TableName, c.Name}] = c
		}
		for _, k := range t.ForeignKeys {
			for _, l := range k.links(t.TableName) {
				d.parents[l.child] = l.parent
			}
		}
	}
	return d
}

// guesses go by the column's name. The first that fits the name and the type wins.
var guesses = []struct {
	name *regexp.Regexp
	with Function
}{
	{regexp.MustCompile(`(?i)e_?mail`), Email},
	{regexp.MustCompile(`(?i)phone|mobile|fax`), Phone},
	{regexp.MustCompile(`(?i)(first|last|middle|full|given|family|sur|contact|display)_?name`), Name},
	{regexp.MustCompile(`(?i)birth|(^|_)dob($|_)`), Date},
	{regexp.MustCompile(`(?i)(^|_)(ssn|pin|zip|iban)($|_)|salary|passport|postal|(card|account|tax|licen[cs]e)_?(no|num)`), Hash},
}

// guess returns "" if no function is safe. A foreign key follows the column that it refers to.
func (d drafter) guess(name columnName, via []columnName) Function {
	c := d.columns[name]
	if parent, refers := d.parents[name]; refers && d.columns[parent].Kind == c.Kind && c.Kind != Other && !slices.Contains(via, name) {
		return d.guess(parent, append(via, name))
	}
	for _, g := range guesses {
		if g.name.MatchString(c.Name) && newTreatment(c, g.with, nil).unfit() == "" {
			return g.with
		}
	}
	switch {
	case c.Kind.passes() || c.Kind == Enum:
		return Keep
	case c.Kind != Other:
		return Hash
	case !c.NotNull:
		return Null
	case c.Blank != nil:
		return Constant
	}
	return ""
}

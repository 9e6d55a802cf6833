// Package dumparchive reads what pg_restore prints about an archive of pg_dump: its table of contents,
// and its SQL. It knows only the forms that pg_dump writes, and talks to no server.
package dumparchive

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Entry is one object of an archive, or something that is said about one.
type Entry struct {
	Header
	// Object is "catalog OID" on the source. The catalog is 0 for what is said about another entry,
	// such as its grants, its comment or its data.
	Object string
	// Title is the kind, schema, name and owner, in a form that only allows tests of its beginning.
	Title   string
	Needs   []int
	Section Section
	// Statements make the object. ReadStatements fills them in, along with the rest of the Header.
	Statements []string
	// Tablespace and AccessMethod are as SQL, and empty for the default.
	Tablespace, AccessMethod string
}

// Section is a part of an archive, by pg_restore's name for it.
type Section string

// The sections, in their order.
const (
	PreData  Section = "pre-data"
	Data     Section = "data"
	PostData Section = "post-data"
)

// TOC is a table of contents, or a part of one, in the order of restoring.
type TOC []Entry

var tocLine = regexp.MustCompile(`^(\d+); (\d+ \d+) (.*)$`)

// ParseTOC reads the output of pg_restore --list --verbose.
func ParseTOC(listing string) TOC {
	var entries TOC
	for line := range strings.SplitSeq(listing, "\n") {
		if m := tocLine.FindStringSubmatch(line); m != nil {
			id, _ := strconv.Atoi(m[1])
			entries = append(entries, Entry{Header: Header{ID: id}, Object: m[2], Title: m[3], Section: PreData})
		} else if ids, ok := strings.CutPrefix(line, ";\tdepends on:"); ok && len(entries) > 0 {
			last := &entries[len(entries)-1]
			for field := range strings.FieldsSeq(ids) {
				id, _ := strconv.Atoi(field)
				last.Needs = append(last.Needs, id)
			}
		}
	}
	return entries
}

// Is says whether the entry is of any of these kinds.
func (e Entry) Is(kinds ...string) bool { return slices.Contains(kinds, e.Kind) }

// HasRows says whether the entry is the rows of a table or the contents of large objects.
func (e Entry) HasRows() bool {
	return strings.HasPrefix(e.Title, "TABLE DATA ") || strings.HasPrefix(e.Title, "BLOBS ")
}

// IsAttribute says whether the entry only says something about another object.
func (e Entry) IsAttribute() bool { return e.Is("ACL", "COMMENT", "SECURITY LABEL", "SEQUENCE SET") }

// IsSchema is true of a schema and of its grants.
func (e Entry) IsSchema() bool { return e.Is("SCHEMA") || strings.HasPrefix(e.Title, "ACL - SCHEMA ") }

// IsPublicSchema is true of the entries that alter the schema that every new database has.
func (e Entry) IsPublicSchema() bool {
	return e.Is("SCHEMA") && e.Name == "public" || e.Is("COMMENT") && e.Schema == "" && e.Name == "SCHEMA public"
}

// NeedsAny says whether the entry depends directly on one of those.
func (e Entry) NeedsAny(ids map[int]bool) bool {
	return slices.ContainsFunc(e.Needs, func(id int) bool { return ids[id] })
}

// Split returns the entries that pass the test, and the others.
func (t TOC) Split(test func(Entry) bool) (passed, others TOC) {
	for _, e := range t {
		if test(e) {
			passed = append(passed, e)
		} else {
			others = append(others, e)
		}
	}
	return passed, others
}

// SplitWithDependants is Split, and also passes each entry that depends on one that has passed.
func (t TOC) SplitWithDependants(test func(Entry) bool) (passed, others TOC) {
	ids := map[int]bool{}
	return t.Split(func(e Entry) bool {
		ids[e.ID] = test(e) || e.NeedsAny(ids)
		return ids[e.ID]
	})
}

// Where returns the entries that pass the test.
func (t TOC) Where(test func(Entry) bool) TOC { return seq.Filter(t, test) }

// Without returns the entries that fail the test.
func (t TOC) Without(test func(Entry) bool) TOC {
	return t.Where(func(e Entry) bool { return !test(e) })
}

// In returns the entries of those sections.
func (t TOC) In(sections ...Section) TOC {
	return t.Where(func(e Entry) bool { return slices.Contains(sections, e.Section) })
}

// OfKind returns a test for entries of any of these kinds.
func OfKind(kinds ...string) func(Entry) bool { return func(e Entry) bool { return e.Is(kinds...) } }

// IDs returns the set of the entries' IDs.
func (t TOC) IDs() map[int]bool {
	return seq.ToMap(t, func(e Entry) (int, bool) { return e.ID, true })
}

// Index finds entries by their IDs.
type Index map[int]Entry

// Index returns an index of the entries.
func (t TOC) Index() Index {
	return seq.ToMap(t, func(e Entry) (int, Entry) { return e.ID, e })
}

// Dependencies returns what the entries are built on, directly or not. It follows only entries that pass the test.
func (x Index) Dependencies(entries TOC, follow func(Entry) bool) TOC {
	var found TOC
	seen := entries.IDs()
	for queue := slices.Clone(entries); len(queue) > 0; queue = queue[1:] {
		for _, id := range queue[0].Needs {
			if e, ok := x[id]; ok && !seen[id] && follow(e) {
				seen[id], queue, found = true, append(queue, e), append(found, e)
			}
		}
	}
	return found
}

// OfObjects returns the entries of those objects, each given as "catalog OID", and what is said about them.
func (t TOC) OfObjects(objects []string) TOC {
	wanted := seq.ToMap(objects, func(object string) (string, bool) { return object, true })
	ids := t.Where(func(e Entry) bool { return wanted[e.Object] }).IDs()
	return t.Where(func(e Entry) bool {
		return ids[e.ID] || strings.HasPrefix(e.Object, "0 ") && e.NeedsAny(ids) && !e.Is("MATERIALIZED VIEW DATA")
	})
}

// Prerequisites returns the schemas, types, functions and the like that the selected entries are
// built on, each with its grants, comment and value.
func (t TOC) Prerequisites(selected TOC) []TOC {
	needed := t.Index().Dependencies(selected, func(e Entry) bool {
		return !e.IsPublicSchema() && e.Is("SCHEMA", "EXTENSION", "SHELL TYPE", "TYPE", "DOMAIN", "FUNCTION", "SEQUENCE", "COLLATION")
	}).IDs()
	return seq.Map(t.Where(func(e Entry) bool { return needed[e.ID] }), func(e Entry) TOC {
		// An extension is made only IF NOT EXISTS, so what follows it would alter one that does.
		attributes := t.Where(func(other Entry) bool {
			return !e.Is("EXTENSION") && other.IsAttribute() && slices.Contains(other.Needs, e.ID)
		})
		return append(TOC{e}, attributes...)
	})
}

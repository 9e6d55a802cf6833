package postgres

import (
	"bufio"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/mask"
)

// DescribeTables implements engine.Engine. It goes by the archive, as an export has no server to ask.
func (e Engine) DescribeTables(ctx context.Context, db engine.Database, from engine.Source) ([]mask.Table, error) {
	b, a, err := e.openStored(ctx, db, from, nil)
	if err != nil {
		return nil, err
	}
	defer a.close()
	if err := a.readStatements(ctx); err != nil {
		return nil, err
	}
	s := newSchema(b.tables, a.toc)
	tables := make([]mask.Table, len(b.tables))
	for i, t := range b.tables {
		tables[i] = s.describe(t)
	}
	ofExtensions, err := describeExtensionTables(ctx, a, b.tables)
	return append(tables, ofExtensions...), err
}

// schema finds the definitions in an archive by their names, as SQL.
type schema struct {
	index         dumparchive.Index
	tables, types map[string]entry
	// roots has the stored table of each table and partition.
	roots map[string]mask.TableName
	keys  map[mask.TableName][]dumparchive.ForeignKey
}

func newSchema(tables []storedTable, entries toc) schema {
	s := schema{
		index: entries.Index(), tables: map[string]entry{}, types: map[string]entry{},
		roots: map[string]mask.TableName{}, keys: map[mask.TableName][]dumparchive.ForeignKey{},
	}
	owners := map[string]mask.TableName{}
	for _, t := range tables {
		for _, part := range t.Parts {
			owners[part] = t.maskName()
		}
	}
	for _, e := range entries {
		switch {
		case len(e.Statements) == 0:
		case e.Is("TABLE"):
			name := nameIn(e.Statements[0])
			s.tables[name.sql()], s.roots[name.sql()] = e, owners[e.Object]
		case e.Is("TYPE", "DOMAIN"):
			s.types[relationIn(e.Statements[0])] = e
		case e.Is("FK CONSTRAINT"):
			s.keys[owners[e.Object]] = append(s.keys[owners[e.Object]], dumparchive.ParseForeignKey(e.Statements[0]))
		}
	}
	return s
}

// nameIn returns the table that a statement is about.
func nameIn(sql string) relationName { return unquoted(dumparchive.Relation(sql)) }

func unquoted(schema, name string) relationName {
	return relationName{text(dumparchive.Unquote(schema)), text(dumparchive.Unquote(name))}
}

func (n relationName) maskName() mask.TableName {
	return mask.TableName{Schema: string(n.Schema), Name: string(n.Name)}
}

// describe leaves a column whose definition it cannot find as mask.Other, which needs a rule.
func (s schema) describe(t storedTable) mask.Table {
	described := mask.Table{TableName: t.maskName()}
	definitions := map[string]dumparchive.Column{}
	for queue := []entry{s.tables[t.sql()]}; len(queue) > 0 && len(queue[0].Statements) > 0; queue = queue[1:] {
		sql := queue[0].Statements[0]
		create, parsed := dumparchive.ParseCreateTable(strings.Replace(sql, "CREATE TYPE ", "CREATE TABLE ", 1))
		for _, c := range create.Columns {
			if name := dumparchive.Unquote(c.Name); definitions[name].Name == "" {
				definitions[name] = c
			}
		}
		for _, id := range queue[0].Needs {
			if needed := s.index[id]; needed.Is("TABLE") && strings.HasPrefix(create.Hierarchy, "INHERITS") {
				queue, described.Ancestors = append(queue, needed), append(described.Ancestors, nameIn(needed.SQL()).maskName())
			} else if needed.Is("TYPE") && !parsed { // the table is of that type
				queue = append(queue, needed)
			}
		}
	}
	for _, c := range t.Columns {
		d := definitions[string(c.Name)]
		column := s.columnOf(d.Type)
		column.Name, column.Type, column.NotNull = string(c.Name), d.Type, column.NotNull || d.NotNull != ""
		described.Columns = append(described.Columns, column)
	}
	for _, k := range s.keys[described.TableName] {
		parent := s.roots[unquoted(k.ParentSchema, k.Parent).sql()]
		described.ForeignKeys = append(described.ForeignKeys, mask.ForeignKey{Columns: k.Columns, Parent: parent, ParentColumns: k.ParentColumns})
	}
	return described
}

var (
	typeModifier = regexp.MustCompile(`\((\d+)[-,\d]*\)`)
	typeKinds    = map[string]mask.Kind{
		"text": mask.Text, "character varying": mask.Text, "character": mask.Text, "bpchar": mask.Text, "name": mask.Text,
		"bytea": mask.Bytes, "uuid": mask.UUID,
		"smallint": mask.Number, "integer": mask.Number, "bigint": mask.Number, "numeric": mask.Number,
		"date": mask.Moment, "timestamp without time zone": mask.Moment, "timestamp with time zone": mask.Moment,
		"real": mask.Scalar, "double precision": mask.Scalar, "money": mask.Scalar, "oid": mask.Scalar, "boolean": mask.Scalar,
		"time without time zone": mask.Scalar, "time with time zone": mask.Scalar,
	}
	typeBlanks = map[string]string{"json": "{}", "jsonb": "{}", "tsvector": "", "xml": "", "inet": "0.0.0.0", "point": "(0,0)"}
)

func (s schema) columnOf(typeName string) (c mask.Column) {
	plain := typeModifier.ReplaceAllString(typeName, "")
	switch defined := s.types[typeName]; {
	case defined.Is("DOMAIN"):
		base, notNull := dumparchive.DomainBase(defined.Statements[0])
		c = s.columnOf(base)
		c.NotNull = c.NotNull || notNull
	case defined.Is("TYPE") && strings.HasPrefix(defined.Statements[0], "CREATE TYPE "+typeName+" AS ENUM"):
		c.Kind = mask.Enum
	case defined.Is("TYPE"):
	case strings.HasSuffix(typeName, "[]"):
		c.Blank = new("{}")
	case strings.HasSuffix(typeName, ".citext"):
		c.Kind, c.IgnoresCase = mask.Text, true
	case plain == "interval" || strings.HasPrefix(plain, "interval "):
		c.Kind = mask.Scalar
	default:
		c.Kind, c.Padded = typeKinds[plain], plain == "character" || plain == "bpchar"
		if m := typeModifier.FindStringSubmatch(typeName); m != nil && c.Kind == mask.Text {
			c.Width, _ = strconv.Atoi(m[1])
		}
		if blank, known := typeBlanks[plain]; known {
			c.Blank = &blank
		}
	}
	return c
}

// schedulerSchemas hold the jobs of pg_cron and pgAgent, which no rule may bring into a copy.
var schedulerSchemas = []text{"cron", "pgagent"}

// describeExtensionTables reads the rows in the archive, as only their COPY names the columns.
func describeExtensionTables(ctx context.Context, a *archive, stored []storedTable) (tables []mask.Table, err error) {
	own := a.toc.OfObjects(partsOf(stored...)).IDs()
	err = a.play(ctx, a.toc.Where(func(e entry) bool { return isTableData(e) && !own[e.ID] }), func(item dumparchive.Item) error {
		if name := nameIn(item.SQL); item.Rows != nil && !slices.Contains(schedulerSchemas, name.Schema) {
			t := mask.Table{TableName: name.maskName(), OfExtension: true}
			for _, column := range dumparchive.ColumnList(item.SQL) {
				t.Columns = append(t.Columns, mask.Column{Name: column})
			}
			tables = append(tables, t)
		}
		return nil
	})
	return tables, err
}

// hasRows says whether a COPY has any, and uses them up.
func hasRows(item dumparchive.Item) bool {
	_, err := bufio.NewReader(item.Rows).Peek(1)
	return err == nil
}

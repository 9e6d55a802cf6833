package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// DescribeTables implements engine.Engine.
func (Engine) DescribeTables(ctx context.Context, db engine.Database, from engine.Source) ([]mask.Table, error) {
	b, err := readStoredDatabase(ctx, db, from, nil, nil)
	return seq.Map(b.tables, (*storedTable).describe), err
}

func (t *storedTable) describe() mask.Table {
	described, definitions := mask.Table{TableName: mask.TableName{Name: t.Name}}, t.columnDefinitions()
	for _, c := range t.Columns {
		// When a row was current is the server's to say.
		if c.Form != asStart && c.Form != asEnd {
			described.Columns = append(described.Columns, describeColumn(c, definitions[c.Name]))
		}
	}
	for _, k := range seq.Filter(t.schema.ForeignKeys(), func(k ddl.ForeignKey) bool { return k.Database == "" }) {
		described.ForeignKeys = append(described.ForeignKeys,
			mask.ForeignKey{Columns: k.Columns, Parent: mask.TableName{Name: k.Parent}, ParentColumns: k.ParentColumns})
	}
	return described
}

func (t *storedTable) columnDefinitions() map[string]ddl.Column {
	return seq.ToMap(t.schema.Columns(), func(c ddl.Column) (string, ddl.Column) { return c.Name, c })
}

var (
	typeBlanks   = map[string]string{"json": "{}", "geometry": "POINT(0 0)", "point": "POINT(0 0)", "inet4": "0.0.0.0", "inet6": "::"}
	spatialTypes = []string{
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection", "geometrycollection",
	}
)

func describeColumn(c column, d ddl.Column) mask.Column {
	described := mask.Column{Name: c.Name, Type: d.Type, NotNull: d.NotNull}
	switch d.DataType {
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		// No character set's default collation tells upper case from lower.
		described.Kind, described.IgnoresCase = mask.Text, d.Collation == "" || strings.HasSuffix(d.Collation, "_ci")
		described.Width, _ = strconv.Atoi(d.Length)
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		described.Kind, described.Padded = mask.Bytes, d.DataType == "binary"
		described.Width, _ = strconv.Atoi(d.Length)
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
		described.Kind = mask.Number
	case "date", "datetime", "timestamp":
		described.Kind = mask.Moment
	case "float", "double", "bit", "time", "year":
		described.Kind = mask.Scalar
	case "enum", "set":
		described.Kind = mask.Enum
	case "uuid":
		described.Kind = mask.UUID
	default:
		if blank, known := typeBlanks[d.DataType]; known {
			described.Blank = &blank
		}
	}
	return described
}

// constantSQL returns an expression that the server turns into a value of the column.
func constantSQL(d ddl.Column, value string) string {
	switch text := textIntroducer + literal(value); {
	case d.DataType == "bit":
		return "CAST(" + text + " AS UNSIGNED)"
	case !slices.Contains(spatialTypes, d.DataType):
		return text
	case d.SRID != "":
		return "ST_GeomFromText(" + text + ", " + d.SRID + ")"
	default:
		return "ST_GeomFromText(" + text + ")"
	}
}

package mysql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
)

// fallback is a weaker form of a table, for a server that refuses the table or its rows as they are.
type fallback struct {
	// outcome says what became of the table. It is empty if what is lost gets reported part by part.
	outcome string
	effect  effect
	// causes, if there are any, are the only errors that it may help against.
	causes []uint16
	apply  ddl.Rewrite
}

// effect is how much a fallback changes.
type effect int

const (
	// weakens changes which rows the table accepts, or what queries return.
	weakens effect = iota
	// movesStorage changes only where and how the rows lie on disk, so any restore may use it.
	movesStorage
	// dropsFeature does without something that a server is set up to have.
	dropsFeature
)

var (
	withoutDirectory  = storageFallback("without DATA DIRECTORY", "DATA DIRECTORY", "INDEX DIRECTORY")
	withDynamicRows   = storageFallback("in the default row format", "ROW_FORMAT", "KEY_BLOCK_SIZE")
	withoutPartitions = fallback{"without partitions", weakens, nil, ddl.RemovePartitions}
	withLateIndexes   = fallback{"", weakens, nil, ddl.DeferIndexes}
	withoutGenerated  = fallback{"without a generated column", weakens, nil, ddl.RemoveGeneratedColumns}
	withoutPrimaryKey = fallback{"with a plain index for its primary key", weakens, []uint16{duplicateEntry}, ddl.DemotePrimaryKey}
	asMyISAM          = fallback{"as a MyISAM table", weakens, innoDBLimitErrors, ddl.SetEngine("MyISAM")}

	innoDBLimitErrors = []uint16{rowTooLarge, tooManyColumns, badAutoIncrement}
)

// createFallbacks are tried against a refused CREATE TABLE, those that lose least first.
var createFallbacks = []fallback{
	withoutDirectory,
	storageFallback("in the default tablespace", "TABLESPACE"),
	withDynamicRows,
	storageFallback("without compression", "COMPRESSION", "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL"),
	{"without encryption", dropsFeature, nil, ddl.RemoveOptions("ENCRYPTION", "ENCRYPTED", "ENCRYPTION_KEY_ID")},
	{"with a binary collation", weakens, []uint16{unknownCollation}, ddl.UseBinaryCollation},
	{"without its SRID", weakens, []uint16{unknownSRID}, ddl.RewriteColumns(ddl.CutSRID)},
	{"as an InnoDB table", weakens, nil, ddl.SetEngine("InnoDB")},
	{"without its table options", dropsFeature, nil, ddl.RemoveAllOptions},
	withLateIndexes,
	{"with an invisible primary key", weakens, []uint16{1173, 3750}, ddl.AddPrimaryKey},
	withoutPartitions,
	{"without a default that is an expression", weakens, nil, ddl.RewriteColumns(ddl.CutComputedDefault)},
	{"without a column's default", weakens, nil, ddl.RewriteColumns(ddl.CutDefault)},
	withoutGenerated,
	asMyISAM,
}

// rowFallbacks are tried against refused rows, each at the cost of loading the table again.
var rowFallbacks = []fallback{
	withoutPartitions.onlyFor(noPartitionForRow, 1748),
	withDynamicRows.onlyFor(rowTooLarge),
	asMyISAM,
	withLateIndexes,
	withoutPrimaryKey,
	withoutGenerated,
}

func storageFallback(outcome string, options ...string) fallback {
	return fallback{outcome: outcome, effect: movesStorage, apply: ddl.RemoveOptions(options...)}
}

func (f fallback) onlyFor(causes ...uint16) fallback {
	f.causes = causes
	return f
}

// try returns the weaker schema, and whether there is one that might help against the error, which may be nil.
func (f fallback) try(schema ddl.Table, cause error) (ddl.Table, bool) {
	if len(f.causes) > 0 && !isCode(cause, f.causes...) {
		return schema, false
	}
	weaker := schema
	weaker.Parts = slices.Clone(schema.Parts)
	weaker = f.apply(weaker, serverMessage(cause))
	return weaker, weaker.Options != schema.Options || !slices.Equal(weaker.Parts, schema.Parts)
}

// plainTypes hold any value of a form, and give it back as it was written.
var plainTypes = map[valueFormat]string{
	asNumber: "varbinary(80)", asFloat: "double", asBits: "bigint unsigned", asEnum: "bigint unsigned", asBytes: "longblob",
	asText: "longtext", asJSON: "json", asStart: "varbinary(32)", asEnd: "varbinary(32) DEFAULT ''",
}

// columnsOnlyTable is a table of nothing but the stored columns, each with its type among those given, or a plain one.
func columnsOnlyTable(columns []column, types map[string]string) ddl.Table {
	schema := ddl.Table{Options: ") ENGINE=InnoDB CHARSET=utf8mb4\n", InnoDB: true}
	for _, c := range columns {
		schema.Parts = append(schema.Parts, ddl.Part{SQL: quote(c.Name) + " " + cmp.Or(types[c.Name], plainTypes[c.Form])})
	}
	if len(schema.Parts) == 0 { // all columns were generated
		schema.Parts = []ddl.Part{{SQL: "`placeholder` tinyint"}}
	}
	return schema
}

// relaxPart returns what is left of an index or a check that the rows break, or "" if nothing is.
func relaxPart(p ddl.Part, cause error) (sql, outcome string) {
	if rest, unique := strings.CutPrefix(p.SQL, "UNIQUE "); unique && isCode(cause, duplicateEntry) {
		return rest, "made without UNIQUE"
	}
	if isCode(cause, checkViolated) {
		return p.SQL + " NOT ENFORCED", "added NOT ENFORCED"
	}
	return "", ""
}

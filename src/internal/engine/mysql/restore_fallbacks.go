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
	// weakens changes what the table accepts, or how it answers.
	weakens effect = iota
	// movesStorage changes only where and how the rows lie on disk, so it needs nobody's consent.
	movesStorage
	// dropsFeature does without something that a server is set up to have.
	dropsFeature
)

var (
	withoutDirectory  = movingStorage("without DATA DIRECTORY", "DATA DIRECTORY", "INDEX DIRECTORY")
	withDynamicRows   = movingStorage("in the default row format", "ROW_FORMAT", "KEY_BLOCK_SIZE")
	withoutPartitions = fallback{"without partitions", weakens, nil, ddl.RemovePartitions}
	withLateIndexes   = fallback{"", weakens, nil, ddl.DeferIndexes}
	withoutGenerated  = fallback{"without a generated column", weakens, nil, ddl.RemoveGeneratedColumns}
	withoutPrimaryKey = fallback{"with a plain index for its primary key", weakens, []uint16{duplicateEntry}, ddl.DemotePrimaryKey}
	asMyISAM          = fallback{"as a MyISAM table", weakens, beyondInnoDB, ddl.SetEngine("MyISAM")}

	beyondInnoDB = []uint16{rowTooLarge, tooManyColumns, badCounter}
)

// createFallbacks are tried against a refused CREATE TABLE, those that lose least first.
var createFallbacks = []fallback{
	withoutDirectory,
	movingStorage("in the default tablespace", "TABLESPACE"),
	withDynamicRows,
	movingStorage("without compression", "COMPRESSION", "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL"),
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
	withoutPartitions.against(noPartitionForRow, 1748),
	withDynamicRows.against(rowTooLarge),
	asMyISAM,
	withLateIndexes,
	withoutPrimaryKey,
	withoutGenerated,
}

func movingStorage(outcome string, options ...string) fallback {
	return fallback{outcome: outcome, effect: movesStorage, apply: ddl.RemoveOptions(options...)}
}

func (f fallback) against(causes ...uint16) fallback {
	f.causes = causes
	return f
}

// on returns the weaker layout, and whether there is one that might help against the error, which may be nil.
func (f fallback) on(l ddl.Table, cause error) (ddl.Table, bool) {
	if len(f.causes) > 0 && !isCode(cause, f.causes...) {
		return l, false
	}
	weaker := l
	weaker.Parts = slices.Clone(l.Parts)
	weaker = f.apply(weaker, complaint(cause))
	return weaker, weaker.Options != l.Options || !slices.Equal(weaker.Parts, l.Parts)
}

// plainTypes hold any value of a form, and give it back as it was written.
var plainTypes = map[form]string{
	asNumber: "varbinary(80)", asFloat: "double", asBits: "bigint unsigned", asEnum: "bigint unsigned", asBytes: "longblob",
	asText: "longtext", asJSON: "json", asStart: "varbinary(32)", asEnd: "varbinary(32) DEFAULT ''",
}

// bareLayout is a table of nothing but the stored columns, each with its type among those given, or a plain one.
func bareLayout(columns []column, types map[string]string) ddl.Table {
	l := ddl.Table{Options: ") ENGINE=InnoDB CHARSET=utf8mb4\n", InnoDB: true}
	for _, c := range columns {
		l.Parts = append(l.Parts, ddl.Part{SQL: quote(c.Name) + " " + cmp.Or(types[c.Name], plainTypes[c.Form])})
	}
	if len(l.Parts) == 0 { // all columns were generated
		l.Parts = []ddl.Part{{SQL: "`placeholder` tinyint"}}
	}
	return l
}

// weakerPart returns what is left of an index or a check that the rows break, or "" if nothing is.
func weakerPart(p ddl.Part, cause error) (sql, outcome string) {
	if rest, unique := strings.CutPrefix(p.SQL, "UNIQUE "); unique && isCode(cause, duplicateEntry) {
		return rest, "made without UNIQUE"
	}
	if isCode(cause, checkViolated) {
		return p.SQL + " NOT ENFORCED", "added NOT ENFORCED"
	}
	return "", ""
}

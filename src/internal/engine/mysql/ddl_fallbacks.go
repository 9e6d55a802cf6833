package mysql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// fallback is a weaker form of a table, for a server that refuses the table or its rows as they are.
type fallback struct {
	// outcome says what became of the table. It is empty if what is lost gets reported part by part.
	outcome string
	effect  effect
	// causes, if there are any, are the only errors that it may help against.
	causes []uint16
	// apply is given the server's complaint, which may name what is at fault.
	apply func(l layout, complaint string) layout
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
	withoutPartitions = fallback{"without partitions", weakens, nil, cutPartitions}
	withLateIndexes   = fallback{"", weakens, nil, postponeIndexes}
	withoutGenerated  = fallback{"without a generated column", weakens, nil, cutGeneratedColumns}
	withoutPrimaryKey = fallback{"with a plain index for its primary key", weakens, []uint16{duplicateEntry}, demotePrimaryKey}
	asMyISAM          = fallback{"as a MyISAM table", weakens, beyondInnoDB, usingEngine("MyISAM")}

	beyondInnoDB = []uint16{rowTooLarge, tooManyColumns, badCounter}
)

// createFallbacks are tried against a refused CREATE TABLE, those that lose least first.
var createFallbacks = []fallback{
	withoutDirectory,
	movingStorage("in the default tablespace", "TABLESPACE"),
	withDynamicRows,
	movingStorage("without compression", "COMPRESSION", "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL"),
	{"without encryption", dropsFeature, nil, cuttingOptions("ENCRYPTION", "ENCRYPTED", "ENCRYPTION_KEY_ID")},
	{"with a binary collation", weakens, []uint16{unknownCollation}, replaceCollation},
	{"without its SRID", weakens, []uint16{unknownSRID}, changingColumns(cutSRID)},
	{"as an InnoDB table", weakens, nil, usingEngine("InnoDB")},
	{"without its table options", dropsFeature, nil, cutAllOptions},
	withLateIndexes,
	{"with an invisible primary key", weakens, []uint16{1173, 3750}, addPrimaryKey},
	withoutPartitions,
	{"without a default that is an expression", weakens, nil, changingColumns(cutComputedDefault)},
	{"without a column's default", weakens, nil, changingColumns(cutDefault)},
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
	return fallback{outcome: outcome, effect: movesStorage, apply: cuttingOptions(options...)}
}

func (f fallback) against(causes ...uint16) fallback {
	f.causes = causes
	return f
}

// on returns the weaker layout, and whether there is one that might help against the error, which may be nil.
func (f fallback) on(l layout, cause error) (layout, bool) {
	if len(f.causes) > 0 && !isCode(cause, f.causes...) {
		return l, false
	}
	weaker := l
	weaker.parts = slices.Clone(l.parts)
	weaker = f.apply(weaker, complaint(cause))
	return weaker, weaker.options != l.options || !slices.Equal(weaker.parts, l.parts)
}

// cutOptions removes options from those of a table and of its partitions.
func cutOptions(options string, names ...string) string {
	tokens := tokenize(options)
	for i := len(tokens) - 1; i >= 0; i-- {
		for _, name := range names {
			words := strings.Fields(name)
			if !begins(tokens[i:], words...) && !tokens[i].is(quote(name)) {
				continue
			}
			value := i + len(words)
			if begins(tokens[value:], "=") {
				value++
			} else if !tokens[i].is("TABLESPACE") {
				continue
			}
			if value < len(tokens) {
				options = options[:tokens[i].start] + options[tokens[value].end:]
			}
		}
	}
	return options
}

func cuttingOptions(names ...string) func(layout, string) layout {
	return func(l layout, _ string) layout {
		l.options = cutOptions(l.options, names...)
		return l
	}
}

// partitionsAt returns where the partitioning begins in the options, or their length.
func partitionsAt(options string) int {
	tokens := tokenize(options)
	i := find(tokens, "PARTITION", "BY")
	if i < 0 {
		return len(options)
	}
	if i >= 4 && begins(tokens[i-4:], "/", "*", "!") {
		i -= 4
	}
	return tokens[i].start
}

func cutPartitions(l layout, _ string) layout {
	l.options = l.options[:partitionsAt(l.options)]
	return l
}

// cutAllOptions keeps what bears on the rows.
func cutAllOptions(l layout, _ string) layout {
	at := partitionsAt(l.options)
	tokens, kept := tokenize(l.options[:at]), ")"
	for _, name := range []string{"ENGINE", "AUTO_INCREMENT", "CHARSET", "COLLATE", "SEQUENCE"} {
		if i := find(tokens, name, "="); i >= 0 && i+2 < len(tokens) {
			kept += " " + name + "=" + tokens[i+2].text
		}
	}
	if find(tokens, "SYSTEM", "VERSIONING") >= 0 {
		kept += " WITH SYSTEM VERSIONING"
	}
	l.options = kept + "\n" + l.options[at:]
	return l
}

// usingEngine also drops the options, as most belong to one engine.
func usingEngine(name string) func(layout, string) layout {
	return func(l layout, _ string) layout {
		tokens := tokenize(l.options)
		if find(tokens, "ENGINE", "=", name) >= 0 {
			return l
		}
		l.options = ") ENGINE=" + name + cutOptions(l.options, "ENGINE")[1:]
		l.innoDB = name == "InnoDB"
		return cutAllOptions(l, "")
	}
}

var namedCollation = regexp.MustCompile(`'(([a-z0-9]+)_\w+)'`)

// replaceCollation takes the binary one of the same character set, under which distinct keys stay distinct.
func replaceCollation(l layout, complaint string) layout {
	match := namedCollation.FindStringSubmatch(complaint)
	if match == nil {
		return l
	}
	replace := func(sql string) string {
		for _, t := range slices.Backward(tokenize(sql)) {
			if t.is(match[1]) {
				sql = sql[:t.start] + match[2] + "_bin" + sql[t.end:]
			}
		}
		return sql
	}
	l.options = replace(l.options)
	for i := range l.parts {
		l.parts[i].sql = replace(l.parts[i].sql)
	}
	return l
}

func (p part) isColumn() bool { return p.sql[0] == '`' }

// counter returns the quoted name of the AUTO_INCREMENT column, or "".
func (l layout) counter() string {
	for _, p := range l.parts {
		if tokens := tokenize(p.sql); p.isColumn() && find(tokens, "AUTO_INCREMENT") >= 0 {
			return tokens[0].text
		}
	}
	return ""
}

// postponeIndexes has each index and check follow the rows by itself, so that one can fail alone. The
// primary key stays, and the index that a counter needs.
func postponeIndexes(l layout, _ string) layout {
	counter := l.counter()
	for i, p := range l.parts {
		tokens := tokenize(p.sql)
		switch {
		case p.isColumn() || p.role == reference || begins(tokens, "PERIOD"):
		case counter != "" && !begins(tokens, "CONSTRAINT") && find(tokens, "(", counter) == find(tokens, "("):
			counter = ""
		case !begins(tokens, "PRIMARY"):
			l.parts[i].role = postponed
		}
	}
	return l
}

func demotePrimaryKey(l layout, _ string) layout {
	for i, p := range l.parts {
		if rest, ok := strings.CutPrefix(p.sql, "PRIMARY KEY"); ok {
			l.parts[i].sql = "KEY" + rest
		}
	}
	return l
}

// addPrimaryKey is for a server that demands one. It is the column that MySQL itself would make up.
func addPrimaryKey(l layout, _ string) layout {
	const rowID = "`my_row_id` bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY"
	if l.counter() == "" {
		l.parts = append(l.parts, part{sql: rowID})
	}
	return l
}

// changingColumns changes the columns that the complaint names, or all if that changes nothing. A column
// whose new definition is empty is removed.
func changingColumns(change func(sql string) string) func(layout, string) layout {
	return func(l layout, complaint string) layout {
		var all, named []int
		for i, p := range l.parts {
			if p.isColumn() && change(p.sql) != p.sql {
				all = append(all, i)
				name := tokenize(p.sql)[0].name()
				if strings.Contains(complaint, "'"+name+"'") || strings.Contains(complaint, quote(name)) {
					named = append(named, i)
				}
			}
		}
		if len(named) == 0 {
			named = all
		}
		for _, i := range named {
			l.parts[i].sql = change(l.parts[i].sql)
		}
		l.parts = slices.DeleteFunc(l.parts, func(p part) bool { return p.sql == "" })
		return l
	}
}

var sridClause = regexp.MustCompile(` /\*!80003 SRID \d+ +\*/`)

func cutSRID(column string) string { return sridClause.ReplaceAllString(column, "") }

func cutDefault(column string) string {
	rest, _ := splitDefault(column)
	return rest
}

func cutComputedDefault(column string) string {
	if rest, computed := splitDefault(column); computed {
		return rest
	}
	return column
}

// splitDefault returns a column without its default, unless that is NULL or the time.
func splitDefault(column string) (rest string, computed bool) {
	tokens := tokenize(column)
	at := find(tokens, "DEFAULT")
	if at < 0 || at+1 == len(tokens) || tokens[at+1].is("NULL") || tokens[at+1].is("CURRENT_TIMESTAMP") {
		return column, false
	}
	end := at + 1
	for ; ; end++ {
		if tokens[end].is("(") {
			_, closing := group(tokens, end)
			end, computed = max(closing, end), true
		}
		if end+1 == len(tokens) || tokens[end+1].start > tokens[end].end {
			return column[:tokens[at-1].end] + column[tokens[end].end:], computed
		}
	}
}

// cutGeneratedColumns postpones the indexes too, as some may be on those columns.
func cutGeneratedColumns(l layout, complaint string) layout {
	before := len(l.parts)
	l = changingColumns(func(column string) string {
		if find(tokenize(column), "GENERATED", "ALWAYS", "AS", "(") >= 0 {
			return ""
		}
		return column
	})(l, complaint)
	if len(l.parts) == before {
		return l
	}
	return postponeIndexes(l, complaint)
}

// plainTypes hold any value of a form, and give it back as it was written.
var plainTypes = map[form]string{
	asNumber: "varbinary(80)", asFloat: "double", asBits: "bigint unsigned", asEnum: "bigint unsigned", asBytes: "longblob",
	asText: "longtext", asJSON: "json", asStart: "varbinary(32)", asEnd: "varbinary(32) DEFAULT ''",
}

// bareLayout is a table of nothing but the stored columns, each with its type among those given, or a plain one.
func bareLayout(columns []column, types map[string]string) layout {
	l := layout{options: ") ENGINE=InnoDB CHARSET=utf8mb4\n", innoDB: true}
	for _, c := range columns {
		l.parts = append(l.parts, part{sql: quote(c.Name) + " " + cmp.Or(types[c.Name], plainTypes[c.Form])})
	}
	if len(l.parts) == 0 { // all columns were generated
		l.parts = []part{{sql: "`placeholder` tinyint"}}
	}
	return l
}

// weakerPart returns what is left of an index or a check that the rows break, or "" if nothing is.
func weakerPart(p part, cause error) (sql, outcome string) {
	if rest, unique := strings.CutPrefix(p.sql, "UNIQUE "); unique && isCode(cause, duplicateEntry) {
		return rest, "made without UNIQUE"
	}
	if isCode(cause, checkViolated) {
		return p.sql + " NOT ENFORCED", "added NOT ENFORCED"
	}
	return "", ""
}

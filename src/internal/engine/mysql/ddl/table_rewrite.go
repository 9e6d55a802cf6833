package ddl

import (
	"regexp"
	"slices"
	"strings"
)

// Rewrite changes a table so that a server may accept it. serverError is the text of the server's refusal, which
// may name what is at fault. A Rewrite may change the elements of the table's Parts in place.
type Rewrite func(table Table, serverError string) Table

// cutOptions removes options from those of a table and of its partitions.
func cutOptions(options string, names ...string) string {
	tokens := Tokenize(options)
	for i := len(tokens) - 1; i >= 0; i-- {
		for _, name := range names {
			words := strings.Fields(name)
			if !HasPrefix(tokens[i:], words...) && !tokens[i].Is(quote(name)) {
				continue
			}
			value := i + len(words)
			if HasPrefix(tokens[value:], "=") {
				value++
			} else if !tokens[i].Is("TABLESPACE") {
				continue
			}
			if value < len(tokens) {
				options = options[:tokens[i].Start] + options[tokens[value].End:]
			}
		}
	}
	return options
}

// RemoveOptions removes the named options from the table and its partitions.
func RemoveOptions(names ...string) Rewrite {
	return func(table Table, _ string) Table {
		table.Options = cutOptions(table.Options, names...)
		return table
	}
}

// partitionsAt returns where the partitioning begins in the options, or their length.
func partitionsAt(options string) int {
	tokens := Tokenize(options)
	i := Find(tokens, "PARTITION", "BY")
	if i < 0 {
		return len(options)
	}
	if i >= 4 && HasPrefix(tokens[i-4:], "/", "*", "!") {
		i -= 4
	}
	return tokens[i].Start
}

// RemovePartitions makes the table an unpartitioned one.
func RemovePartitions(table Table, _ string) Table {
	table.Options = table.Options[:partitionsAt(table.Options)]
	return table
}

// RemoveAllOptions keeps only the partitions, and the options that affect the rows.
func RemoveAllOptions(table Table, _ string) Table {
	at := partitionsAt(table.Options)
	tokens, kept := Tokenize(table.Options[:at]), ")"
	for _, name := range []string{"ENGINE", "AUTO_INCREMENT", "CHARSET", "COLLATE", "SEQUENCE"} {
		if value := optionValue(tokens, name); value != "" {
			kept += " " + name + "=" + value
		}
	}
	if Find(tokens, "SYSTEM", "VERSIONING") >= 0 {
		kept += " WITH SYSTEM VERSIONING"
	}
	table.Options = kept + "\n" + table.Options[at:]
	return table
}

// SetEngine changes the storage engine. It also drops the options, as most belong to one engine.
func SetEngine(name string) Rewrite {
	return func(table Table, _ string) Table {
		tokens := Tokenize(table.Options)
		if Find(tokens, "ENGINE", "=", name) >= 0 {
			return table
		}
		table.Options = ") ENGINE=" + name + cutOptions(table.Options, "ENGINE")[1:]
		table.InnoDB = name == "InnoDB"
		return RemoveAllOptions(table, "")
	}
}

var namedCollation = regexp.MustCompile(`'(([a-z0-9]+)_\w+)'`)

// UseBinaryCollation replaces the collation that the server lacks by the binary one of its character set,
// under which distinct keys stay distinct.
func UseBinaryCollation(table Table, serverError string) Table {
	match := namedCollation.FindStringSubmatch(serverError)
	if match == nil {
		return table
	}
	replace := func(sql string) string {
		for _, t := range slices.Backward(Tokenize(sql)) {
			if t.Is(match[1]) {
				sql = sql[:t.Start] + match[2] + "_bin" + sql[t.End:]
			}
		}
		return sql
	}
	table.Options = replace(table.Options)
	for i := range table.Parts {
		table.Parts[i].SQL = replace(table.Parts[i].SQL)
	}
	return table
}

func (p Part) isColumn() bool { return p.SQL[0] == '`' }

// autoIncrement returns the quoted name of the AUTO_INCREMENT column, or "".
func (table Table) autoIncrement() string {
	for _, p := range table.Parts {
		if tokens := Tokenize(p.SQL); p.isColumn() && Find(tokens, "AUTO_INCREMENT") >= 0 {
			return tokens[0].Text
		}
	}
	return ""
}

// DeferIndexes has each index and check follow the rows by itself, so that one can fail alone. The
// primary key stays, and the index that an AUTO_INCREMENT column needs.
func DeferIndexes(table Table, _ string) Table {
	autoIncrement := table.autoIncrement()
	for i, p := range table.Parts {
		tokens := Tokenize(p.SQL)
		switch {
		case p.isColumn() || p.role == foreignKey || HasPrefix(tokens, "PERIOD"):
		case autoIncrement != "" && !HasPrefix(tokens, "CONSTRAINT") && Find(tokens, "(", autoIncrement) == Find(tokens, "("):
			autoIncrement = ""
		case !HasPrefix(tokens, "PRIMARY"):
			table.Parts[i].role = deferred
		}
	}
	return table
}

// DemotePrimaryKey makes a plain index of the primary key.
func DemotePrimaryKey(table Table, _ string) Table {
	for i, p := range table.Parts {
		if rest, ok := strings.CutPrefix(p.SQL, "PRIMARY KEY"); ok {
			table.Parts[i].SQL = "KEY" + rest
		}
	}
	return table
}

// AddPrimaryKey is for a server that demands one. It is the column that MySQL itself would make up.
func AddPrimaryKey(table Table, _ string) Table {
	const rowID = "`my_row_id` bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY"
	if table.autoIncrement() == "" {
		table.Parts = append(table.Parts, Part{SQL: rowID})
	}
	return table
}

// RewriteColumns changes the columns that serverError names, or all if that changes nothing. A column
// whose new definition is empty is removed.
func RewriteColumns(change func(sql string) string) Rewrite {
	return func(table Table, serverError string) Table {
		var all, named []int
		for i, p := range table.Parts {
			if p.isColumn() && change(p.SQL) != p.SQL {
				all = append(all, i)
				name := Tokenize(p.SQL)[0].Name()
				if strings.Contains(serverError, "'"+name+"'") || strings.Contains(serverError, quote(name)) {
					named = append(named, i)
				}
			}
		}
		if len(named) == 0 {
			named = all
		}
		for _, i := range named {
			table.Parts[i].SQL = change(table.Parts[i].SQL)
		}
		table.Parts = slices.DeleteFunc(table.Parts, func(p Part) bool { return p.SQL == "" })
		return table
	}
}

var sridClause = regexp.MustCompile(` /\*!80003 SRID \d+ +\*/`)

// CutSRID returns a column without its spatial reference system.
func CutSRID(column string) string { return sridClause.ReplaceAllString(column, "") }

// CutDefault returns a column without its default, unless that is NULL or the current time.
func CutDefault(column string) string {
	rest, _ := splitDefault(column)
	return rest
}

// CutComputedDefault returns a column without its default if that is an expression.
func CutComputedDefault(column string) string {
	if rest, computed := splitDefault(column); computed {
		return rest
	}
	return column
}

// splitDefault returns a column without its default, unless that is NULL or the time.
func splitDefault(column string) (rest string, computed bool) {
	tokens := Tokenize(column)
	at := Find(tokens, "DEFAULT")
	if at < 0 || at+1 == len(tokens) || tokens[at+1].Is("NULL") || tokens[at+1].Is("CURRENT_TIMESTAMP") {
		return column, false
	}
	end := at + 1
	for ; ; end++ {
		if tokens[end].Is("(") {
			_, closing := SplitList(tokens, end)
			end, computed = max(closing, end), true
		}
		if end+1 == len(tokens) || tokens[end+1].Start > tokens[end].End {
			return column[:tokens[at-1].End] + column[tokens[end].End:], computed
		}
	}
}

// RemoveGeneratedColumns removes generated columns. It defers the indexes too, as some may be on those columns.
func RemoveGeneratedColumns(table Table, serverError string) Table {
	before := len(table.Parts)
	table = RewriteColumns(func(column string) string {
		if Find(Tokenize(column), "GENERATED", "ALWAYS", "AS", "(") >= 0 {
			return ""
		}
		return column
	})(table, serverError)
	if len(table.Parts) == before {
		return table
	}
	return DeferIndexes(table, serverError)
}

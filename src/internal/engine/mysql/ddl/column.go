package ddl

import "cmp"

// Column is what a column's definition says of its values.
type Column struct {
	Name string
	// DataType is the type's first word, and Length the number after it, if any.
	DataType, Length string
	// Type is both, with all else in the brackets and with unsigned, as SQL.
	Type string
	// Charset and Collation are the table's if the column has none. They may both be empty.
	Charset, Collation string
	SRID               string
	NotNull            bool
}

// Columns returns the table's columns.
func (table Table) Columns() (columns []Column) {
	options := Tokenize(table.Options)
	for _, p := range table.Parts {
		tokens := Tokenize(p.SQL)
		if !p.isColumn() || len(tokens) < 2 {
			continue
		}
		c, end := Column{Name: tokens[0].Name(), DataType: tokens[1].Text}, 1
		if HasPrefix(tokens[2:], "(") {
			if members, closing := SplitList(tokens, 2); len(members) > 0 {
				c.Length, end = members[0][0].Text, closing
			}
		}
		if HasPrefix(tokens[end+1:], "unsigned") {
			end++
		}
		c.Type = p.SQL[tokens[1].Start:tokens[end].End]
		rest := tokens[end+1:]
		if expression := Find(rest, "("); expression >= 0 {
			rest = rest[:expression]
		}
		c.Charset, c.Collation = wordAfter(rest, "CHARACTER", "SET"), wordAfter(rest, "COLLATE")
		if c.Charset == "" {
			c.Charset, c.Collation = optionValue(options, "CHARSET"), cmp.Or(c.Collation, optionValue(options, "COLLATE"))
		}
		c.SRID, c.NotNull = wordAfter(rest, "SRID"), Find(rest, "NOT", "NULL") >= 0
		columns = append(columns, c)
	}
	return columns
}

func wordAfter(tokens []Token, words ...string) string {
	if i := Find(tokens, words...); i >= 0 && i+len(words) < len(tokens) {
		return tokens[i+len(words)].Text
	}
	return ""
}

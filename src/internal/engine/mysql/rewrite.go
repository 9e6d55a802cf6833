package mysql

import (
	"slices"
	"strings"
)

// cutDefiner returns a CREATE statement without its DEFINER clause, where that stood, and its account.
func cutDefiner(sql string) (rest string, at int, definer account) {
	tokens := tokenize(sql)
	i := find(tokens[:min(len(tokens), 8)], "DEFINER", "=")
	if i < 0 || i+5 >= len(tokens) {
		return sql, 0, account{}
	}
	definer.User = tokens[i+2].name()
	next := tokens[i+3]
	if next.is("@") {
		definer.Host, next = tokens[i+4].name(), tokens[i+5]
	}
	return sql[:tokens[i].start] + sql[next.start:], tokens[i].start, definer
}

// localTrigger takes the database's name from the head of a trigger, where MariaDB keeps it as it was typed.
func localTrigger(sql, database string) string {
	return unqualify(sql, database, func(tokens []token, i int) bool { return i < find(tokens, "FOR", "EACH", "ROW") })
}

// onTable spells a trigger's table as the catalog does. MariaDB keeps the name as it was typed, which is in
// any case on a server with lower_case_table_names.
func onTable(trigger, table string) string {
	tokens := tokenize(trigger)
	i := find(tokens, "FOR", "EACH", "ROW") - 1
	if i < 0 || tokens[i].name() == table || !strings.EqualFold(tokens[i].name(), table) {
		return trigger
	}
	return trigger[:tokens[i].start] + quote(table) + trigger[tokens[i].end:]
}

// localView takes the database's name from a view, in which the server prints it if the view also
// reads another database. A table or an alias of the same name stays.
func localView(sql, database string) string {
	return unqualify(sql, database, namesDatabase)
}

// namesDatabase says whether a token of a view qualifies a table, a table's column, a sequence or a function.
func namesDatabase(tokens []token, i int) bool {
	if i+2 >= len(tokens) || !tokens[i+1].is(".") {
		return false
	}
	sequence := i >= 2 && tokens[i-1].is("(") && slices.ContainsFunc([]string{"nextval", "lastval", "setval"}, tokens[i-2].is)
	return sequence || namesTable(tokens, i) || begins(tokens[i+3:], ".") || begins(tokens[i+3:], "(")
}

// namesTable says whether a token of a view stands where the server prints a table.
func namesTable(tokens []token, i int) bool {
	for i--; i > 0 && tokens[i].is("("); {
		i--
	}
	if i < 0 || !tokens[i].is("from") {
		return i >= 0 && slices.ContainsFunc([]string{"join", "straight_join", viewKind}, tokens[i].is)
	}
	// Functions such as trim and extract have a from too.
	for depth := 0; i >= 0 && depth >= 0; i-- {
		switch {
		case tokens[i].is(")"):
			depth++
		case tokens[i].is("("):
			depth--
		case depth == 0 && tokens[i].is("select"):
			return true
		}
	}
	return false
}

// disableEvent returns an event's definition, switched off.
func disableEvent(sql string) string {
	tokens := tokenize(sql)
	if i := find(tokens, "PRESERVE", "ENABLE"); i >= 0 && i < find(tokens, "DO") {
		return sql[:tokens[i+1].start] + "DISABLE" + sql[tokens[i+1].end:]
	}
	return sql
}

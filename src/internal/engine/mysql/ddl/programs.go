package ddl

import (
	"slices"
	"strings"
)

// CutDefiner returns a CREATE statement without its DEFINER clause, where that stood, and its account.
func CutDefiner(sql string) (rest string, at int, user, host string) {
	tokens := Tokenize(sql)
	i := Find(tokens[:min(len(tokens), 8)], "DEFINER", "=")
	if i < 0 || i+5 >= len(tokens) {
		return sql, 0, "", ""
	}
	user = tokens[i+2].Name()
	next := tokens[i+3]
	if next.Is("@") {
		host, next = tokens[i+4].Name(), tokens[i+5]
	}
	return sql[:tokens[i].Start] + sql[next.Start:], tokens[i].Start, user, host
}

// UnqualifyTrigger takes the database's name from the head of a trigger, where MariaDB keeps it as it was typed.
func UnqualifyTrigger(sql, database string) string {
	return unqualify(sql, database, func(tokens []Token, i int) bool { return i < Find(tokens, "FOR", "EACH", "ROW") })
}

// SetTriggerTable spells a trigger's table as the catalog does. MariaDB keeps the name as it was typed, which is in
// any case on a server with lower_case_table_names.
func SetTriggerTable(trigger, table string) string {
	tokens := Tokenize(trigger)
	i := Find(tokens, "FOR", "EACH", "ROW") - 1
	if i < 0 || tokens[i].Name() == table || !strings.EqualFold(tokens[i].Name(), table) {
		return trigger
	}
	return trigger[:tokens[i].Start] + quote(table) + trigger[tokens[i].End:]
}

// UnqualifyView takes the database's name from a view, in which the server prints it if the view also
// reads another database. A table or an alias of the same name stays.
func UnqualifyView(sql, database string) string {
	return unqualify(sql, database, namesDatabase)
}

// namesDatabase says whether a token of a view qualifies a table, a table's column, a sequence or a function.
func namesDatabase(tokens []Token, i int) bool {
	if i+2 >= len(tokens) || !tokens[i+1].Is(".") {
		return false
	}
	sequence := i >= 2 && tokens[i-1].Is("(") && slices.ContainsFunc([]string{"nextval", "lastval", "setval"}, tokens[i-2].Is)
	return sequence || IsTableName(tokens, i) || HasPrefix(tokens[i+3:], ".") || HasPrefix(tokens[i+3:], "(")
}

// IsTableName says whether a token of a view stands where the server prints a table.
func IsTableName(tokens []Token, i int) bool {
	for i--; i > 0 && tokens[i].Is("("); {
		i--
	}
	if i < 0 || !tokens[i].Is("from") {
		return i >= 0 && slices.ContainsFunc([]string{"join", "straight_join", "VIEW"}, tokens[i].Is)
	}
	// Functions such as trim and extract have a from too.
	for depth := 0; i >= 0 && depth >= 0; i-- {
		switch {
		case tokens[i].Is(")"):
			depth++
		case tokens[i].Is("("):
			depth--
		case depth == 0 && tokens[i].Is("select"):
			return true
		}
	}
	return false
}

// DisableEvent returns an event's definition, switched off.
func DisableEvent(sql string) string {
	tokens := Tokenize(sql)
	if i := Find(tokens, "PRESERVE", "ENABLE"); i >= 0 && i < Find(tokens, "DO") {
		return sql[:tokens[i+1].Start] + "DISABLE" + sql[tokens[i+1].End:]
	}
	return sql
}

// ReadsOtherDatabase says whether a view that has lost its own database's name still has another's.
func ReadsOtherDatabase(view string) bool {
	tokens := Tokenize(view)
	for i := range tokens {
		if namesDatabase(tokens, i) {
			return true
		}
	}
	return false
}

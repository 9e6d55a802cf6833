package mysql

import (
	"context"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
)

// In a member of an ENUM or a SET, the catalog prints ? for a character of four bytes, and drops zeros
// from the hexadecimal form of bytes. Rows have the true values, so the members in use can be corrected.
func misprinted(members string) bool {
	return strings.Contains(members, "?") || hexValue.MatchString(members)
}

var hexValue = regexp.MustCompile(`\bx'[0-9a-f]+'`)

// recoverEnumValues corrects the table's definition, and returns the columns that may still have a misprinted member.
func (t *sourceTable) recoverEnumValues(ctx context.Context, c *session) (uncertainColumns []string, err error) {
	sql := string(t.definitions[0].SQL)
	if !misprinted(sql) {
		return nil, nil
	}
	tokens := ddl.Tokenize(sql)
	items, _ := ddl.SplitList(tokens, ddl.Find(tokens, "("))
	for _, item := range slices.Backward(items) {
		if !ddl.HasPrefix(item[1:], "enum", "(") && !ddl.HasPrefix(item[1:], "set", "(") {
			continue
		}
		members, closing := ddl.SplitList(item, 2)
		if closing < 0 || !misprinted(sql[item[2].Start:item[closing].End]) {
			continue
		}
		binary := ddl.HasPrefix(item[closing+1:], "CHARACTER", "SET", "binary")
		known, err := enumValuesInUse(ctx, c, t.name, item, binary)
		if err != nil {
			return nil, err
		}
		for i, member := range slices.Backward(members) {
			start, end := member[0].Start, member[len(member)-1].End
			switch text, ok := known[i]; {
			case !misprinted(sql[start:end]):
			case !ok:
				uncertainColumns = append(uncertainColumns, item[0].Name())
			case binary:
				sql = fmt.Sprintf("%sx'%x'%s", sql[:start], text, sql[end:])
			default:
				sql = sql[:start] + literal(text) + sql[end:]
			}
		}
	}
	t.definitions[0].SQL = []byte(sql)
	return slices.Compact(uncertainColumns), nil
}

// enumValuesInUse returns the members that some row or the default has, by their positions from zero.
func enumValuesInUse(ctx context.Context, c *session, table string, column []ddl.Token, binary bool) (map[int]string, error) {
	name, set, charset := column[0].Name(), column[1].Is("set"), "utf8mb4"
	if binary {
		charset = "binary"
	}
	values := []string{quote(name)}
	if ddl.Find(column, "DEFAULT") >= 0 {
		values = append(values, "DEFAULT("+quote(name)+")")
	}
	known := map[int]string{}
	for _, value := range values {
		rows, err := c.query(ctx, fmt.Sprintf("SELECT DISTINCT CAST(%s AS UNSIGNED), CONVERT(%[1]s USING %s) FROM %s",
			value, charset, quote(table)))
		if err != nil && (value == values[0] || !isRefusal(err)) { // DEFAULT() refuses an expression
			return nil, err
		}
		for _, row := range rows {
			n, _ := strconv.ParseUint(row[0], 10, 64)
			if !set {
				known[int(n)-1] = row[1]
				continue
			}
			if members := strings.Split(row[1], ","); len(members) == bits.OnesCount64(n) {
				for _, member := range members {
					known[bits.TrailingZeros64(n)] = member
					n &= n - 1
				}
			}
		}
	}
	return known, nil
}

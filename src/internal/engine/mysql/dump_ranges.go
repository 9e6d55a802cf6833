package mysql

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// denseGap is the widest average gap between integer keys at which they count as evenly spread.
const denseGap = 8

type keyColumn struct{ name, dataType, charset string }

// keyBound is values, as SQL, for the first columns of a key.
type keyBound []string

// splitIntoRanges returns conditions that share out all rows, in ranges of about chunkBytes. An empty table has none.
func (t *sourceTable) splitIntoRanges(ctx context.Context, c *session, chunkBytes int64) ([]string, error) {
	key, table := t.key, t.from(quote(t.name))
	if i := slices.IndexFunc(key, func(k keyColumn) bool { return k.literal("0") == "" }); i >= 0 {
		key = key[:i]
	}
	count := min((t.bytes+chunkBytes-1)/chunkBytes, t.rows)
	if count < 2 || !t.transactional() || len(key) == 0 {
		if t.rows > 0 {
			return []string{""}, nil
		}
		some, err := c.query(ctx, "SELECT 1 FROM "+table+" LIMIT 1")
		return make([]string, len(some)), err
	}
	if len(key) == 1 && strings.HasSuffix(key[0].dataType, "int") {
		ends, err := c.row(ctx, fmt.Sprintf("SELECT MIN(%s), MAX(%[1]s) FROM %s", quote(key[0].name), table))
		if err != nil {
			return nil, err
		}
		if bounds, dense := evenBounds(ends[0], ends[1], t.rows, count); dense {
			return rangesBetween(key, bounds), nil
		}
	}
	bounds, err := sampleBounds(ctx, c, table, key, t.rows/count)
	return rangesBetween(key, bounds), err
}

// sampleBounds has the server step along the key, and returns every stride-th value.
func sampleBounds(ctx context.Context, c *session, table string, key []keyColumn, stride int64) (bounds []keyBound, err error) {
	names := list(key, func(k keyColumn) string { return quote(k.name) })
	for after := ""; ; {
		rows, err := c.query(ctx, fmt.Sprintf("SELECT %s FROM %s%s ORDER BY %[1]s LIMIT 1 OFFSET %[4]d", names, table,
			after, stride))
		if err != nil || len(rows) == 0 {
			return bounds, err
		}
		next := make(keyBound, len(key))
		for i, k := range key {
			next[i] = k.literal(rows[0][i])
		}
		if len(bounds) > 0 && slices.Equal(next, bounds[len(bounds)-1]) {
			return nil, nil // the key does not compare as it sorts, so it cannot divide the rows
		}
		bounds, after = append(bounds, next), " WHERE "+next.compare(key, ">", ">")
	}
}

// compare spells a comparison of rows out, because the server uses no index for (a, b) < (1, 2).
func (b keyBound) compare(key []keyColumn, strict, last string) string {
	name := quote(key[0].name)
	if len(b) == 1 {
		return name + " " + last + " " + b[0]
	}
	return fmt.Sprintf("(%s %s %s OR %[1]s = %[3]s AND %s)", name, strict, b[0], b[1:].compare(key[1:], strict, last))
}

// rangesBetween leaves the first and the last range open.
func rangesBetween(key []keyColumn, bounds []keyBound) []string {
	ranges := make([]string, len(bounds)+1)
	for i, b := range bounds {
		if i > 0 {
			ranges[i] += " AND "
		}
		ranges[i] += b.compare(key, "<", "<")
		ranges[i+1] = b.compare(key, ">", ">=")
	}
	return ranges
}

// literal writes a value of the key, or returns "" for a type that may not compare as it sorts.
func (k keyColumn) literal(value string) string {
	switch k.dataType {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
		return value
	case "char", "varchar", "binary", "varbinary":
		return fmt.Sprintf("_%s X'%x'", cmp.Or(k.charset, "binary"), value)
	case "date", "datetime", "timestamp":
		return literal(value)
	}
	return ""
}

// evenBounds cuts the integers from first to last into count ranges, unless the rows are too few to
// be spread evenly over them.
func evenBounds(first, last string, rows, count int64) (bounds []keyBound, dense bool) {
	low, lowOK := new(big.Int).SetString(first, 10)
	high, highOK := new(big.Int).SetString(last, 10)
	if !lowOK || !highOK {
		return nil, false
	}
	width := new(big.Int).Sub(high, low)
	if !width.IsInt64() || width.Int64()/denseGap > rows {
		return nil, false
	}
	step := big.NewInt(width.Int64()/count + 1)
	for low.Add(low, step).Cmp(high) <= 0 {
		bounds = append(bounds, keyBound{low.String()})
	}
	return bounds, true
}

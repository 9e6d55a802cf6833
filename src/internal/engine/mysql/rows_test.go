package mysql

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// TestMain seeds the property tests; -rapid.seed on the command line picks another.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// hostile is text made of all that means something in a script.
var hostile = rapid.Custom(func(t *rapid.T) []byte {
	pieces := []string{"'", `\`, "`", "\n", "\r", "\x00", "\xff", "),(", ";", ";;", "//0//", "a", "\n" + headerPrefix}
	return []byte(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), ""))
})

func TestRowsAreOneStatementALineAndSumAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := []column{{string(hostile.Draw(t, "name")), asBytes}, {"n", asNumber}}
		var chunk bytes.Buffer
		chunk.WriteString(raw.sql() + ";\n")
		w := rowWriter{columns: columns, insert: insertInto("t", columns), to: &chunk}
		for i, value := range rapid.SliceOfN(hostile, 1, 9).Draw(t, "values") {
			if w.add([]driver.Value{value, int64(i)}); i%3 == 1 {
				w.flush()
			}
		}
		w.add([]driver.Value{nil, nil})
		w.flush()
		var sum engine.RowSum
		require.NoError(t, readStatements(&chunk, w.insert, func(rows []byte) error {
			for row := range tuples(rows) {
				sum.AddRow(row)
			}
			return nil
		}))
		assert.Equal(t, w.sum, sum)
	})
}

func TestStatementsAreCutToFitAndLoseNoRow(t *testing.T) {
	const head, limit = "INSERT ", 400
	rapid.Check(t, func(t *rapid.T) {
		w := rowWriter{columns: []column{{"v", asBytes}}}
		for _, value := range rapid.SliceOfN(hostile, 1, 30).Draw(t, "values") {
			w.add([]driver.Value{bytes.Repeat(value, rapid.IntRange(1, 9).Draw(t, "times"))})
		}
		var rows []string
		var pieces string
		for sql := range splitStatements(head, w.pending, limit) {
			require.LessOrEqual(t, len(sql), limit)
			if _, piece, ok := strings.Cut(sql, " = '"); ok {
				pieces += strings.TrimSuffix(piece, "'")
			} else if values, ok := strings.CutPrefix(sql, head); ok && pieces != "" {
				require.Contains(t, values, "CONCAT(")
				rows, pieces = append(rows, "('"+pieces+"')"), ""
			} else if ok {
				rows = append(rows, values)
			}
		}
		assert.Equal(t, string(w.pending), strings.Join(rows, ","))
	})
}

func TestEachByteIsEscapedWhereverItStands(t *testing.T) {
	for b := range 256 {
		for at := range 17 {
			before, after, alone := strings.Repeat("é", 9)[:at], "12345678", literal(string([]byte{byte(b)}))
			require.Equal(t, "'"+before+alone[1:len(alone)-1]+after+"'", literal(before+string([]byte{byte(b)})+after))
		}
	}
}

func TestAScriptGivesBackAnyDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := definition{Kind: viewKind, Name: "a\nb", Dialect: plain, SQL: append(hostile.Draw(t, "sql"), 'x')}
		var script bytes.Buffer
		require.NoError(t, writeScript(&script, []definition{d, d}))
		read, err := readScript(&script)
		require.NoError(t, err)
		assert.Equal(t, []definition{d, d}, read)
	})
}

func TestOnlyNumbersThatCouldDriftCountAsSuch(t *testing.T) {
	for document, want := range map[string]bool{
		`{"a": 1, "v1.5": "2e3\"4.5", "t": true}`: false, `[1.5, -19.99, 3.0, 0.001]`: false, `1e300`: true,
		`18446744073709551616`: true,
		`[1.5, 1.50]`:          true, `0.1234567890123456`: true, `{"a": 0.000001}`: true, `1.5e-7`: true,
	} {
		assert.Equal(t, want, mayChangeOnReparse([]byte(document)), document)
	}
}

func TestRangesAreOpenAtBothEnds(t *testing.T) {
	bounds, dense := evenBounds("18446744073709551606", "18446744073709551615", 10, 2)
	require.True(t, dense)
	assert.Equal(t, []string{"`a` < 18446744073709551611", "`a` >= 18446744073709551611"},
		rangesBetween([]keyColumn{{name: "a"}}, bounds))
	_, dense = evenBounds("-9223372036854775808", "9223372036854775807", 10, 2)
	assert.False(t, dense)
	assert.Equal(t, []string{"(`a` < 1 OR `a` = 1 AND `b` < 2)", "(`a` > 1 OR `a` = 1 AND `b` >= 2)"},
		rangesBetween([]keyColumn{{name: "a"}, {name: "b"}}, []keyBound{{"1", "2"}}))
}

func TestRoundingHidesOnlyWhatParsingJSONAgainChanges(t *testing.T) {
	rounded := func(document string) string { return string(appendRounded(nil, []byte(document))) }
	assert.Equal(t, rounded(`{"a": [2.50, 0.1234567890123456789]}`), rounded(`{"a": [2.5, 0.12345678901234568]}`))
	for _, pair := range [][2]string{{`[2.5]`, `[2.51]`}, {`["2.50"]`, `["2.5"]`}, {`[123456789012]`, `[123456789013]`}, {`[-1.5]`, `[1.5]`}} {
		assert.NotEqual(t, rounded(pair[0]), rounded(pair[1]))
	}
}

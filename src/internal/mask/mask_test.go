package mask

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const testKey = "0123456789abcdef"

func masked(with Function, c Column, key string) func(string) string {
	replace := newTreatment(c, with, newKey(key)).NewReplacer()
	return func(value string) string { return strings.TrimPrefix(string(replace([]byte("x"), []byte(value))), "x") }
}

// People keep masked data, and join it with that of later copies.
func TestResultsNeverChange(t *testing.T) {
	var results []string
	for _, c := range []struct {
		with  Function
		kind  Kind
		value string
	}{
		{Hash, Text, "Some text"}, {Hash, Text, "AB12"}, {Hash, Text, "01234"}, {Hash, Number, "-1234.50"},
		{Hash, UUID, "00000000-0000-4000-8000-000000000001"}, {Email, Text, "a@example.org"}, {Name, Text, "A Name"},
		{Phone, Text, "+1 (555) 010-0100"}, {Phone, Text, "ask at the desk"}, {Date, Moment, "2020-03-01 10:00:00+00"},
	} {
		results = append(results, masked(c.with, Column{Kind: c.kind}, testKey)(c.value))
	}
	assert.Equal(t, []string{
		"vtmspt7ve2aussz4", "99DG", "33436", "-1700.04", "23b279ba-8fa1-43cc-86db-be7c5b036306", "bphmlujafev6p5jc@example.com",
		"Tukonabe Gagodonapi", "+5 (908) 309-3983", "277775623857158", "2019-09-05 10:00:00+00",
	}, results)
}

func TestANumberStaysDistinctAndFitsEveryTypeThatItFitted(t *testing.T) {
	hash, seen := masked(Hash, Column{Kind: Number}, testKey), map[string]bool{}
	for n := -70_000; n <= 70_000; n++ {
		value := strconv.Itoa(n)
		result := hash(value)
		if seen[result] || len(result) != len(value) || (result == value) != (n == 0) {
			require.Failf(t, "a wrong result", "%s gives %s", value, result)
		}
		seen[result] = true
	}
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.SampledFrom([]int{8, 16, 24, 32, 64}).Draw(t, "bits")
		signed, unsigned := rapid.Int64().Draw(t, "signed")>>(64-width), rapid.Uint64().Draw(t, "unsigned")>>(64-width)
		_, err := strconv.ParseInt(hash(fmt.Sprint(signed)), 10, width)
		require.NoError(t, err)
		_, err = strconv.ParseUint(hash(fmt.Sprint(unsigned)), 10, width)
		require.NoError(t, err)
	})
	assert.Equal(t, hash("512")+".00", hash("512.00"))
	assert.Regexp(t, `^1\d{30}\.\d{25}$`, hash("1"+strings.Repeat("2", 30)+"."+strings.Repeat("3", 25)))
	assert.Equal(t, []string{"NaN", "-Infinity", fmt.Sprint(uint64(math.MaxUint64))}, []string{hash("NaN"), hash("-Infinity"), hash("18446744073709551615")})
}

func TestShortCodesNeverCollideAndDoNotDependOnTheColumn(t *testing.T) {
	narrow, wide, seen := masked(Hash, Column{Kind: Text, Width: 2}, testKey), masked(Hash, Column{Kind: Text}, testKey), map[string]string{}
	for n := range 36 * 36 {
		lower := fmt.Sprintf("%02s", strconv.FormatInt(int64(n), 36))
		for _, code := range []string{lower, strings.ToUpper(lower)} {
			result := narrow(code)
			require.Contains(t, []string{"", code}, seen[result])
			require.NotEqual(t, code, result)
			require.Equal(t, result, wide(code))
			seen[result] = code
		}
	}
}

func TestEveryResultFitsItsColumnAndNeedsNoEscaping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		with, width := rapid.SampledFrom([]Function{Hash, Email, Name, Phone}).Draw(t, "with"), rapid.IntRange(1, 40).Draw(t, "width")
		column := Column{Kind: Text, Width: width, IgnoresCase: rapid.Bool().Draw(t, "ignoresCase")}
		value := rapid.StringN(1, width, -1).Draw(t, "value")
		if newTreatment(column, with, nil).unfit() != "" {
			return
		}
		result := masked(with, column, testKey)(value)
		require.Regexp(t, fmt.Sprintf(`^[-+()./@ A-Za-z0-9]{1,%d}$`, width), result)
		require.Equal(t, result, masked(with, column, testKey)(value))
	})
	email := func(key string) string { return masked(Email, Column{Kind: Text}, key)("a@example.org") }
	assert.NotEqual(t, email(testKey), email("another key"))
}

func TestDatesThatStandForNoDateStay(t *testing.T) {
	shift := masked(Date, Column{Kind: Moment}, testKey)
	for _, value := range []string{"infinity", "-infinity", "0000-00-00 00:00:00", "0001-01-01", "0500-01-01 BC", "12000-01-01"} {
		assert.Equal(t, value, shift(value))
	}
	assert.Less(t, shift("2020-01-01"), "2019-12-03")
	assert.Less(t, shift("2020-01-01"), shift("2020-01-02"))
}

func text(name string) Column { return Column{Name: name, Type: "text", Kind: Text} }

var shop = []Table{
	{TableName: TableName{"public", "customers"}, Columns: []Column{{Name: "id", Kind: Number, NotNull: true}, text("email")}},
	{
		TableName: TableName{"public", "orders"},
		Columns:   []Column{{Name: "customer", Kind: Number}, {Name: "email", Kind: Text, Width: 20}, text("a.b")},
		ForeignKeys: []ForeignKey{
			{[]string{"customer"}, TableName{"public", "customers"}, []string{"id"}},
			{[]string{"email"}, TableName{"public", "customers"}, []string{"email"}},
		},
	},
}

func planOf(rules string) (*Plan, error) {
	parsed, err := ParseRules(rules)
	if err != nil {
		return nil, err
	}
	m, err := New(parsed, testKey)
	if err != nil {
		return nil, err
	}
	return m.Plan("shop", shop, func(TableName) bool { return true })
}

func TestRulesThatWouldLeakOrBreakAKeyAreRefusedWithTheirCause(t *testing.T) {
	const rest = `{match: email, with: email}, {match: '"a.b"', with: keep}`
	for rules, cause := range map[string]string{
		`{match: email, with: email}`:                         `no masking rule matches public.orders."a.b" (text)`,
		`{match: "public.orders.*", with: keep}`:              "keep takes no wildcard",
		`{match: "e?ail", with: keep}`:                        "keep takes no wildcard",
		`{match: customers.id, with: hash}, ` + rest:          "public.orders.customer has keep and refers to public.customers.id, which has hash",
		`{match: customers, with: empty}, ` + rest:            "which is left empty",
		`{match: id, with: null}, ` + rest:                    "it is NOT NULL",
		`{match: id, with: email}, ` + rest:                   "email does not fit public.customers.id",
		`{match: email, with: constant}`:                      "constant needs a value",
		`{match: email, with: constant, value: {}}`:           "put it in quotes",
		`{match: email, with: scramble}`:                      `with is "scramble"`,
		`{match: email}`:                                      `with is ""`,
		`{match: email, with: hash, vaule: x}`:                "field vaule not found",
		`{match: 'a..b', with: hash}`:                         "lacks a name",
		`{match: '"a', with: hash}`:                           "not closed",
		"]\n---\ncolumns: [{match: salary, with: hash}":       "more than one document",
		`{match: "*", with: constant, value: "` + long + `"}`: "it holds only 20 characters",
	} {
		_, err := planOf("columns: [" + rules + "]")
		assert.ErrorContains(t, err, cause, rules)
		assert.Contains(t, []fault.Reason{fault.InvalidInput, fault.NotMasked}, fault.Of(err))
	}
}

const long = "twenty-one characters"

func TestTheFirstRuleDecidesAndJoinedColumnsShareAWidth(t *testing.T) {
	plan, err := planOf(`columns: [{match: shop.public.orders.customer, with: null}, {match: "*.em*", with: email}, {match: "*", with: hash}]`)
	require.NoError(t, err)
	customers, orders := plan.For("public", "customers").Columns, plan.For("public", "orders").Columns
	assert.Equal(t, []Function{Hash, Email, Null, Hash}, []Function{customers["id"].With, customers["email"].With, orders["customer"].With, orders["a.b"].With})
	result := customers["email"].NewReplacer()(nil, []byte("a@example.org"))
	assert.Len(t, result, 20)
	assert.Equal(t, result, orders["email"].NewReplacer()(nil, []byte("a@example.org")))
	assert.True(t, plan.For("public", "undescribed").Empty)
}

func TestADraftIsValidAsItIs(t *testing.T) {
	var draft strings.Builder
	require.NoError(t, WriteDraft(&draft, []Database{{"shop", shop}}))
	assert.Contains(t, draft.String(), "  - {match: public.orders.email, with: email}")
	plan, err := planOf(draft.String())
	require.NoError(t, err)
	assert.Equal(t, Hash, plan.For("public", "orders").Columns["a.b"].With)
}

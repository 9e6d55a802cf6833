package dumparchive

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const listing = `;
7; 1259 16385 TABLE public t app
8; 1255 16390 FUNCTION public f() app
9; 0 0 ACL public TABLE t app
;	depends on: 7
`

const script = `\restrict key
SET client_encoding = 'UTF8';
SET default_tablespace = fast;

--
-- TOC entry 7 (class 1259 OID 16385)
-- Name: t; Type: TABLE; Schema: public; Owner: app; Tablespace: fast
--

CREATE TABLE public.t (
    "a;
" text DEFAULT ';
-- TOC entry 8 '
);
ALTER TABLE public.t OWNER TO "a ""b";
SET default_tablespace = '';

-- TOC entry 8 (class 1255 OID 16390)
-- Name: f(); Type: FUNCTION; Schema: public; Owner: app
CREATE FUNCTION public.f() RETURNS integer
    BEGIN ATOMIC
 SELECT CASE WHEN true THEN 1 END;
 SELECT $_$;
$_$;
END;

-- TOC entry 9 (class 0 OID 0)
-- Name: TABLE t; Type: ACL; Schema: public; Owner: app
SET SESSION AUTHORIZATION x;
GRANT SELECT ON TABLE public.t TO y;
RESET SESSION AUTHORIZATION;
GRANT ALL ON TABLE public.t TO z;
`

func TestEachEntryGetsItsOwnWholeStatements(t *testing.T) {
	entries := ParseTOC(listing)
	setup, err := entries.ReadStatements(strings.NewReader(script))
	require.NoError(t, err)
	assert.Equal(t, "SET client_encoding = 'UTF8';", setup[0])
	table, function, grants := entries[0], entries[1], entries[2]
	assert.Equal(t, Header{7, "TABLE", "public", "t", "app"}, table.Header)
	assert.Equal(t, "fast", table.Tablespace)
	require.Len(t, table.Statements, 2)
	assert.Equal(t, `a "b`, Unquote(NewOwner(table.Statements[1])))
	assert.Len(t, function.Statements, 1)
	assert.Equal(t, []int{7}, grants.Needs)
	assert.Equal(t, []string{"SET ROLE x;\nGRANT SELECT ON TABLE public.t TO y;\nRESET ROLE;", "GRANT ALL ON TABLE public.t TO z;"}, grants.Statements)
}

func TestAScriptThatIsCutShortIsAnError(t *testing.T) {
	for _, cut := range []string{"SELECT 'a;\n", "SELECT 1", "COPY public.t (a) FROM stdin;\n1\n"} {
		assert.ErrorIs(t, ReadItems(strings.NewReader(cut), func(Item) error { return nil }), io.ErrUnexpectedEOF, cut)
	}
}

const createTable = `CREATE UNLOGGED TABLE "a(b".t (
    "NOT ""NULL" numeric(5,2)[] DEFAULT ARRAY[1, 2] NOT NULL,
    g character varying GENERATED ALWAYS AS ((x IS NOT NULL)) STORED CONSTRAINT named NOT NULL COLLATE public.c,
    CONSTRAINT "x, y" CHECK ((g <> ')'::text))
)
PARTITION BY LIST (g)
WITH (fillfactor='70');`

func TestACreateTableComesApart(t *testing.T) {
	table, ok := ParseCreateTable(createTable)
	require.True(t, ok)
	assert.Equal(t, CreateTable{
		Head: `CREATE UNLOGGED TABLE "a(b".t`,
		Columns: []Column{
			{`"NOT ""NULL"`, "numeric(5,2)[]", "DEFAULT ARRAY[1, 2]", "NOT NULL", ""},
			{"g", "character varying", "GENERATED ALWAYS AS ((x IS NOT NULL)) STORED", "CONSTRAINT named NOT NULL", "COLLATE public.c"},
		},
		Constraints: []string{`CONSTRAINT "x, y" CHECK ((g <> ')'::text))`},
		Hierarchy:   "PARTITION BY LIST (g)", Options: "WITH (fillfactor='70')",
	}, table)
	assert.Equal(t, strings.Join(strings.Fields(createTable), ""), strings.Join(strings.Fields(table.String()), ""))
	assert.Equal(t, "x, y", ConstraintName(table.Constraints[0]))

	schema, name := Relation(`CREATE INDEX "on a.b" ON "a(b".t (x)`)
	assert.Equal(t, []string{`"a(b"`, "t"}, []string{schema, name})
	_, ok = ParseCreateTable("CREATE TABLE public.t OF public.pair (\n    a NOT NULL\n);")
	assert.False(t, ok)
}

// FuzzScript holds that no input crashes the parsers, and that a statement is only ever a piece of its script.
func FuzzScript(f *testing.F) {
	for _, seed := range []string{listing, script, createTable + "\n", "COPY t FROM stdin;\n1\n\\.\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		_, _ = ParseTOC(input).ReadStatements(strings.NewReader(input))
		_ = ReadItems(strings.NewReader(input), func(item Item) error {
			require.Contains(t, input, item.SQL)
			schema, _ := Relation(item.SQL)
			require.Contains(t, item.SQL, schema)
			if table, ok := ParseCreateTable(item.SQL); ok {
				require.Contains(t, item.SQL, table.Head)
			}
			return nil
		})
	})
}

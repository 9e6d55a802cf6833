package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
)

func TestAServersErrorKeepsNamesAndLosesValues(t *testing.T) {
	const sql = "CREATE INDEX i ON public.t (missing)"
	for want, e := range map[string]pgconn.PgError{
		"invalid input syntax for type integer …": {Code: "22P02", Message: `invalid input syntax for type integer: "s3cret"`},
		"Self-intersection at or near point …":    {Code: "XX000", Message: "Self-intersection at or near point 52.1 13.4"},
		"relation …":                              {Code: undefinedTable, Message: `relation "s3cret" does not exist`},
		`column "missing" does not exist`:         {Code: "42703", Message: `column "missing" does not exist`},
		`could not create unique index "i"`:       {Code: "23505", Message: `could not create unique index "i"`, Detail: "s3cret"},
		"a function raised an error":              {Code: checkViolation, Message: "s3cret is bad", Routine: "exec_stmt_raise"},
	} {
		message := withoutValues(&e, sql).Error()
		assert.Contains(t, message, want)
		assert.NotContains(t, message, "s3cret")
	}
}

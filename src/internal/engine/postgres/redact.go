package postgres

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	readsRows  = regexp.MustCompile(`\b(COPY|INSERT INTO|REFRESH|ANALYZE|CREATE (UNIQUE )?INDEX|ADD CONSTRAINT) `)
	quotedText = regexp.MustCompile(`(?s)"(.*)"`)
	// valueStart finds the first place where one of the server's messages can have a value.
	valueStart = regexp.MustCompile(`["':(\d]|[^ -~]`)
)

// withoutValues cuts from the server's error whatever may be a row's value, since errors reach statuses,
// events and plain files. The error's DETAIL and CONTEXT are never printed.
func withoutValues(err error, sql string) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(e.Code) != 5 || !readsRows.MatchString(sql) {
		return err
	}
	safe, class := *e, e.Code[:2]
	switch {
	case e.Routine == "exec_stmt_raise" || strings.HasPrefix(e.File, "pl") && e.File != "plancat.c" ||
		slices.Contains([]string{"P0", "38", "39"}, class):
		safe.Message = "a function raised an error, whose text is withheld as it may quote a row; the server's log has it"
	case slices.Contains([]string{"0A", "23", "25", "40", "53", "54", "55", "57"}, class):
	case (class == "42" || class == "3F") && namesOnlyCode(e, sql):
	default:
		if at := valueStart.FindStringIndex(e.Message); at != nil {
			safe.Message = strings.TrimSpace(e.Message[:at[0]]) + " …"
		}
	}
	return &safe
}

// namesOnlyCode says whether a complaint about a name is about one in SQL. A row can hold a name too, as a regclass does.
func namesOnlyCode(e *pgconn.PgError, sql string) bool {
	const syntaxError = "42601"
	quoted := quotedText.FindStringSubmatch(e.Message)
	return quoted == nil || e.Code == insufficientPrivilege || e.Position > 0 ||
		e.InternalPosition > 0 && e.Code != syntaxError || strings.Contains(sql, quoted[1])
}

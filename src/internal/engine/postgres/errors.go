package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// SQLSTATE codes.
const (
	notNullViolation      = "23502"
	uniqueViolation       = "23505"
	checkViolation        = "23514"
	duplicateSchema       = "42P06"
	undefinedFile         = "58P01"
	configFileError       = "F0000"
	invalidAuthorization  = "28000"
	invalidPassword       = "28P01"
	invalidCatalogName    = "3D000"
	invalidSchemaName     = "3F000"
	serializationFailure  = "40001"
	deadlockDetected      = "40P01"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	duplicateObject       = "42710"
	diskFull              = "53100"
	outOfMemory           = "53200"
	objectInUse           = "55006"
	lockNotAvailable      = "55P03"
)

// serverError prints the server's message without the driver's decoration.
type serverError struct{ *pgconn.PgError }

func (e serverError) Error() string { return e.Message }
func (e serverError) Unwrap() error { return e.PgError }

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// isRefusal says whether the server turned down a statement for what it said, and not for lack of
// resources, other work, a shutdown or a broken disk. Extensions report bad input as XX000.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(e.Code) != 5 || e.SeverityUnlocalized != "ERROR" || e.Code == lockNotAvailable {
		return false
	}
	return e.Code == undefinedFile || e.Code == "XX000" || !slices.Contains([]string{"40", "53", "57", "58", "XX"}, e.Code[:2])
}

// isUndefined says whether a statement named something that the server does not have.
func isUndefined(err error) bool {
	const undefinedFunction, undefinedObject, undefinedColumn = "42883", "42704", "42703"
	return slices.Contains([]string{undefinedFunction, undefinedObject, undefinedColumn, undefinedTable, invalidSchemaName}, sqlState(err))
}

// breaksConstraint says whether the server refused a row.
func breaksConstraint(err error) bool { return strings.HasPrefix(sqlState(err), "23") }

func isLockTableFull(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == outOfMemory && strings.Contains(e.Hint, "max_locks_per_transaction")
}

// causeOf returns the server's own words, and the remedy for a full lock table.
func causeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = explain(serverError{e})
	}
	return text(err.Error()).String()
}

// explain gives a server's error a reason and a remedy. One that has a reason stays as it is.
func explain(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Of(err) != fault.Failed {
		return err
	}
	switch {
	case e.Code == insufficientPrivilege:
		return fault.With(fault.PermissionDenied, err)
	case e.Code == invalidCatalogName:
		return fault.With(fault.DatabaseMissing, err)
	case isLockTableFull(err):
		return fmt.Errorf("%w; each table takes a lock, so raise max_locks_per_transaction on the server", err)
	}
	return err
}

// serverErrorIn returns the server's error without what has been wrapped around it, or else err.
func serverErrorIn(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e
	}
	return err
}

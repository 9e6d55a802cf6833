// Package fault gives an error a reason. The reason becomes an exit code in the CLI,
// and the reason of a condition once a Job has reported it.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Reason names a kind of failure in one CamelCase word.
type Reason string

// Reasons that lie with the caller's input.
const (
	InvalidInput  Reason = "InvalidInput"
	SecretMissing Reason = "SecretMissing"
	SecretInvalid Reason = "SecretInvalid"
	ToolMissing   Reason = "ToolMissing"
	// NotMasked means that the masking rules leave a column undecided, or do not fit the schema.
	NotMasked Reason = "NotMasked"
	// ToolTooOld means that the server is newer than the vendor's tools at hand.
	ToolTooOld Reason = "ToolTooOld"
)

// Reasons that lie with the database server.
const (
	Unreachable          Reason = "Unreachable"
	AuthenticationFailed Reason = "AuthenticationFailed"
	PermissionDenied     Reason = "PermissionDenied"
	DatabaseMissing      Reason = "DatabaseMissing"
	Unsupported          Reason = "Unsupported"
	// Locked means that another run holds the lock on the server.
	Locked           Reason = "Locked"
	MissingExtension Reason = "MissingExtension"
	TargetExists     Reason = "TargetExists"
	TargetInUse      Reason = "TargetInUse"
)

// Reasons that lie with the store or with what is in it.
const (
	StoreFailed Reason = "StoreFailed"
	// StoreFull means that the log has stopped short of the room that the next backup needs.
	StoreFull Reason = "StoreFull"
	NoBackup  Reason = "NoBackup"
	// RepositoryEmpty is NoBackup where the store was read, and has no trace of any.
	RepositoryEmpty Reason = "RepositoryEmpty"
	// Ambiguous means that the newest backup may not be the wanted one, so one must be named.
	Ambiguous  Reason = "Ambiguous"
	KeyMissing Reason = "KeyMissing"
	// Damaged means that an object is missing or is not what the manifest says.
	Damaged Reason = "Damaged"
	// Mismatch means that the restored rows are not the source's rows.
	Mismatch Reason = "Mismatch"
	// Incomplete means that the work was done, but that some objects of the backup could not be made again.
	Incomplete Reason = "Incomplete"
	// ReplayMismatch means that the archive does not replay, or does not give the source's rows.
	ReplayMismatch Reason = "ReplayMismatch"
	// OutsideWindow means that the archive cannot restore the time that was asked for.
	OutsideWindow Reason = "OutsideWindow"
)

// Reasons of verdicts, besides those above.
const (
	RowsMatch       Reason = "RowsMatch"
	RestoredInParts Reason = "RestoredInParts"
	ChecksumOnly    Reason = "ChecksumOnly"
	TooLarge        Reason = "TooLarge"
	RestoreFailed   Reason = "RestoreFailed"
)

// Reasons for everything else.
const (
	TimedOut    Reason = "TimedOut"
	Interrupted Reason = "Interrupted"
	Failed      Reason = "Failed"
)

// Problem is a failure or a warning, as it is reported.
type Problem struct {
	Reason Reason `json:"reason"`
	// Message gives the cause and, where there is one, the remedy. It holds no credential and no row's value.
	Message string `json:"message"`
}

type reasoned struct {
	reason Reason
	error
}

func (r reasoned) Unwrap() error { return r.error }

// Errorf is fmt.Errorf with a reason.
func Errorf(reason Reason, format string, args ...any) error {
	return reasoned{reason, fmt.Errorf(format, args...)}
}

// With gives err a reason, in place of any that it had. It returns nil for nil.
func With(reason Reason, err error) error {
	if err == nil {
		return nil
	}
	return reasoned{reason, err}
}

// Of returns the outermost reason in err's chain, Failed if there is none, and "" for nil.
func Of(err error) Reason {
	if r, ok := errors.AsType[reasoned](err); ok {
		return r.reason
	}
	switch {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return TimedOut
	case errors.Is(err, context.Canceled):
		return Interrupted
	}
	return Failed
}

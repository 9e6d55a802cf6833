package output

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// PrintRestored says what was restored, what was left out, and the warnings.
func PrintRestored(w io.Writer, r backup.Restored) {
	for _, d := range r.Databases {
		if r.Masked {
			fmt.Fprintf(w, "Copied backup %s into %q: %s rows, masked and compared.\n", r.BackupID, d.Database, humanize.Comma(d.Rows))
			PrintDisplaced(w, d.Displaced)
			continue
		}
		if r.Replay != nil && len(r.Omissions) == 0 {
			fmt.Fprintf(w, "Restored %q as it was at %s: %s rows.\n", d.Database, r.BackupTime.Format(time.RFC3339Nano), humanize.Comma(d.Rows))
			PrintDisplaced(w, d.Displaced)
			continue
		}
		rows := fmt.Sprintf("all %s rows match the source", humanize.Comma(d.Rows))
		if slices.ContainsFunc(r.Omissions, lostRows) {
			rows = humanize.Comma(d.Rows) + " rows, which match the source in every table that is not named below"
		}
		fmt.Fprintf(w, "Restored backup %s into %q: %s.\n", r.BackupID, d.Database, rows)
		PrintDisplaced(w, d.Displaced)
	}
	PrintOmissions(w, r.Omissions)
	PrintWarnings(w, r.Warnings)
}

func lostRows(o engine.Omission) bool {
	return o.Class == engine.RowsLost || o.Class == engine.RowsUntested
}

// DescribeOmissions says in one sentence what a restore that kept going left out, and first which rows.
func DescribeOmissions(r backup.Restored) string {
	rows := seq.Filter(r.Omissions, lostRows)
	objects := slices.DeleteFunc(slices.Clone(r.Omissions), lostRows)
	several := len(r.Databases) > 1
	if len(rows) == 0 {
		return "every row is restored, but these are left out or weaker: " + backup.NameOmissions(objects, several)
	}
	text := "rows are missing from " + backup.NameOmissions(rows, several)
	if len(objects) > 0 {
		text += "; also left out or weaker: " + backup.NameOmissions(objects, several)
	}
	return text
}

// RestoreRemedies are how the user asks for KeepGoing and for AcceptLoss: with flags, or in a DatabaseRestore.
type RestoreRemedies struct {
	KeepGoing, AcceptLoss string
}

// Add ends a restore's error with the way to get the rest of the backup, if there is one.
func (remedies RestoreRemedies) Add(err error, r backup.Restored, opts backup.RestoreOptions) error {
	reason := fault.Of(err)
	wrongData := reason == fault.Damaged || reason == fault.Mismatch
	rejected := errors.Is(err, engine.ErrRejected) || reason == fault.MissingExtension
	switch {
	case opts.AcceptLoss || r.Masked || r.BackupID == "" || len(r.Databases) > 0 || reason == fault.NoBackup || wrongData && r.Replay != nil:
		return err
	case wrongData || rejected && opts.KeepGoing:
		return fmt.Errorf("%w; to restore every table that is sound and have the others named, use %s", err, remedies.AcceptLoss)
	case rejected:
		return fmt.Errorf("%w; to restore all else and have what is left out listed, use %s", err, remedies.KeepGoing)
	}
	return err
}

// PrintOmissions names every object, with the statement that would make it.
func PrintOmissions(w io.Writer, omissions []engine.Omission) {
	for _, o := range omissions {
		where := fmt.Sprintf(" in %q", o.Database)
		if !o.InDatabase() {
			where = ""
		}
		fmt.Fprintf(w, "- %s%s: %s: %s\n", o, where, o.Outcome, o.Cause)
		for line := range strings.Lines(strings.TrimSpace(o.SQL)) {
			fmt.Fprintf(w, "    %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
}

// PrintWarnings prints a line for each warning.
func PrintWarnings(w io.Writer, warnings []fault.Problem) {
	for _, warning := range warnings {
		fmt.Fprintf(w, "Warning (%s): %s.\n", warning.Reason, warning.Message)
	}
}

// PrintDisplaced says where a restore has kept what it replaced.
func PrintDisplaced(w io.Writer, names []string) {
	if len(names) > 0 {
		fmt.Fprintf(w, "What it replaced is kept in %s.\n", strings.Join(names, ", "))
	}
}

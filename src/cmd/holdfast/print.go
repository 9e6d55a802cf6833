package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// The command and the plugin tell the same results in the same words.

func printBackup(out *console, id string, rows, bytes int64) {
	out.printf("Backup %s: %s rows in %s.\n", id, humanize.Comma(rows), size(bytes))
}

// printVerdict is for a good backup.
func printVerdict(out *console, reason fault.Reason, message string) {
	switch reason {
	case fault.RowsMatch:
		out.printf("Verified: %s.\n", cmp.Or(message, "it was restored, and its rows matched"))
	case fault.Incomplete:
		out.printf("Good, but incomplete: %s.\n", message)
	default:
		out.printf("Good, but not verified (%s): %s.\n", reason, message)
	}
}

// printOmissions names every object, with the statement that would make it.
func printOmissions(out *console, omissions []engine.Omission) {
	for _, o := range omissions {
		where := fmt.Sprintf(" in %q", o.Database)
		if o.Kind == engine.DatabaseKind {
			where = ""
		}
		out.printf("- %s%s: %s: %s\n", o, where, o.Outcome, o.Cause)
		for line := range strings.Lines(strings.TrimSpace(o.SQL)) {
			out.printf("    %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
}

func printWarnings(out *console, warnings []fault.Problem) {
	for _, w := range warnings {
		out.printf("Warning (%s): %s.\n", w.Reason, w.Message)
	}
}

func printDisplaced(out *console, names []string) {
	if len(names) > 0 {
		out.printf("What it replaced is kept in %s.\n", strings.Join(names, ", "))
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func logWarnings(out *console, warnings []fault.Problem) {
	for _, w := range warnings {
		out.log.Warn(w.Message, "reason", string(w.Reason))
	}
}

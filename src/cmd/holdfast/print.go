package main

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// The command and the plugin tell the same results in the same words.

func printBackup(out *console, id string, rows, bytes int64) {
	out.printf("Backup %s: %s rows in %s.\n", id, humanize.Comma(rows), size(bytes))
}

// printVerdict is for a good backup.
func printVerdict(out *console, reason fault.Reason, message string) {
	switch reason {
	case fault.RowsMatch, fault.RestoredInParts:
		out.printf("Verified: %s.\n", cmp.Or(message, "it was restored, and its rows matched"))
	case fault.Incomplete:
		out.printf("Good, but incomplete: %s.\n", message)
	default:
		out.printf("Good, but not verified (%s): %s.\n", reason, message)
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func logWarnings(out *console, warnings []fault.Problem) {
	for _, w := range warnings {
		out.log.Warn(w.Message, "reason", string(w.Reason))
	}
}

// cell quotes a name that would break a table's line, or steer the terminal.
func cell(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

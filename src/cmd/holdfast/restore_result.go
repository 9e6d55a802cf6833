package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func printRestored(out *console, r backup.Restored) {
	for _, d := range r.Databases {
		rows := fmt.Sprintf("all %s rows match the source", humanize.Comma(d.Rows))
		if slices.ContainsFunc(r.Omissions, lostRows) {
			rows = humanize.Comma(d.Rows) + " rows, which match the source in every table that is not named below"
		}
		out.printf("Restored backup %s into %q: %s.\n", r.BackupID, d.Database, rows)
		printDisplaced(out, d.Displaced)
	}
	printOmissions(out, r.Omissions)
	printWarnings(out, r.Warnings)
}

func lostRows(o engine.Omission) bool {
	return o.Class == engine.RowsLost || o.Class == engine.RowsUntested
}

// describeOmissions says in one sentence what a restore that kept going left out, and first which rows.
func describeOmissions(r backup.Restored) string {
	var rows, objects []engine.Omission
	for _, o := range r.Omissions {
		if lostRows(o) {
			rows = append(rows, o)
		} else {
			objects = append(objects, o)
		}
	}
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

// restoreRemedies are how the user asks for KeepGoing and for AcceptLoss: with flags, or in a DatabaseRestore.
type restoreRemedies struct {
	keepGoing, acceptLoss string
}

// add ends a restore's error with the way to get the rest of the backup, if there is one.
func (remedies restoreRemedies) add(err error, r backup.Restored, opts backup.RestoreOptions) error {
	reason := fault.Of(err)
	wrongData := reason == fault.Damaged || reason == fault.Mismatch
	rejected := errors.Is(err, engine.ErrRejected) || reason == fault.MissingExtension
	switch {
	case opts.AcceptLoss || r.BackupID == "" || len(r.Databases) > 0 || reason == fault.NoBackup:
		return err
	case wrongData || rejected && opts.KeepGoing:
		return fmt.Errorf("%w; to restore every table that is sound and have the others named, use %s", err, remedies.acceptLoss)
	case rejected:
		return fmt.Errorf("%w; to restore all else and have what is left out listed, use %s", err, remedies.keepGoing)
	}
	return err
}

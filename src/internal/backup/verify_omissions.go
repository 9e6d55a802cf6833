package backup

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// scratchOmissions are what a scratch server left out, by what it means for the backup.
type scratchOmissions struct {
	rejected, ignored, lacking, untested, madeEmpty []engine.Omission
}

func (how Verification) classify(omissions []engine.Omission) (o scratchOmissions) {
	for _, omission := range omissions {
		switch {
		case omission.Class == engine.ScratchLacks:
			o.lacking = append(o.lacking, omission)
		case omission.Class == engine.RowsUntested:
			o.untested = append(o.untested, omission)
		case omission.Class == engine.MadeEmpty:
			o.madeEmpty = append(o.madeEmpty, omission)
		case slices.ContainsFunc(how.IgnoreObjects, omission.Matches):
			o.ignored = append(o.ignored, omission)
		default:
			o.rejected = append(o.rejected, omission)
		}
	}
	return o
}

// Rejected returns the omissions that make a backup incomplete.
func (how Verification) Rejected(omissions []engine.Omission) []engine.Omission {
	return how.classify(omissions).rejected
}

// findingFor gives the finding on a backup whose rows matched wherever they were compared.
func (s Service) findingFor(ctx context.Context, reader *repository.Reader, how Verification, test restoreTest) (repository.Finding, error) {
	all := test.omissions
	for _, pattern := range how.IgnoreObjects {
		// What a pattern is for may not show on empty tables.
		if !test.inParts && !slices.ContainsFunc(all, func(o engine.Omission) bool { return o.Matches(pattern) }) {
			s.Work.Warn(fault.UnusedPattern, "the pattern %q of objects to ignore matches none that was left out; correct or remove it", pattern)
		}
	}
	o, several := how.classify(all), len(reader.Databases) > 1
	if len(o.lacking) > 0 {
		s.Work.Warn(fault.ScratchDiffers, "the restore test left out what only the scratch server cannot make: %s",
			NameOmissions(o.lacking, several))
	}
	f := repository.Finding{Omissions: all, Verdict: repository.Verdict{
		Method: repository.ByRestore, Reason: fault.RowsMatch, UntestedTables: len(o.untested), RestoreSeconds: test.seconds, InParts: test.inParts,
		Message: o.describe(reader.Rows, how, func(list []engine.Omission) string { return ": " + NameOmissions(list, several) }),
	}}
	f.Summary = o.describe(reader.Rows, how, func([]engine.Omission) string { return " (`holdfast list --identity` has the names)" })
	tables := seq.Sum(reader.Databases, func(d repository.Total) int { return d.Tables })
	switch {
	case len(o.rejected) > 0:
		f.Reason = fault.Incomplete
	case len(o.untested) >= max(tables, 1):
		f.Method, f.Reason = repository.ByChecksum, fault.MissingExtension
	case len(o.untested) > 0:
		f.Reason = fault.MissingExtension
	case test.inParts:
		f.Reason = fault.RestoredInParts
	}
	if len(o.untested) == 0 {
		return f, nil
	}
	return f, reader.CheckObjects(ctx, s.Work.Jobs, s.Work.Meter)
}

func (o scratchOmissions) describe(rows int64, how Verification, name func([]engine.Omission) string) string {
	text := fmt.Sprintf("restored, and all %s rows matched the source", humanize.Comma(rows))
	if len(o.untested) > 0 {
		text = "restored, and the rows that could be loaded matched the source"
	}
	if len(o.rejected) > 0 {
		text += fmt.Sprintf(", but %s cannot be made again%s", english.Plural(len(o.rejected), "object", ""), name(o.rejected))
	}
	if len(o.madeEmpty) > 0 {
		text += fmt.Sprintf("; they were loaded in parts, so no test was made over all rows of %s%s",
			english.Plural(len(o.madeEmpty), "object", ""), name(o.madeEmpty))
	}
	if len(o.ignored) > 0 {
		text += fmt.Sprintf("; ignored %s that cannot be made again", english.Plural(len(o.ignored), "object", ""))
	}
	if len(o.untested) > 0 {
		text += fmt.Sprintf("; for lack of extensions on the scratch server, only checksums were tested for %s%s; %s",
			english.Plural(len(o.untested), "table", ""), name(o.untested), how.ExtensionRemedy)
	}
	return text
}

// mostNames is how many objects a message names.
const mostNames = 20

// NameOmissions lists omissions for a message, and counts those for which it has no room.
func NameOmissions(omissions []engine.Omission, withDatabase bool) string {
	names := make([]string, len(omissions))
	for i, o := range omissions {
		if names[i] = o.String(); withDatabase && o.InDatabase() {
			names[i] = o.Qualified()
		}
	}
	return engine.UpTo(mostNames, names)
}

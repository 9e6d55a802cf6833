package evidence

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// DefaultMaxAge is for backups that do not know their schedule. It suits a daily one.
const DefaultMaxAge = 26 * time.Hour

// mostYears bounds the calendar, whatever time a wrong clock has left in an entry.
const mostYears = 30

// Options choose what a report covers.
type Options struct {
	// Repository is its name in the report.
	Repository string
	// Since may be zero. Until is the report's end.
	Since, Until time.Time
	Location     *time.Location
	// MaxAge, if set, takes the place of what each backup says of its schedule.
	MaxAge time.Duration
}

// Read builds the report of a repository. It needs no key.
func Read(ctx context.Context, r *repository.Repository, opts Options) (Report, error) {
	catalog, err := r.Catalog(ctx)
	if err != nil {
		return Report{}, err
	}
	recorded, err := r.Evidence(ctx, opts.Since)
	if err != nil {
		return Report{}, err
	}
	return Build(recorded, catalog, opts), nil
}

type builder struct {
	Options
	Report
	entries []repository.Entry
	// all are the backups up to the report's end, oldest first.
	all []Backup
	// began is when the first recorded run began, or the report's end.
	began time.Time
}

// Build makes a report of the entries, and of the backups from before there were any.
func Build(recorded repository.Evidence, catalog repository.Catalog, opts Options) Report {
	b := &builder{Options: opts, entries: recorded.Entries, began: opts.Until, Report: Report{
		Repository: opts.Repository, To: opts.Until.UTC(), TimeZone: opts.Location.String(), Unreadable: recorded.Unreadable,
		Days: []Day{}, Gaps: []Gap{}, Backups: []Backup{}, Events: []Event{},
	}}
	b.collectBackups(catalog)
	b.entries = seq.Filter(b.entries, func(e repository.Entry) bool { return !e.Time.After(b.To) })
	if len(b.entries)+len(b.all) == 0 {
		return b.Report
	}
	b.findStart()
	b.Backups = append(b.Backups, seq.Filter(b.all, func(backup Backup) bool { return !backup.Time.Before(b.From) })...)
	b.countEntries()
	b.fillDays()
	b.findGaps()
	b.findWorstLoss()
	return b.Report
}

var stateRanks = map[State]int{Failed: 1, Good: 2, Verified: 3}

func stateOf(e repository.Entry) State {
	switch {
	case e.Verified:
		return Verified
	case e.Result == repository.Passed:
		return Good
	}
	return Failed
}

func (b *builder) collectBackups(catalog repository.Catalog) {
	verifications := seq.Filter(b.entries, func(e repository.Entry) bool { return e.Action == repository.Verification })
	for _, kept := range catalog {
		if v := kept.Verdict; v != nil && kept.Refused == nil {
			verifications = append(verifications, cmp.Or(v.BeforeDamage, v).Entry(repository.Verification, kept.Manifest))
		}
	}
	byID := map[string]Backup{}
	for _, e := range verifications {
		if state := stateOf(e); stateRanks[state] > stateRanks[byID[e.Backup.ID].State] && !e.Backup.Time.After(b.To) {
			byID[e.Backup.ID] = Backup{BackupFacts: e.Backup, State: state, Reason: e.Reason, RestoreSeconds: e.Seconds}
		}
	}
	kept := seq.ToMap(catalog, func(kept repository.Backup) (string, bool) { return kept.ID, true })
	pruned := map[string]time.Time{}
	for _, e := range b.entries {
		for _, id := range e.Removed {
			pruned[id] = e.Time
		}
	}
	b.all = slices.SortedFunc(maps.Values(byID), func(x, y Backup) int { return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.ID, y.ID)) })
	for i, backup := range b.all {
		b.all[i].Kept, b.all[i].Pruned = kept[backup.ID], pruned[backup.ID]
	}
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// findStart goes by runs. A verification by hand says nothing of the backups that had been pruned by then.
func (b *builder) findStart() {
	first := b.To
	if len(b.entries) > 0 {
		first = b.entries[0].Time
	}
	if run := seq.Find(b.entries, func(e repository.Entry) bool { return e.Action == repository.Run }); !run.Time.IsZero() {
		b.began = earlier(run.Time, cmp.Or(run.Backup.Time, run.Time))
	}
	if len(b.all) > 0 {
		first = earlier(first, b.all[0].Time)
	}
	b.From = earlier(later(later(earlier(first, b.began), b.Since), b.To.AddDate(-mostYears, 0, 0)), b.To).UTC()
	if b.began.After(b.From) {
		b.RecordedSince = b.began.UTC()
	}
}

func (b *builder) countEntries() {
	var times []float64
	for _, e := range seq.Filter(b.entries, func(e repository.Entry) bool { return !e.Time.Before(b.From) }) {
		failed := e.Result == repository.Failed
		switch {
		case failed || e.Action == repository.Pinning || e.Action == repository.Unpinning:
			b.Events = append(b.Events, Event{e.Time, e.Action, e.Result, e.Backup.ID, e.Reason, e.Message})
		case e.Action == repository.Recheck:
			b.Summary.Rechecks++
		case e.Method == repository.ByRestore:
			b.Summary.RestoreTests++
			times = append(times, e.Seconds)
		}
	}
	if len(times) > 0 {
		b.Summary.LastRestoreSeconds = times[len(times)-1]
		slices.Sort(times)
		b.Summary.MedianRestoreSeconds, b.Summary.LongestRestoreSeconds = times[len(times)/2], times[len(times)-1]
	}
}

func (b *builder) dateOf(t time.Time) string { return t.In(b.Location).Format(time.DateOnly) }

func (b *builder) fillDays() {
	backups := seq.Group(b.Backups, func(backup Backup) (string, Backup) { return b.dateOf(backup.Time), backup })
	failures := seq.Group(seq.Filter(b.Events, func(e Event) bool { return e.Action == repository.Run }),
		func(e Event) (string, Event) { return b.dateOf(e.Time), e })
	// A report that ends at midnight has nothing of the day that begins then.
	last := b.dateOf(later(b.To.Add(-time.Nanosecond), b.From))
	for date, _ := time.Parse(time.DateOnly, b.dateOf(b.From)); date.Format(time.DateOnly) <= last; date = date.AddDate(0, 0, 1) {
		day := Day{Date: date.Format(time.DateOnly), State: None}
		if day.FailedRuns = len(failures[day.Date]); day.FailedRuns > 0 {
			day.State = Failed
		} else if day.Date < b.dateOf(b.began) {
			day.State = Unrecorded
		}
		for _, backup := range backups[day.Date] {
			day.add(backup)
		}
		if day.State == Verified {
			b.Summary.VerifiedDays++
		}
		b.Days, b.Summary.Days, b.Summary.FailedRuns = append(b.Days, day), b.Summary.Days+1, b.Summary.FailedRuns+day.FailedRuns
	}
}

func (d *Day) add(b Backup) {
	if stateRanks[b.State] > stateRanks[d.State] {
		d.State = b.State
	}
	if b.State != Failed {
		d.Backups, d.Bytes, d.RestoreSeconds = d.Backups+1, max(d.Bytes, b.Bytes), max(d.RestoreSeconds, b.RestoreSeconds)
	}
}

// between is the span from one backup to the next. At the ends of what is recorded, one of them is zero.
type between struct {
	Span
	before, after Backup
}

// spansBetween returns the spans between the recorded backups that are at least in that state, as far as the report covers them.
func (b *builder) spansBetween(least State) (spans []between) {
	previous := Backup{BackupFacts: repository.BackupFacts{Time: b.began}}
	backups := seq.Filter(b.all, func(x Backup) bool { return stateRanks[x.State] >= stateRanks[least] && !x.Time.Before(b.began) })
	for _, next := range append(backups, Backup{BackupFacts: repository.BackupFacts{Time: b.To}}) {
		if next.Time.After(b.From) && next.Time.After(previous.Time) {
			span := Span{From: previous.Time.UTC(), To: next.Time.UTC(), Seconds: int64(next.Time.Sub(previous.Time).Seconds())}
			spans = append(spans, between{span, previous, next})
		}
		previous = next
	}
	return spans
}

func (b *builder) findGaps() {
	for _, s := range b.spansBetween(Verified) {
		scheduled := time.Duration(max(s.before.MaxAgeSeconds, s.after.MaxAgeSeconds)) * time.Second
		if s.To.Sub(s.From) <= cmp.Or(b.MaxAge, scheduled, DefaultMaxAge) {
			continue
		}
		gap := Gap{Span: b.withArchive(s.Span), Ongoing: s.after.ID == "", Reasons: []fault.Reason{}}
		for _, e := range b.entries {
			unverified := e.Action == repository.Verification && !e.Verified && e.Backup.Time.After(s.From) && e.Backup.Time.Before(s.To)
			failed := e.Action == repository.Run && e.Result == repository.Failed && !e.Time.Before(s.From) && e.Time.Before(s.To)
			if (unverified || failed) && !slices.Contains(gap.Reasons, e.Reason) {
				gap.Reasons = append(gap.Reasons, e.Reason)
			}
		}
		b.Gaps = append(b.Gaps, gap)
	}
}

func (b *builder) findWorstLoss() {
	if spans := b.spansBetween(Good); len(spans) > 0 {
		b.Summary.WorstLoss = b.withArchive(slices.MaxFunc(spans, func(x, y between) int { return cmp.Compare(x.Seconds, y.Seconds) }).Span)
	}
}

// withArchive asks the run that ended a span how far back the archive then reached.
func (b *builder) withArchive(s Span) Span {
	s.Archived = slices.ContainsFunc(b.entries, func(e repository.Entry) bool {
		return e.Action == repository.Run && e.Backup.Time.Equal(s.To) && !e.ArchivedSince.IsZero() && !e.ArchivedSince.After(s.From)
	})
	return s
}

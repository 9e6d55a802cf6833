package evidence

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// wording says the same in text and in HTML.
type wording struct {
	Report
	location *time.Location
}

func newWording(r Report) wording {
	location, err := time.LoadLocation(r.TimeZone)
	if err != nil {
		location, r.TimeZone = time.UTC, "UTC"
	}
	return wording{r, location}
}

func (w wording) When(t time.Time) string { return t.In(w.location).Format("2006-01-02 15:04") }

func (wording) Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func (wording) Count(n int64) string { return humanize.Comma(n) }

// Duration gives the two largest units.
func (wording) Duration(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch n := int64(math.Round(seconds)); {
	case seconds <= 0:
		return "-"
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case n < minute:
		return fmt.Sprintf("%d s", n)
	case n < hour:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", n/minute, n%minute), " 0 s")
	case n < day:
		return strings.TrimSuffix(fmt.Sprintf("%d h %d min", n/hour, n%hour/minute), " 0 min")
	default:
		return strings.TrimSuffix(fmt.Sprintf("%d d %d h", n/day, n%day/hour), " 0 h")
	}
}

func (w wording) Length(s Span) string { return w.Duration(float64(s.Seconds)) }

// fact is one answer, and Detail qualifies it.
type fact struct{ Label, Value, Detail string }

func (w wording) Facts() []fact {
	s := w.Summary
	restores := fact{"Last restore test took", w.Duration(s.LastRestoreSeconds), "no restore test was recorded"}
	if s.RestoreTests > 0 {
		restores.Detail = fmt.Sprintf("%s passed; median %s, longest %s",
			humanize.Comma(int64(s.RestoreTests)), w.Duration(s.MedianRestoreSeconds), w.Duration(s.LongestRestoreSeconds))
	}
	loss := fact{"Most that could have been lost", w.Length(s.WorstLoss), "no run was recorded"}
	if s.WorstLoss.Seconds > 0 {
		loss.Detail = fmt.Sprintf("no good backup from %s to %s", w.When(s.WorstLoss.From), w.When(s.WorstLoss.To))
	}
	if s.WorstLoss.Archived {
		loss.Detail += ", but the archive had every commit"
	}
	return []fact{
		{"Days with a verified backup", fmt.Sprintf("%d of %d", s.VerifiedDays, s.Days), english.Plural(s.Rechecks, "older backup", "") + " read back"},
		{"Gaps", fmt.Sprint(len(w.Gaps)), english.Plural(s.FailedRuns, "run", "") + " failed"},
		restores, loss,
	}
}

// Caveats say what the report does not know.
func (w wording) Caveats() (caveats []string) {
	if !w.RecordedSince.IsZero() {
		caveats = append(caveats, fmt.Sprintf("No run before %s is recorded. Of that time, only the backups that are still kept are known, "+
			"and no gap is shown.", w.When(w.RecordedSince)))
	}
	if len(w.Unreadable) > 0 {
		caveats = append(caveats, fmt.Sprintf("%s cannot be read, such as %s.", english.Plural(len(w.Unreadable), "entry", "entries"), w.Unreadable[0]))
	}
	return caveats
}

func (w wording) End(g Gap) string {
	if g.Ongoing {
		return "ongoing"
	}
	return w.When(g.To)
}

func (wording) Cause(g Gap) string {
	cause := strings.Join(seq.Map(g.Reasons, func(r fault.Reason) string { return string(r) }), ", ")
	if cause == "" {
		cause = "no run reached the store"
	}
	if g.Archived {
		cause += "; the archive had every commit"
	}
	return cause
}

func (wording) What(e Event) string {
	if e.Result == repository.Failed {
		return string(e.Action) + " failed"
	}
	return string(e.Action)
}

func (w wording) Fate(b Backup) string {
	switch {
	case b.Kept:
		return "kept"
	case b.Pruned.IsZero():
		return "removed"
	}
	return "pruned " + w.When(b.Pruned)
}

// month is the days of one month that the report covers.
type month struct {
	Name string
	Days []Day
}

func (w wording) Months() (months []month) {
	for _, day := range w.Days {
		if name := day.Date[:min(len(day.Date), len("2006-01"))]; len(months) == 0 || months[len(months)-1].Name != name {
			months = append(months, month{Name: name})
		}
		last := &months[len(months)-1]
		last.Days = append(last.Days, day)
	}
	return months
}

// symbols tell the states apart without colour.
var symbols = map[State]string{Verified: "#", Good: "o", Failed: "x", None: "-", Unrecorded: "."}

const legend = "# verified, o good but not verified, x only failed runs, - no run, . not recorded"

func dayOfMonth(d Day) int {
	date, _ := time.Parse(time.DateOnly, d.Date)
	return date.Day()
}

// Package schedule reads the crontab lines of resources.
package schedule

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/utils/lru"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	invalidSchedule fault.Reason = "InvalidSchedule"
	invalidTimeZone fault.Reason = "InvalidTimeZone"
)

const (
	day = 24 * time.Hour
	// calendarYears is after how many years dates fall on the same weekdays again.
	calendarYears = 28
	minSlack      = 10 * time.Minute
)

var endsInSeven = regexp.MustCompile(`^(?:([0-7]|sun|mon|tue|wed|thu|fri|sat)-)?7(?:/([1-9][0-9]?))?$`)

// Schedule is a crontab line that has been found to fire.
type Schedule struct {
	// Line is in the grammar of a CronJob.
	Line string
	Zone *time.Location
	// LongestGap is the longest time by the wall clock between two slots.
	LongestGap time.Duration
	spec       *cron.SpecSchedule
}

// Parse reads spec.schedule and spec.timeZone. It returns nil with an error.
func Parse(line, timeZone string) (*Schedule, error) {
	zone, err := time.LoadLocation(cmp.Or(timeZone, "UTC"))
	if err != nil || strings.EqualFold(timeZone, "Local") {
		return nil, fault.Errorf(invalidTimeZone, "spec.timeZone %q is not an IANA time zone, such as Europe/Berlin", timeZone)
	}
	// The parser would take this for a zone, and panics on some.
	if strings.Contains(line, "TZ=") {
		return nil, fault.Errorf(invalidSchedule, "spec.schedule %q names a time zone; put it in spec.timeZone", line)
	}
	fields := strings.Fields(line)
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	s := &Schedule{Line: strings.Join(fields, " "), Zone: zone}
	parsed, err := cron.ParseStandard(s.Line)
	if err != nil {
		return nil, fault.Errorf(invalidSchedule, "spec.schedule %q is not a crontab line: %w", line, err)
	}
	var ok bool
	if s.spec, ok = parsed.(*cron.SpecSchedule); !ok {
		return nil, fault.Errorf(invalidSchedule, "spec.schedule %q has no fixed times; use five fields", line)
	}
	s.spec.Location = zone
	if s.LongestGap = longestGap(s.spec); s.LongestGap == 0 {
		return nil, fault.Errorf(invalidSchedule, "spec.schedule %q never fires, as there is no such date", line)
	}
	return s, nil
}

// Next returns the first slot after t.
func (s *Schedule) Next(t time.Time) time.Time { return s.spec.Next(t).UTC() }

// Slack is how late a backup may be: two hours for a daily one.
func (s *Schedule) Slack() time.Duration {
	return min(max(s.LongestGap/12, minSlack), day).Truncate(time.Minute)
}

// sundayAsZero respells weekday 7, which crontabs take and a CronJob does not.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		match := endsInSeven.FindStringSubmatch(strings.ToLower(item))
		if match == nil {
			continue
		}
		first, err := strconv.Atoi(cmp.Or(match[1], "7"))
		if err != nil {
			first = strings.Index("sun mon tue wed thu fri sat", match[1]) / len("sun ")
		}
		step, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		var days []string
		for weekday := first; weekday <= 7; weekday += step {
			days = append(days, strconv.Itoa(weekday%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

// longestGap returns the longest time by the wall clock between two slots, or zero if there are none.
func longestGap(s *cron.SpecSchedule) time.Duration {
	var times []time.Duration
	for minute := range 24 * 60 {
		if has(s.Hour, minute/60) && has(s.Minute, minute%60) {
			times = append(times, time.Duration(minute)*time.Minute)
		}
	}
	days := longestGapInDays(s)
	if days == 0 || len(times) == 0 {
		return 0
	}
	gap := days - times[len(times)-1] + times[0]
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i]-times[i-1])
	}
	return gap
}

// gapsInDays spares every reconcile and every scrape a walk through the calendar.
var gapsInDays = lru.New(1024)

func longestGapInDays(s *cron.SpecSchedule) time.Duration {
	dates := [...]uint64{s.Dom, s.Month, s.Dow}
	known, _ := gapsInDays.Get(dates)
	gap, ok := known.(time.Duration)
	if !ok {
		gap = walkCalendar(*s)
		gapsInDays.Add(dates, gap)
	}
	return gap
}

// walkCalendar asks the parser's own schedule for one slot on each day that has any.
func walkCalendar(days cron.SpecSchedule) (gap time.Duration) {
	days.Hour, days.Minute, days.Location = 1, 1, time.UTC // Bit 0 alone: midnight.
	start := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	for date := days.Next(start); !date.IsZero() && date.Year() <= start.Year()+calendarYears; {
		next := days.Next(date.Add(day - time.Second))
		gap, date = max(gap, next.Sub(date)), next
	}
	return gap
}

func has(bits uint64, n int) bool { return bits>>n&1 == 1 }

package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestWeekdaySevenIsSunday(t *testing.T) {
	for weekdays, want := range map[string]string{
		"7": "0", "1,7": "1,0", "5-7": "5,6,0", "FRI-7": "5,6,0", "1-7/2": "1,3,5,0", "2-7/2": "2,4,6", "*/7": "*/7", "mon-fri": "mon-fri",
	} {
		s, err := Parse("7  7 7 7 "+weekdays, "")
		require.NoError(t, err, weekdays)
		assert.Equal(t, "7 7 7 7 "+want, s.Line)
	}
}

func TestTheLongestGapOfASchedule(t *testing.T) {
	for line, want := range map[string]time.Duration{
		"* * * * *":      time.Minute,
		"*/25 * * * *":   25 * time.Minute,
		"0 1,22 * * *":   21 * time.Hour,
		"@daily":         day,
		"0 9,17 * * 1-5": 2*day + 16*time.Hour,
		"0 0 1 * 1":      7 * day,
		"0 0 31 * *":     61 * day,
		"0 0 29 2 *":     1461 * day,
	} {
		s, err := Parse(line, "")
		require.NoError(t, err, line)
		assert.Equal(t, want, s.LongestGap, line)
	}
}

func TestABadScheduleIsNamed(t *testing.T) {
	for _, c := range []struct {
		line, zone string
		reason     fault.Reason
		cause      string
	}{
		{"0 0 2 * * *", "", invalidSchedule, "exactly 5 fields"},
		{"", "", invalidSchedule, "empty"},
		{"TZ=0", "", invalidSchedule, "spec.timeZone"},
		{"CRON_TZ=UTC 0 2 * * *", "", invalidSchedule, "spec.timeZone"},
		{"0 0 31 2 *", "", invalidSchedule, "never fires"},
		{", 0 * * *", "", invalidSchedule, "never fires"},
		{"0 24 * * *", "", invalidSchedule, "above maximum"},
		{"0 0 * * 8", "", invalidSchedule, "above maximum"},
		{"@every 1h", "", invalidSchedule, "no fixed times"},
		{"@daily", "Local", invalidTimeZone, "IANA"},
		{"@daily", "+02:00", invalidTimeZone, "IANA"},
	} {
		_, err := Parse(c.line, c.zone)
		require.ErrorContains(t, err, c.cause, c.line)
		assert.Equal(t, c.reason, fault.Of(err), c.line)
	}
}

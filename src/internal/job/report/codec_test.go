package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 123456789, time.UTC)

func ordinary() report.Report {
	r := report.Report{
		Version: report.Version, Started: noon, Finished: noon.Add(time.Minute), BackupID: "20260102T120000Z-000000",
		Server:    &report.Server{Flavor: "postgres", Version: "16.4", Major: "16", Bytes: 1 << 40},
		Databases: []string{"orders"}, DatabaseCount: 1,
		Repository: &report.Repository{
			LastGood: noon, LastVerified: noon, Space: &report.Space{Free: 1 << 40, Total: 1 << 41},
			Verdict: &report.Verdict{BackupID: "20260102T120000Z-000000", Reason: fault.RowsMatch, Message: "all rows matched"},
		},
	}
	for i := range report.MaxBackups {
		r.Repository.Backups = append(r.Repository.Backups, report.Backup{
			ID: fmt.Sprintf("20260102T120000Z-%06d", i), Time: noon, Rows: 1e12, Bytes: 1e12, Seconds: 1e4, State: report.Verified, Pinned: true,
		})
	}
	return r
}

func TestAnOrdinaryReportArrivesWhole(t *testing.T) {
	message, err := report.Encode(ordinary(), report.Limit(4))
	require.NoError(t, err)
	decoded, err := report.Decode(message)
	require.NoError(t, err)
	assert.Equal(t, ordinary(), decoded)
}

func TestALongReportKeepsItsOutcomeAndItsRemedy(t *testing.T) {
	r := ordinary()
	long := "what failed: " + strings.Repeat(`<é">`, 5000) + "; the remedy"
	r.Failure = &fault.Problem{Reason: fault.PermissionDenied, Message: long}
	r.Warnings = []fault.Problem{{Reason: fault.Shrunk, Message: long}, {Reason: fault.PruneFailed, Message: long}}
	r.Databases, r.DatabaseCount = strings.Fields(strings.Repeat("a_database_with_a_long_name ", 900)), 900

	for _, containers := range []int{1, 4, 8} {
		message, err := report.Encode(r, report.Limit(containers))
		require.NoError(t, err)
		assert.LessOrEqual(t, len(message), report.Limit(containers))
		decoded, err := report.Decode(message)
		require.NoError(t, err)
		assert.Equal(t, fault.PermissionDenied, decoded.Failure.Reason)
		assert.Regexp(t, "^what failed: .*; the remedy$", decoded.Failure.Message)
		assert.Len(t, decoded.Warnings, 2)
		assert.Equal(t, 900, decoded.DatabaseCount)
		assert.Equal(t, noon, decoded.Repository.LastGood)
	}
	assert.Equal(t, long, r.Warnings[0].Message, "the caller's report is left alone")
}

func TestWhatIsNoReportIsNeverASuccess(t *testing.T) {
	for message, words := range map[string]string{
		``:                      "malformed",
		`null`:                  "no version",
		`{}`:                    "no version",
		`{"v":1}`:               "no finish time",
		`panic: out of memory`:  "malformed",
		`{"v":1,"finished":"20`: "malformed",
		`{"v":2,"finished":"2026-01-02T12:00:00Z"}`:              "upgrade the operator",
		`{"v":1,"finished":"2026-01-02T12:00:00Z","failure":{}}`: "without a reason",
		strings.Repeat(" ", report.MaxBytes+1):                   "over the limit",
	} {
		_, err := report.Decode([]byte(message))
		assert.ErrorContains(t, err, words, "%.40q", message)
	}
}

// FuzzDecode holds that whatever is accepted survives being written and read again.
func FuzzDecode(f *testing.F) {
	seed, err := report.Encode(ordinary(), report.MaxBytes)
	require.NoError(f, err)
	f.Add(seed)
	f.Add([]byte(`{"v":1,"finished":"2026-01-02T12:00:00Z","failure":{"reason":"Failed","message":"\u00e9"},"warnings":[{}],"repository":{}}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		r, err := report.Decode(message)
		if err != nil {
			return
		}
		again, err := report.Encode(r, report.MaxBytes)
		if err != nil || len(again) > report.MaxBytes {
			return // a time or a list of warnings that no Job writes
		}
		second, err := report.Decode(again)
		require.NoError(t, err)
		assert.Equal(t, r.Failure == nil, second.Failure == nil)
		assert.True(t, r.Finished.Equal(second.Finished))
	})
}

func TestManyWarningsAreMergedAndLeaveRoomForTheOutcome(t *testing.T) {
	omitted := fault.Problem{Reason: fault.Incomplete, Message: strings.Repeat("view public.broken, ", 10)}
	r := report.Report{Finished: time.Now(), BackupID: "20260102T030405Z-a1b2c3", Warnings: []fault.Problem{omitted}}
	for i := range 3000 {
		r.Warnings = append(r.Warnings, fault.Problem{Reason: fault.Reason(fmt.Sprint("Reason", i%12)), Message: strings.Repeat("long ", 100)})
	}
	data, err := report.Encode(r, report.MaxBytes)
	require.NoError(t, err)
	got, err := report.Decode(data)
	require.NoError(t, err)
	require.Len(t, got.Warnings, 13)
	assert.Equal(t, omitted, got.Warnings[0])
	assert.Contains(t, got.Warnings[1].Message, "and 247 more")
}

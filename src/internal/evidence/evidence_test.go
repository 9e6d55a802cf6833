package evidence_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/holdfast-db/holdfast/src/internal/evidence"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/file"
)

const hostile = `<script src="//example.com/x"></script><img src=x onerror=alert(1)>`

func date(month time.Month, day int) time.Time {
	return time.Date(2025, month, day, 2, 0, 0, 0, time.UTC)
}

func newRepository(t *testing.T) (*repository.Repository, string) {
	t.Helper()
	dir := t.TempDir()
	files, err := file.Open(t.Context(), store.Config{URL: dir})
	require.NoError(t, err)
	return repository.New(files), dir
}

// simulateYear has a run each night that prunes the backup of a week before. In March none runs for five nights, and in
// September three fail.
func simulateYear(t *testing.T, r *repository.Repository) {
	t.Helper()
	var kept []string
	for n := range 365 {
		at := date(time.January, 1+n)
		record := func(e repository.Entry) {
			e.Time = at.Add(10 * time.Minute)
			require.NoError(t, r.Record(t.Context(), e))
		}
		if at.After(date(time.March, 9)) && at.Before(date(time.March, 15)) {
			continue
		} else if at.After(date(time.September, 1)) && at.Before(date(time.September, 5)) {
			record(repository.Entry{Action: repository.Run, Result: repository.Failed, Reason: fault.Unreachable, Message: hostile})
			continue
		}
		facts := repository.BackupFacts{
			ID: repository.NewID(at), Time: at, Databases: []string{"orders", hostile}, Rows: int64(1e6 + n*9000), Bytes: int64(2<<30 + n*n<<14),
		}
		record(repository.Entry{
			Action: repository.Verification, Result: repository.Passed, Reason: fault.RowsMatch, Backup: facts,
			Method: repository.ByRestore, Verified: true, Seconds: float64(200 + n + n%7*9),
		})
		if kept = append(kept, facts.ID); len(kept) > 7 {
			record(repository.Entry{Action: repository.Pruning, Result: repository.Passed, Removed: kept[:1]})
			kept = kept[1:]
		}
		record(repository.Entry{Action: repository.Run, Result: repository.Passed, Backup: facts, ArchivedSince: date(time.June, 1)})
	}
}

func read(t *testing.T, r *repository.Repository, since, until time.Time) evidence.Report {
	t.Helper()
	report, err := evidence.Read(t.Context(), r, evidence.Options{Repository: "s3://backups/" + hostile, Since: since, Until: until, Location: time.UTC})
	require.NoError(t, err)
	return report
}

// textOfPage fails if the page has an element that could run or fetch anything.
func textOfPage(t *testing.T, r evidence.Report) string {
	t.Helper()
	var page, text strings.Builder
	require.NoError(t, evidence.WriteHTML(&page, r))
	document, err := html.Parse(strings.NewReader(page.String()))
	require.NoError(t, err)
	for node := range document.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data + " ")
		}
		assert.False(t, node.Type == html.ElementNode && (node.Data == "script" || node.Data == "img"))
		for _, a := range node.Attr {
			assert.False(t, a.Key == "src" || a.Key == "href" && a.Val != "data:," || strings.Contains(a.Val, "ZgotmplZ"), a.Val)
		}
	}
	return text.String()
}

func TestAYearWithPruningShowsExactlyItsTwoOutages(t *testing.T) {
	r, dir := newRepository(t)
	simulateYear(t, r)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "history", "2025-02", "20250202T000000Z-abcdef.json"), []byte("{"), 0o600))
	end := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	report := read(t, r, time.Time{}, end)

	march := evidence.Span{From: date(time.March, 9), To: date(time.March, 15), Seconds: 6 * 86400}
	september := evidence.Span{From: date(time.September, 1), To: date(time.September, 5), Seconds: 4 * 86400, Archived: true}
	assert.Equal(t, []evidence.Gap{{Span: march, Reasons: []fault.Reason{}}, {Span: september, Reasons: []fault.Reason{fault.Unreachable}}}, report.Gaps)
	without := seq.Filter(report.Days, func(d evidence.Day) bool { return d.State != evidence.Verified })
	assert.Equal(t, "03-10 none 03-11 none 03-12 none 03-13 none 03-14 none 09-02 failed 09-03 failed 09-04 failed",
		strings.Join(seq.Map(without, func(d evidence.Day) string { return d.Date[len("2025-"):] + " " + string(d.State) }), " "))
	s := report.Summary
	assert.Equal(t, []int{365, 357, 357, 3, 1}, []int{s.Days, s.VerifiedDays, s.RestoreTests, s.FailedRuns, len(report.Unreadable)})
	assert.Equal(t, march, s.WorstLoss)
	assert.Equal(t, date(time.January, 8).Add(10*time.Minute), report.Backups[0].Pruned)

	page := textOfPage(t, report)
	assert.Contains(t, page, "357 of 365")
	assert.Contains(t, page, hostile)
	var text strings.Builder
	require.NoError(t, evidence.WriteText(&text, report))
	assert.Regexp(t, `2025-03 +#{9}-{5}#{17} +26 of 31`, text.String())
	assert.Regexp(t, `2025-09-01 02:00 +2025-09-05 02:00 +4 d +Unreachable`, text.String())

	part := read(t, r, date(time.March, 12), date(time.September, 3))
	require.Len(t, part.Gaps, 2)
	assert.Equal(t, march, part.Gaps[0].Span, "a gap that reaches into the report is shown whole")
	assert.True(t, part.Gaps[1].Ongoing)
	textOfPage(t, read(t, r, date(time.August, 29), date(time.September, 7)))
	assert.True(t, read(t, r, time.Time{}, end.AddDate(0, 0, 3)).Gaps[2].Ongoing)
}

func TestAReportOfNothingSaysSo(t *testing.T) {
	r, _ := newRepository(t)
	assert.Contains(t, textOfPage(t, read(t, r, time.Time{}, time.Now())), "Nothing is recorded")
}

func TestBackupsFromBeforeTheEntriesShowNoGapsBetweenThem(t *testing.T) {
	kept := func(at time.Time) repository.Backup {
		return repository.Backup{
			Manifest: repository.Manifest{ID: repository.NewID(at), Time: at},
			Verdict:  &repository.Verdict{Method: repository.ByRestore, Result: repository.Passed},
		}
	}
	catalog := repository.Catalog{kept(date(time.February, 1)), kept(date(time.January, 1))}
	report := evidence.Build(repository.Evidence{}, catalog, evidence.Options{Until: date(time.February, 2), Location: time.UTC})
	assert.Empty(t, report.Gaps)
	assert.Equal(t, []evidence.State{evidence.Verified, evidence.Unrecorded}, []evidence.State{report.Days[0].State, report.Days[1].State})
	assert.Contains(t, textOfPage(t, report), "only the backups that are still kept")
}

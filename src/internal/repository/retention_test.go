package repository

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// TestMain seeds the property tests; -rapid.seed on the command line picks another.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const day = 24 * time.Hour

var epoch = time.Date(2026, 1, 1, 2, 0, 0, 0, time.UTC)

// at makes a backup from words: its server (A, B or C), and any of checksum, incomplete, failed, damaged, rejected,
// unverified, refused, was-verified, on-demand, pinned and held. It is verified unless they say otherwise.
func at(age time.Duration, id, words string) Backup {
	has := func(word string) bool { return slices.Contains(strings.Fields(words), word) }
	b := Backup{
		Manifest: Manifest{ID: id, Time: epoch.Add(age), Source: engine.Info{Identity: "A"}, OnDemand: has("on-demand")},
		Verdict:  &Verdict{Method: ByRestore, Result: Passed}, Pinned: has("pinned"),
	}
	for _, server := range []string{"B", "C"} {
		if has(server) {
			b.Source.Identity = server
		}
	}
	if has("was-verified") {
		b.Verdict.PassedBefore, b.Verdict.VerifiedBefore = true, true
	}
	if has("held") {
		b.Hold = &Hold{Shrunk: "later", Database: "orders", Before: 10, After: 1}
	}
	switch {
	case has("checksum"):
		b.Verdict.Method = ByChecksum
	case has("failed"):
		b.Verdict.Result, b.Verdict.Reason = Failed, fault.Mismatch
	case has("damaged"):
		b.Verdict.Result, b.Verdict.Reason = Failed, fault.Damaged
	case has("rejected"):
		b.Verdict.Result, b.Verdict.Reason = Failed, "RestoreFailed"
	case has("incomplete"):
		b.Verdict.Reason = fault.Incomplete
	case has("unverified"):
		b.Verdict = nil
	case has("refused"):
		b.Source, b.Verdict, b.Refused = engine.Info{}, nil, errors.New("malformed")
	}
	return b
}

// daily makes a catalog of one backup a day, named 0, 1, 2 and so on from the oldest.
func daily(days ...string) Catalog {
	var c Catalog
	for i, words := range days {
		c = c.with(at(time.Duration(i)*day, fmt.Sprint(i), words))
	}
	return c
}

// with adds a backup as a run would.
func (c Catalog) with(b Backup) Catalog {
	b.Manifest = c.WithOtherWriters(b.Manifest)
	c = append(slices.Clone(c), b)
	c.sort()
	return c
}

func (c Catalog) pruned(p Policy, after string) Catalog {
	var left Catalog
	for i, d := range Retain(c, p, after) {
		if d.Keep {
			left = append(left, c[i])
		}
	}
	return left
}

func (c Catalog) ids() string {
	var ids []string
	for _, b := range slices.Backward(c) {
		ids = append(ids, b.ID)
	}
	return strings.Join(ids, " ")
}

func TestWhatRetentionKeeps(t *testing.T) {
	for name, c := range map[string]struct {
		catalog Catalog
		count   int
		want    string
	}{
		"the newest":                          {daily("", "", "", ""), 2, "2 3"},
		"all without a count":                 {daily("failed", "", ""), 0, "0 1 2"},
		"on-demand ones apart":                {daily("", "", "on-demand", "on-demand", "on-demand"), 2, "0 1 3 4"},
		"good ones alone count":               {daily("", "", "failed", "unverified", ""), 2, "1 3 4"},
		"what may restore, as a good one":     {daily("damaged", "", "", "damaged", "rejected", "unverified", ""), 2, "2 3 4 5 6"},
		"and no longer":                       {daily("damaged", "rejected", "unverified", "", ""), 2, "3 4"},
		"a mismatch that once passed":         {daily("", "failed was-verified", "failed", ""), 2, "0 1 3"},
		"incomplete ones as good":             {daily("checksum", "incomplete", "incomplete"), 2, "1 2"},
		"the newest complete":                 {daily("", "", "incomplete", "incomplete"), 1, "1 3"},
		"the newest that passed a restore":    {daily("incomplete", "incomplete", "checksum"), 1, "1 2"},
		"the last verified, though damaged":   {daily("damaged was-verified", "checksum", "checksum"), 1, "0 2"},
		"all when the run was not good":       {daily("", "", "failed"), 1, "0 1 2"},
		"the newest verified":                 {daily("", "", "checksum", "checksum"), 1, "1 3"},
		"pinned, held and unreadable ones":    {daily("pinned failed", "held", "refused", "", ""), 1, "0 1 2 4"},
		"a server that may still be writing":  {daily("B", "B", "", "", ""), 1, "0 1 4"},
		"no more of one that has retired":     {daily("B", "B", "", "", "", ""), 1, "5"},
		"a retired server's history, as own":  {daily("B", "B", "", "", "", ""), 5, "1 2 3 4 5"},
		"a slow server, for twice its period": {daily("B", "refused", "refused", "refused", "B", "", "", "", "", "", "", ""), 1, "0 1 2 3 4 11"},
	} {
		assert.Equal(t, c.want, c.catalog.pruned(Policy{Count: c.count}, c.catalog[0].ID).ids(), name)
	}
}

func TestCalendarRulesFollowTheTimeZone(t *testing.T) {
	var c Catalog
	for i := range 800 {
		when := time.Duration(i) * day
		c = c.with(at(when, epoch.Add(when).Format("06-01-02"), ""))
	}
	p := Policy{Count: 1, Daily: 2, Weekly: 3, Monthly: 3, Yearly: 3}
	assert.Equal(t, "26-12-31 27-12-31 28-01-31 28-02-27 28-02-29 28-03-05 28-03-09 28-03-10", c.pruned(p, c[0].ID).ids())
	assert.Equal(t, []string{"scheduled 1 of 1", "daily for 2028-03-10", "weekly for 2028-W10", "monthly for 2028-03", "yearly for 2028"},
		Retain(c, p, c[0].ID)[0].Why[1:])

	west := Policy{Count: 1, Yearly: 2, Within: 2 * day, Location: time.FixedZone("west", -5*3600)}
	assert.Equal(t, "28-01-01 28-03-08 28-03-09 28-03-10", c.pruned(west, c[0].ID).ids())
}

func TestARunAfterTheClockWentBackKeepsItsOwnBackup(t *testing.T) {
	c := daily("", "").with(at(-day, "new", ""))
	assert.Equal(t, "new 1", c.pruned(Policy{Count: 1}, "new").ids())
}

func TestTwoServersSaySoUntilOneRetires(t *testing.T) {
	c := daily("", "B")
	assert.Empty(t, c.OtherWriters(), "B may be A's successor")
	for i := 2; i < 10; i++ {
		id := fmt.Sprint(i)
		c = c.with(at(time.Duration(i)*day, id, []string{"A", "B"}[i%2])).pruned(Policy{Count: 1}, id)
		require.Equal(t, fmt.Sprint(i-1, i), c.ids())
		require.Len(t, c.OtherWriters(), 2)
		_, err := c.Choose(time.Time{})
		require.Equal(t, fault.Ambiguous, fault.Of(err))
	}
	c = c.with(at(15*day, "15", "B")).pruned(Policy{Count: 1}, "15")
	assert.Equal(t, "8 15", c.ids())
	assert.Empty(t, c.OtherWriters())
}

func TestAServerThatHasTakenTurnsIsPrunedOnlyOnceAdopted(t *testing.T) {
	play := func(c Catalog, server string, days ...int) Catalog {
		for _, d := range days {
			id := fmt.Sprintf("%03d", d)
			c = c.with(at(time.Duration(d)*day, id, server)).pruned(Policy{Count: 1}, id)
		}
		return c
	}
	c := play(play(play(nil, "A", 0), "B", 1), "A", 2, 3, 50, 100)
	require.Equal(t, "001 100", c.ids(), "the backup that saw the turn is long gone")
	assert.Contains(t, Retain(c, Policy{Count: 1}, "100")[1].Why[0], "adopt B")
	assert.Equal(t, "001 100 200", play(c, "C", 200).ids(), "a third server cannot tell whose successor it is")

	_, err := Adoptions{}.With(c, "A")
	require.ErrorContains(t, err, "took the newest good backup")
	_, err = Adoptions{}.With(c, "b")
	require.ErrorContains(t, err, "servers are A, B")
	adoptions, err := Adoptions{}.With(c, "B")
	require.NoError(t, err)
	adopted := c.Adopting(adoptions).pruned(Policy{Count: 1}, "100")
	assert.Equal(t, "100", adopted.ids())
	assert.Equal(t, "200", play(adopted, "C", 200).ids(), "and then a successor takes over")

	returned := play(c, "B", 101).with(at(400*day, "400", "A")).Adopting(adoptions)
	assert.Equal(t, "101 400", returned.pruned(Policy{Count: 1}, "400").ids(), "one that writes again is no longer adopted")
}

func TestADamagedBackupKeepsItsPlaceInTheCalendar(t *testing.T) {
	c := Catalog{at(70*day, "march", ""), at(58*day, "february", "damaged"), at(30*day, "january", "")}
	assert.Equal(t, "january february march", c.pruned(Policy{Count: 1, Monthly: 2}, "march").ids())
}

func TestChoosingABackup(t *testing.T) {
	for name, c := range map[string]struct {
		catalog Catalog
		before  time.Duration
		want    string
		reason  fault.Reason
	}{
		"the newest good":              {catalog: daily("", "checksum", "failed", "unverified"), want: "1"},
		"by time":                      {catalog: daily("", "", ""), before: day + time.Hour, want: "1"},
		"at that very time":            {catalog: daily("", "", ""), before: day, want: "1"},
		"none":                         {reason: fault.NoBackup},
		"none so early":                {catalog: daily(""), before: -day, reason: fault.NoBackup},
		"none good is not none":        {catalog: daily("failed"), reason: fault.Ambiguous},
		"not past an unreadable one":   {catalog: daily("", "refused"), reason: fault.Damaged},
		"an older unreadable one":      {catalog: daily("refused", ""), want: "1"},
		"not past a hold":              {catalog: daily("held", "", ""), reason: fault.Ambiguous},
		"a time from before the cause": {catalog: daily("held", ""), before: time.Hour, want: "0"},
	} {
		var before time.Time
		if c.before != 0 {
			before = epoch.Add(c.before)
		}
		b, err := c.catalog.Choose(before)
		assert.Equal(t, c.reason, fault.Of(err), name)
		assert.Equal(t, c.want, b.ID, name)
	}
}

var (
	anyPolicy = rapid.Custom(func(t *rapid.T) Policy {
		few := rapid.IntRange(0, 3)
		return Policy{
			Count: few.Draw(t, "count"), Daily: few.Draw(t, "daily"), Weekly: few.Draw(t, "weekly"), Monthly: few.Draw(t, "monthly"),
			Yearly: few.Draw(t, "yearly"), Within: time.Duration(few.Draw(t, "within")) * day,
		}
	})
	anyWords = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"", "", "", "B", "B", "checksum", "checksum", "failed", "unverified", "refused", "on-demand", "pinned", "held",
		"incomplete", "damaged", "was-verified",
	}), 0, 3), func(words []string) string { return strings.Join(words, " ") })
	anyGap = rapid.SampledFrom([]time.Duration{-time.Hour, 0, time.Hour, day, day, 5 * day, 40 * day, 400 * day})
)

// TestRetentionKeepsItsInvariants plays histories of runs, each of which prunes, and checks every step.
func TestRetentionKeepsItsInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPolicy.Draw(t, "policy")
		var c Catalog
		var now time.Duration
		for i := range rapid.IntRange(1, 25).Draw(t, "runs") {
			now += anyGap.Draw(t, "gap")
			run := at(now, fmt.Sprintf("%02d", i), anyWords.Draw(t, "words"))
			before := c.with(run)
			c = before.pruned(p, run.ID)
			checkInvariants(t, p, run, before, c)

			more := Policy{p.Count + min(p.Count, 1), p.Daily + 1, p.Weekly + 1, p.Monthly + 1, p.Yearly + 1, p.Within + day, nil, nil}
			require.Subset(t, strings.Fields(before.pruned(more, run.ID).ids()), strings.Fields(c.ids()), "a wider policy keeps more")
			for _, d := range Retain(before, p, run.ID) {
				require.NotEmpty(t, d.Why)
			}
		}
	})
}

func checkInvariants(t *rapid.T, p Policy, run Backup, before, after Catalog) {
	if !run.Good() || p.Count == 0 {
		require.Equal(t, before, after, "only a good backup prunes, and only when told to")
	}
	newestGood, _ := before.Newest(Backup.Good)
	newestVerified, _ := before.Newest(Backup.Verified)
	rank := map[bool]int{}
	for _, b := range before {
		mustStay := b.Pinned || b.Hold != nil || b.Refused != nil || b.ID == run.ID || b.ID == newestGood.ID || b.ID == newestVerified.ID
		if b.Good() && (b.Source == run.Source || !b.Time.After(newestGood.Time)) {
			rank[b.OnDemand]++
			mustStay = mustStay || rank[b.OnDemand] <= p.Count
		}
		if b.mayRestore() && !b.Good() {
			mustStay = mustStay || rank[b.OnDemand] < p.Count
		}
		if last, _ := before.Newest(func(l Backup) bool { return l.Source == b.Source }); b.Source != run.Source {
			mustStay = mustStay || newestGood.Time.Sub(last.Time) <= minRetirement
		}
		if mustStay {
			require.Contains(t, strings.Fields(after.ids()), b.ID)
		}
	}
}

func TestOneServersRepositoryStaysBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPolicy.Filter(func(p Policy) bool { return p.Count > 0 }).Draw(t, "policy")
		p.Within = 0
		var c Catalog
		var now time.Duration
		for i := range 30 {
			now += max(anyGap.Draw(t, "gap"), time.Minute)
			run := at(now, fmt.Sprint(i), rapid.SampledFrom([]string{"", "checksum", "failed", "on-demand"}).Draw(t, "words"))
			if c = c.with(run).pruned(p, run.ID); run.Good() {
				require.LessOrEqual(t, len(c), 2*p.Count+p.Daily+p.Weekly+p.Monthly+p.Yearly+1)
				require.Equal(t, c, c.pruned(p, run.ID), "pruning again removes nothing")
			}
		}
	})
}

func TestNamedBackupsOutlastTheCount(t *testing.T) {
	c := Catalog{at(2*day, "new", "on-demand"), at(day, "middle", "on-demand"), at(0, "old", "on-demand")}
	assert.Equal(t, "old new", c.pruned(Policy{Count: 1, IDs: []string{"old"}}, "new").ids())
}

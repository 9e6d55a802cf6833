package repository

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Policy says which good backups stay.
type Policy struct {
	// Count is how many of the newest stay, scheduled and on-demand ones counted apart.
	// With zero, nothing is removed.
	Count int
	// Daily and the others keep the newest backup in each of that many periods that have one.
	Daily, Weekly, Monthly, Yearly int
	// Within keeps all that are at most this much older than the newest.
	Within time.Duration
	// IDs are kept whatever the other rules say.
	IDs []string
	// Location is where days begin; nil is UTC.
	Location *time.Location
}

// Decision is what becomes of one backup, and why.
type Decision struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Keep bool      `json:"keep"`
	Why  []string  `json:"why"`
	// Removed is set by Prune.
	Removed bool `json:"-"`
}

// Retain decides the fate of every backup, in the catalog's order. Pruning follows a good backup:
// after names it. It stays, and its server is the one that prunes. If it is not good, all stay.
// Retain reads no clock, so backups that stop coming cost none of the old ones.
func Retain(c Catalog, p Policy, after string) []Decision {
	reasons := map[string][]string{}
	keep := func(b Backup, why string) { reasons[b.ID] = append(reasons[b.ID], why) }

	good, doubtful := protect(c, p, after, keep)
	keepByPolicy(good, p, keep)
	// One that is not good but may restore stays wherever a good one would, and takes no good one's place.
	for _, b := range doubtful {
		among := append(slices.Clone(good), b)
		among.sort()
		keepByPolicy(among, p, func(kept Backup, why string) {
			if kept.ID == b.ID {
				keep(b, "if it were good, "+why)
			}
		})
	}

	decisions := make([]Decision, len(c))
	for i, b := range c {
		why := reasons[b.ID]
		switch {
		case len(why) > 0:
			decisions[i] = Decision{ID: b.ID, Time: b.Time, Keep: true, Why: why}
		case b.ID == after:
			decisions[i] = Decision{ID: b.ID, Time: b.Time, Keep: true, Why: []string{"just taken"}}
		case b.mayRestore():
			decisions[i] = Decision{ID: b.ID, Time: b.Time, Why: []string{"no rule keeps it"}}
		default:
			decisions[i] = Decision{ID: b.ID, Time: b.Time, Why: []string{"its rows differ from the source's, and a good backup is newer"}}
		}
	}
	return decisions
}

// protect keeps what no policy may remove, and returns the backups that the policy is about.
func protect(c Catalog, p Policy, after string, keep func(Backup, string)) (good, doubtful Catalog) {
	trigger, pruning := c.Newest(func(b Backup) bool { return b.ID == after && b.Good() })
	foreign := c.protectedFrom(trigger.Source.Identity)
	for _, b := range c {
		switch {
		case b.Refused != nil:
			keep(b, "cannot be read, so it is left alone")
		case p.Count < 1:
			keep(b, "no retention is set")
		case !pruning:
			keep(b, "no good backup to prune after")
		case foreign[b.Source.Identity] != "":
			keep(b, foreign[b.Source.Identity])
		case b.Good():
			good = append(good, b)
		case !b.Time.Before(trigger.Time):
			keep(b, "no good backup is newer")
		case b.mayRestore():
			doubtful = append(doubtful, b)
		}
		if b.Pinned {
			keep(b, "pinned")
		}
		if b.IsBase {
			keep(b, "a base of the recovery window")
		}
		if slices.Contains(p.IDs, b.ID) {
			keep(b, "taken before an upgrade or a migration")
		}
		if b.Hold != nil {
			keep(b, "held, as a later backup shrank")
		}
	}
	return good, doubtful
}

func keepByPolicy(own Catalog, p Policy, keep func(Backup, string)) {
	keepTested(own, keep)
	keepByCount(own, p.Count, keep)
	keepByAge(own, p, keep)
}

// keepTested keeps the newest backup that is verified, and any newer one that is the last to have been
// verified once, or to have been restored in part.
func keepTested(own Catalog, keep func(Backup, string)) {
	if i := slices.IndexFunc(own, Backup.Verified); i >= 0 {
		keep(own[i], "the newest verified")
		own = own[:i]
	}
	if b, ok := own.Newest(func(b Backup) bool { return b.Verdict != nil && b.Verdict.VerifiedBefore }); ok {
		keep(b, "the newest that was once verified")
	}
	if b, ok := own.Newest(Backup.restoreTested); ok {
		keep(b, "the newest that passed a restore")
	}
}

func keepByCount(own Catalog, count int, keep func(Backup, string)) {
	for _, class := range []string{"scheduled", "on-demand"} {
		members := slices.DeleteFunc(slices.Clone(own), func(b Backup) bool { return b.OnDemand != (class == "on-demand") })
		for i, b := range members[:min(len(members), count)] {
			keep(b, fmt.Sprintf("%s %d of %d", class, i+1, count))
		}
	}
}

func keepByAge(own Catalog, p Policy, keep func(Backup, string)) {
	location := cmp.Or(p.Location, time.UTC)
	layout := func(layout string) func(time.Time) string {
		return func(t time.Time) string { return t.Format(layout) }
	}
	week := func(t time.Time) string {
		year, week := t.ISOWeek()
		return fmt.Sprintf("%d-W%02d", year, week)
	}
	for _, rule := range []struct {
		name   string
		count  int
		period func(time.Time) string
	}{
		{"daily", p.Daily, layout(time.DateOnly)},
		{"weekly", p.Weekly, week},
		{"monthly", p.Monthly, layout("2006-01")},
		{"yearly", p.Yearly, layout("2006")},
	} {
		seen := map[string]bool{}
		for _, b := range own {
			if period := rule.period(b.Time.In(location)); !seen[period] && len(seen) < rule.count {
				seen[period] = true
				keep(b, rule.name+" for "+period)
			}
		}
	}
	for _, b := range own {
		if p.Within > 0 && own[0].Time.Sub(b.Time) <= p.Within {
			keep(b, "within "+p.Within.String())
		}
	}
}

package backup

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// Choice picks what to restore: by ID, else the moment At, else with Latest the later of the archive's end and the
// newest good backup, else the newest good backup, from no later than Before if that is set.
type Choice struct {
	// ID is a backup's, or a moment's as an earlier choice has named it.
	ID         string
	At         time.Time
	Latest     bool
	Before     time.Time
	Identities repository.Identities
}

// chosen is a backup, or a moment in the archive.
type chosen struct {
	id, engine string
	time       time.Time
	// plan is nil for a dump.
	plan *archive.Plan
	// databases are those that a backup of that time holds, or empty for all.
	databases []string
	// omissions name the log after a restore of the latest that cannot reach its end, and the tables that a replay lacks.
	omissions []engine.Omission
}

// choose lets a backup that is not good be used by name: it may be all there is, and a restore compares the rows anyway.
func (s Service) choose(ctx context.Context, choice Choice, keepGoing bool) (c chosen, err error) {
	var index archive.Index
	moment, named := archive.ParseID(choice.ID)
	if named || choice.Latest || !choice.At.IsZero() {
		if index, err = archive.Of(s.Repository).Index(ctx); err != nil {
			return c, err
		}
	}
	switch {
	case named:
		c, err = s.chooseMoment(index, moment, keepGoing)
	case choice.ID != "":
		c, err = s.chooseNamed(ctx, choice.ID)
	case !choice.At.IsZero():
		c, err = s.chooseMoment(index, archive.Moment{Time: choice.At}, keepGoing)
	default:
		c, err = s.chooseNewest(ctx, index, choice.Before, keepGoing)
	}
	if err == nil && choice.Latest {
		err = c.noteUnreachable(index, keepGoing)
	}
	return c, err
}

func (s Service) chooseMoment(index archive.Index, at archive.Moment, keepGoing bool) (chosen, error) {
	plan, err := index.PlanAt(at, keepGoing)
	if err != nil {
		return chosen{}, err
	}
	s.warnOfMismatch(plan)
	return chosen{id: plan.ID(), engine: plan.History.Engine, time: plan.Time, plan: &plan, databases: plan.History.Databases}, nil
}

func (s Service) warnOfMismatch(plan archive.Plan) {
	if plan.PastMismatch {
		s.Work.Warn(fault.ReplayMismatch, "a replay of this part of the archive has failed or differed, so the rows may not be the source's")
	}
}

func (s Service) chooseNamed(ctx context.Context, id string) (chosen, error) {
	b, err := s.Repository.Find(ctx, id)
	switch {
	case err != nil:
		return chosen{}, err
	case b.Format == 0:
		return chosen{}, b.Refusal()
	case !b.Good():
		s.Work.Warn(fault.UnverifiedBackup, "backup %s has not passed verification", b.ID)
	}
	return s.chooseBackup(ctx, b)
}

func (s Service) chooseBackup(ctx context.Context, b repository.Backup) (chosen, error) {
	c := chosen{id: b.ID, engine: b.Engine, time: b.Time}
	if !b.Physical() {
		return c, nil
	}
	index, err := archive.Of(s.Repository).Index(ctx)
	if err != nil {
		return c, err
	}
	plan, err := index.PlanFor(b.Manifest)
	s.warnOfMismatch(plan)
	c.plan = &plan
	for _, d := range b.Databases {
		c.databases = append(c.databases, d.Name)
	}
	return c, err
}

// chooseNewest takes an empty index for a choice among the backups alone.
func (s Service) chooseNewest(ctx context.Context, index archive.Index, before time.Time, keepGoing bool) (chosen, error) {
	catalog, err := s.Repository.Catalog(ctx)
	if err != nil {
		return chosen{}, err
	}
	latest := index.Latest(keepGoing)
	b, err := catalog.Choose(before)
	_, anyGood := catalog.Newest(repository.Backup.Good)
	switch other := index.OtherWriter(); {
	case err != nil && (latest.IsZero() || anyGood):
		return chosen{}, err
	case other != nil:
		return chosen{}, errTwoWriters(index[0], other)
	case latest.IsZero() || b.Time.After(latest):
		return s.chooseBackup(ctx, b)
	}
	return s.chooseMoment(index, archive.Moment{Time: latest}, keepGoing)
}

func errTwoWriters(histories ...*archive.History) error {
	var ends []string
	for _, h := range histories {
		if latest := (archive.Index{h}).Latest(false); !latest.IsZero() {
			ends = append(ends, archive.Plan{History: h, Time: latest}.Describe())
		}
	}
	return fault.Errorf(fault.Ambiguous, "more than one server is writing to this repository's archive; "+
		"name the backup that you want, or the end of one server's log: %s", engine.Some(ends))
}

// noteUnreachable keeps a restore of the latest from ending early in silence.
func (c *chosen) noteUnreachable(index archive.Index, keepGoing bool) error {
	end, reachable := index.Window().To, index.Latest(keepGoing)
	if end == nil || !end.After(reachable) || !end.After(c.time) {
		return nil
	}
	lost := archive.Span{From: c.time, To: *end}
	if !keepGoing {
		return fault.Errorf(fault.OutsideWindow, "the log from %s is in the archive, but no base can be replayed to it; "+
			"to do without it, name %s as the backup, or keep going", lost, c.id)
	}
	c.omissions = []engine.Omission{{
		Kind: engine.LogKind, Name: fmt.Sprint("from ", lost), Class: engine.RowsLost,
		Outcome: "not restored", Cause: "no base can be replayed to it",
	}}
	return nil
}

package mysql

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

var _ interface {
	engine.RecoveredServer
	engine.DumpLoader
} = (*server)(nil)

// comparedTable is a table of tonight's dump, and what a replay has of it.
type comparedTable struct {
	storedTable
	mu  sync.Mutex
	sum engine.RowSum
	// unreadable is the server's complaint.
	unreadable error
}

func (s *server) CompareRows(ctx context.Context, db engine.Database, work engine.Work) error {
	c, err := s.open(ctx, "")
	if err != nil {
		return err
	}
	sessions := s.openUpTo(ctx, []*session{c}, work.Jobs, "", work)
	defer closeAll(sessions)
	tables, differences, err := tablesToCompare(ctx, c, db, work)
	if err != nil {
		return explain(err)
	}
	if err := sumTables(ctx, sessions, db, tables, work); err != nil {
		return explain(err)
	}
	var unexplained []string
	for _, t := range tables {
		if how := t.replayDifference(); how != "" {
			unexplained = append(unexplained, fmt.Sprintf("table %s %s", t.Name, how))
		}
	}
	if len(unexplained) > 0 {
		differences = append(differences, engine.Some(unexplained)+", as after "+unloggedWrite)
	}
	if err := engine.Mismatch(differences); err != nil {
		return fmt.Errorf("in database %q, %w", db.Name, err)
	}
	return nil
}

// tablesToCompare also describes the tables that the replay has left out against the user's wish.
func tablesToCompare(ctx context.Context, c *session, db engine.Database, work engine.Work) (tables []*comparedTable, lost []string, err error) {
	leftOut, err := readLeftOut(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	leftOut.warnOfExcluded([]string{db.Name}, work)
	relations, err := listRelations(ctx, c, db.Name)
	if err != nil {
		return nil, nil, err
	}
	elsewhere := namesOf(seq.Filter(relations, func(r relation) bool { return !r.holdsRows() }))
	for _, table := range db.Tables {
		switch o := leftOut.find(tableObject, ddl.Name{Database: db.Name, Name: table.Name}); {
		case table.Omitted != "" || elsewhere[table.Name] || o != nil && o.Cause == engine.Excluded:
		case o != nil:
			lost = append(lost, fmt.Sprintf("table %s cannot be replayed, as %s", table.Name, o.Cause))
		default:
			t := &comparedTable{storedTable: storedTable{Table: table}}
			if err := json.Unmarshal(table.Detail, &t.tableDetail); err != nil {
				return nil, nil, err
			}
			tables = append(tables, t)
		}
	}
	dumped := seq.ToMap(db.Tables, func(t engine.Table) (string, bool) { return t.Name, true })
	for _, r := range relations {
		if !r.isView() && !dumped[r.name] && leftOut.find(tableObject, ddl.Name{Database: db.Name, Name: r.name}) == nil {
			lost = append(lost, fmt.Sprintf("table %s is gone from the source, as after %s", r.name, unloggedWrite))
		}
	}
	return tables, lost, nil
}

func sumTables(ctx context.Context, sessions []*session, db engine.Database, tables []*comparedTable, work engine.Work) error {
	type tableRange struct {
		*comparedTable
		condition string
	}
	var ranges []tableRange
	for _, t := range tables {
		if len(t.Ranges) == 0 {
			t.Ranges = []string{""}
		}
		ranges = append(ranges, seq.Map(t.Ranges, func(condition string) tableRange { return tableRange{t, condition} })...)
	}
	work.Meter.Stage("compare "+db.Name+" with its replay", db.Rows())
	return engine.Each(ctx, sessions, ranges, func(ctx context.Context, c *session, t tableRange) error {
		rows := rowWriter{columns: t.Columns, to: io.Discard, rounds: t.Rounded != nil}
		err := rows.copy(ctx, c, t.selectRows(qualify(db.Name, t.Name), t.condition, false))
		if work.Meter.Advance(rows.sum.Rows); rows.rounds {
			rows.sum = rows.rounded
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.sum.Add(rows.sum); isRefusal(err) {
			t.unreadable, err = err, nil
		}
		return err
	})
}

func (t *comparedTable) replayDifference() string {
	switch {
	case t.unreadable != nil:
		return "cannot be read as the source's was (" + serverMessage(t.unreadable) + ")"
	case t.Rounded != nil:
		return t.sum.Differs(*t.Rounded)
	}
	return t.difference(t.sum)
}

// RollBackPrepared has nothing left to do, as a promotion rolls them back.
func (s *server) RollBackPrepared(context.Context, []string) error { return nil }

func (s *server) readLeftOut(ctx context.Context) (leftOutObjects, error) {
	c, err := s.open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer c.close()
	return readLeftOut(ctx, c)
}

func (s *server) Unreplayed(ctx context.Context) (omissions []engine.Omission, err error) {
	all, err := s.readLeftOut(ctx)
	for _, o := range all {
		omission := engine.Omission{Database: o.Database, Kind: o.Kind, Name: o.Name, Class: engine.RowsLost, Outcome: leftOut, Cause: o.Cause}
		switch {
		case o.Kind == engine.DatabaseKind && !isOwnDatabase(o.Database):
			omission.Name = o.Database
		case o.Kind != tableObject || o.Name == stateTable:
			continue
		case !o.Placeholder:
			omission.Outcome = "has the rows from before that"
		}
		omissions = append(omissions, omission)
	}
	return omissions, err
}

func (l leftOutObjects) warnOfExcluded(databases []string, work engine.Work) {
	excluded := seq.Filter(l, func(o leftOutObject) bool {
		return o.Cause == engine.Excluded && slices.Contains(databases, o.Database)
	})
	if len(excluded) > 0 {
		work.Warn(fault.NotRestored, "tables whose data the backups exclude are left out of a replay, and come back empty: %s",
			engine.Some(seq.Map(excluded, func(o leftOutObject) string { return o.Database + "." + o.Name })))
	}
}

func (s *server) WarnOfRecovery(ctx context.Context, databases []string, _ bool, work engine.Work) error {
	c, err := s.open(ctx, "")
	if err != nil {
		return err
	}
	defer c.close()
	all, err := readLeftOut(ctx, c)
	if err != nil {
		return err
	}
	all.warnOfExcluded(databases, work)
	others := seq.Filter(all, func(o leftOutObject) bool { return o.Kind != tableObject && slices.Contains(databases, o.Database) })
	if len(others) > 0 {
		work.Warn(fault.NotRestored, "the replay does not have these as the source had them: %s", engine.Some(seq.Map(others,
			func(o leftOutObject) string { return fmt.Sprintf("%s %s.%s (%s)", o.Kind, o.Database, o.Name, o.Cause) })))
	}
	// A replica disables each event that it is sent, and does not remember whether that was enabled.
	events, err := c.column(ctx, "SELECT CONCAT(event_schema, '.', event_name) FROM information_schema.EVENTS "+
		"WHERE status LIKE '%SIDE_DISABLED' AND event_schema IN ("+list(append(slices.Clone(databases), ""), literal)+")")
	if len(events) > 0 {
		work.Warn(fault.RestoredDifferently, "events that were made or altered since the last backup come back disabled; "+
			"start those that should run with ALTER EVENT ... ENABLE: %s", engine.Some(events))
	}
	return err
}

package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// baseLoad restores a dump on a scratch server as the source had it, with its names, definers and events.
type baseLoad struct {
	server  *server
	admin   *session
	leftOut leftOutObjects
	// programs are made last, as a view may read another database.
	programs []baseProgram
}

type baseProgram struct {
	definition
	database string
	refusal  error
}

func (s *server) LoadBase(ctx context.Context, databases []engine.Database, from engine.Source, work engine.Work) error {
	admin, err := s.open(ctx, "")
	if err != nil {
		return err
	}
	defer admin.close()
	b := &baseLoad{server: s, admin: admin}
	for _, db := range databases {
		if err := b.loadTables(ctx, db, from, work); err != nil {
			return fmt.Errorf("database %q: %w", db.Name, classify(err))
		}
	}
	if err := b.createPrograms(ctx); err != nil {
		return classify(err)
	}
	return b.leftOut.write(ctx, admin)
}

func (b *baseLoad) loadTables(ctx context.Context, db engine.Database, from engine.Source, work engine.Work) (err error) {
	r := &restore{
		server: b.server, source: from, admin: b.admin, staging: db.Name, packetBytes: maxPacket,
		opts:       engine.RestoreOptions{Work: work, Target: db.Name, Scratch: true, Options: restorespec.Options{KeepGoing: true}},
		deviations: deviations{substituted: map[string]bool{}},
	}
	if r.db, err = readStoredDatabase(ctx, db, from, nil, nil); err != nil {
		return err
	}
	r.staged = seq.ToMap(db.Tables, func(t engine.Table) (string, tableName) { return t.Name, tableName{db.Name, t.Name} })
	defer r.flushWarnings()
	if err := r.load(ctx); err != nil {
		return err
	}
	for _, t := range seq.Filter(db.Tables, func(t engine.Table) bool { return t.Omitted != "" }) {
		b.leftOut.add(leftOutObject{Kind: tableObject, Database: db.Name, Name: t.Name, Cause: t.Omitted})
	}
	for _, o := range r.Omissions() {
		if err := b.noteOmission(ctx, o); err != nil {
			return err
		}
	}
	for _, d := range r.db.programs {
		b.programs = append(b.programs, baseProgram{definition: d, database: db.Name})
	}
	return writeStateRows(ctx, b.admin, db.Name, r.db.State)
}

// noteOmission goes on replaying a table that has all its rows in a weaker form.
func (b *baseLoad) noteOmission(ctx context.Context, o engine.Omission) error {
	object := leftOutObject{Kind: o.Kind, Database: o.Database, Name: o.Name, Cause: "on the scratch server it was " + o.Outcome + ": " + o.Cause}
	switch table := (ddl.Name{Database: o.Database, Name: o.Name}); {
	case o.Kind != tableObject:
	case strings.HasPrefix(o.Outcome, "made "):
		object.Kind = "definition of table"
	default:
		object.Cause, object.Placeholder = "the scratch server cannot load it: "+o.Cause, true
		dropErr := b.admin.run(ctx, "DROP TABLE IF EXISTS "+qualify(o.Database, o.Name))
		if err := cmp.Or(dropErr, b.leftOut.createPlaceholder(ctx, b.admin, table)); err != nil {
			return err
		}
	}
	b.leftOut.add(object)
	return nil
}

// createPrograms goes over those that were refused again, for as long as that helps.
func (b *baseLoad) createPrograms(ctx context.Context) error {
	for _, definer := range seq.Distinct(seq.Map(b.programs, baseProgram.definer)) {
		if err := createDefiner(ctx, b.admin, definer); err != nil {
			return err
		}
	}
	for _, zone := range seq.Distinct(seq.Map(b.programs, func(p baseProgram) string { return p.Dialect.TimeZone })) {
		if _, err := loadTimeZone(ctx, b.admin, zone); err != nil {
			return err
		}
	}
	for before := 0; before != len(b.programs); {
		var refused []baseProgram
		for _, p := range b.programs {
			if p.refusal = b.admin.run(ctx, "USE "+quote(p.database)); p.refusal == nil {
				p.refusal = b.admin.runIn(ctx, p.Dialect, string(p.SQL))
			}
			if isRefusal(p.refusal) {
				refused = append(refused, p)
			} else if p.refusal != nil {
				return fmt.Errorf("create %s: %w", p.definition, p.refusal)
			}
		}
		before, b.programs = len(b.programs), refused
	}
	for _, p := range b.programs {
		b.leftOut.add(leftOutObject{
			Kind: strings.ToLower(p.Kind), Database: p.database, Name: p.Name, Cause: "the scratch server refused it: " + serverMessage(p.refusal),
		})
	}
	return nil
}

package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

type (
	entry = dumparchive.Entry
	toc   = dumparchive.TOC
)

// loader fills a database with a backup, or with some of its tables.
type loader struct {
	*restore
	// archive has no entries if it is damaged.
	archive *archive
	index   dumparchive.Index
	// entries are the part of the archive to restore.
	entries toc

	// sessions are on the database to fill, and speak the backup's encoding. There is just one if it has
	// begun a transaction. The first does all that is not done in parallel.
	sessions pool
	// releaseLocks is called between statements, with a bound on the objects that they have locked.
	releaseLocks func(ctx context.Context, objects int) error

	// omitted has the position in omissions of each entry that was left out.
	omitted map[int]int
	// lacking are the entries that the scratch server could not make as they are, for a lack of its own.
	lacking map[int]bool
	// built are the indexes and keys that were made while other sessions were still at work on rows.
	built map[int]bool
	// liftedChecks make the CHECK constraints again that were dropped to let rows in.
	liftedChecks toc
	// analyzed are the tables that got their statistics while they were compared.
	analyzed []string
	partSums partSums
}

// allLocks asks releaseLocks to release them whatever their number.
const allLocks = -1

// withFreeLocks runs work again if it found the lock table full of the restore's own earlier locks. A statement
// about a partitioned table locks all its partitions.
func (l *loader) withFreeLocks(ctx context.Context, work func() error) error {
	if err := work(); !isLockTableFull(err) || !l.sessions[0].inTransaction() {
		return err
	}
	if err := l.releaseLocks(ctx, allLocks); err != nil {
		return err
	}
	return work()
}

func keepLocks(context.Context, int) error { return nil }

func newLoader(ctx context.Context, r *restore) (*loader, error) {
	l := &loader{
		restore: r, archive: &archive{}, releaseLocks: keepLocks,
		omitted: map[int]int{}, lacking: map[int]bool{}, built: map[int]bool{},
		partSums: partSums{sums: map[string]engine.RowSum{}},
	}
	if slices.Contains(r.opts.DamagedObjects, r.db.archive) {
		r.omissions = append(r.omissions, engine.Omission{
			Database: r.db.name, Kind: "definitions of", Name: r.db.name, Class: engine.Rejected,
			Outcome: "left out, with sequences and large objects; each table has only its columns and rows",
			Cause:   "object " + r.db.archive + " is damaged",
		})
		return l, nil
	}
	var err error
	if l.archive, err = openArchive(ctx, r.pgRestore, r.source, r.db.archive); err != nil {
		return nil, err
	}
	if r.opts.Mask != nil {
		l.archive.toc = l.withoutUnmaskable(l.archive.toc)
	}
	if err := l.archive.readStatements(ctx); err != nil {
		l.close()
		return nil, err
	}
	for i := range l.archive.toc {
		l.adapt(&l.archive.toc[i])
	}
	l.index, l.entries = l.archive.toc.Index(), l.archive.toc
	if r.db.partial {
		l.entries = l.entries.OfObjects(partsOf(r.db.tables...))
	}
	if r.inParts() {
		l.entries = l.withoutBulk(l.entries)
	}
	return l, nil
}

func (l *loader) close() {
	if l.archive.dir != nil {
		l.archive.close()
	}
}

// adapt takes from an entry what this restore does not want, or what this server or user cannot have.
func (l *loader) adapt(e *entry) {
	if l.opts.OwnAll {
		e.Statements = slices.DeleteFunc(e.Statements, func(sql string) bool { return dumparchive.NewOwner(sql) != "" })
	}
	if name := dumparchive.Unquote(e.Tablespace); slices.Contains(l.missingTablespaces, text(name)) {
		e.Tablespace = ""
		l.notes.Add(l.reason(fault.RestoredDifferently), "the default tablespace stands in for those that are missing or closed", name)
	}
	switch {
	case len(e.Statements) == 0:
		return
	case l.opts.OwnAll && e.Is("ACL", "DEFAULT ACL"):
	case l.opts.Scratch && e.Is("SECURITY LABEL"):
		l.notes.Add(fault.ScratchDiffers, "the scratch server has no provider for the security labels on", e.Name)
	case l.opts.Scratch && e.Is("MATERIALIZED VIEW DATA") && l.db.mayReadOtherServers():
		l.notes.Add(fault.ScratchDiffers, "the scratch server does not fill materialized views that may read another server", nameOf(*e))
	case !l.user.Superuser && e.IsPublicSchema() && !l.db.partial:
		// A user who gave the schema away could no longer create in it.
		l.notes.Add(fault.NotRestored, "only a superuser restores the owner and the comment of schema", "public")
	default:
		return
	}
	e.Statements = nil
}

// load goes in pg_restore's order, but for two things. Schemas get their grants first, as a user who is no
// superuser can give a table only to a role that may create in its schema. And rows are compared before
// grants, policies and triggers can hide or change them.
func (l *loader) load(ctx context.Context) error {
	for _, c := range l.sessions {
		if err := c.run(ctx, strings.Join(l.archive.setup, "\n")); err != nil {
			return err
		}
	}
	l.opts.Meter.Stage("make the schema of "+l.db.name, 0)
	if l.db.partial {
		if err := l.createPrerequisites(ctx); err != nil {
			return err
		}
	}
	schemas, rest := l.entries.Split(entry.IsSchema)
	grants, objects := rest.Split(dumparchive.OfKind("ACL"))
	_, objects = objects.SplitWithDependants(comesLast)
	definitions, data := slices.Concat(schemas, objects.In(dumparchive.PreData)), objects.In(dumparchive.Data)
	afterExtensions := 0
	for i, e := range definitions {
		if e.Is("EXTENSION") {
			afterExtensions = i + 1
		}
	}
	if err := l.createAll(ctx, definitions[:afterExtensions]); err != nil {
		return err
	}
	data, err := l.loadExtensionRowsEarly(ctx, data)
	if err != nil {
		return err
	}
	if err := l.createAll(ctx, definitions[afterExtensions:]); err != nil {
		return err
	}
	if err := l.createMissingTables(ctx); err != nil {
		return err
	}
	if err := l.loadArchiveData(ctx, data); err != nil {
		return err
	}
	if err := l.loadTables(ctx); err != nil {
		return err
	}
	l.opts.Meter.Stage("build the indexes of "+l.db.name, 0)
	if err := l.createPostData(ctx, objects.In(dumparchive.PostData), grants); err != nil {
		return err
	}
	if l.inParts() {
		l.listKeysMadeEmpty()
	}
	return l.analyze(ctx)
}

// comesLast is true of what would act on the restore's own statements.
func comesLast(e entry) bool { return e.Is("DEFAULT ACL", "EVENT TRIGGER") }

// finish follows load. After it, nothing may be created or altered, or the backup's event triggers would fire.
func (l *loader) finish(ctx context.Context) error {
	c := l.sessions[0]
	last, _ := l.entries.SplitWithDependants(comesLast)
	defaults, triggers := last.Split(dumparchive.OfKind("DEFAULT ACL"))
	if err := l.createAll(ctx, defaults); err != nil {
		return err
	}
	if err := l.keepSuperuserObjects(ctx, c); err != nil {
		return err
	}
	if err := l.createAll(ctx, triggers); err != nil {
		return err
	}
	if err := c.run(ctx, textSettings); err != nil {
		return err
	}
	return l.giveToNewOwner(ctx, c)
}

// createPrerequisites makes what the tables need and the target lacks. One that is refused is usually
// there already; if it is not, the table that needs it fails and names it.
func (l *loader) createPrerequisites(ctx context.Context) error {
	if err := l.checkParents(ctx); err != nil {
		return err
	}
	for _, group := range l.archive.toc.Prerequisites(l.entries) {
		if err := l.sessions[0].attempt(ctx, strings.Join(seq.Map(group, entry.SQL), "\n")); unlessRefusal(err) != nil {
			return err
		}
	}
	return nil
}

// checkParents refuses a table that inherits from one that is neither restored nor in the target.
// An empty parent in its place would pass for the real one.
func (l *loader) checkParents(ctx context.Context) error {
	selected := l.entries.IDs()
	for _, child := range l.entries.Where(dumparchive.OfKind("TABLE")) {
		for _, id := range child.Needs {
			parent := l.index[id]
			if !parent.Is("TABLE") || selected[id] || !strings.Contains(child.Statements[0], "\nINHERITS (") {
				continue
			}
			exists, err := value[bool](ctx, l.sessions[0], `SELECT to_regclass($1) IS NOT NULL`, relationIn(parent.Statements[0]))
			if err != nil {
				return err
			}
			if !exists {
				return fault.Errorf(fault.InvalidInput, "table %s inherits from %s, which the target lacks; restore both tables",
					nameOf(child), nameOf(parent))
			}
		}
	}
	return nil
}

// relationIn returns the table that a statement is about, as SQL.
func relationIn(sql string) string {
	schema, name := dumparchive.Relation(sql)
	return schema + "." + name
}

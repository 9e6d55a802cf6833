package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// maxName is the longest name of a database, in characters.
const maxName = 64

// dropTimeout is what each staged table adds to the time for cleaning up.
const dropTimeout = 50 * time.Millisecond

// stagedPrefix begins the names of the tables that are loaded in the target itself.
const stagedPrefix = ownPrefix + "new_"

// restorePrivileges are what a restore takes on each database that it writes to.
var restorePrivileges = []string{
	"SELECT", "INSERT", "DELETE", "CREATE", "DROP", "ALTER", "REFERENCES", "LOCK TABLES",
	"CREATE VIEW", "SHOW VIEW", "CREATE ROUTINE", "ALTER ROUTINE", "EXECUTE", "TRIGGER", "EVENT",
}

// restore implements engine.Restore. It loads the tables out of sight, and a swap puts them in place.
type restore struct {
	server *server
	db     storedDatabase
	source engine.Source
	opts   engine.RestoreOptions

	// admin holds the lock that keeps two restores from the same target, and does the swap.
	admin  *session
	grants grants
	// staging is the database that is loaded. For a user who may make none it is the target itself,
	// where the tables have names of ours.
	staging string
	staged  map[string]tableName
	// unlockable is set if the server will not lock the tables of the swap together.
	unlockable bool
	// packetBytes is the target's limit on a statement, and on a value.
	packetBytes int
	// loaders are the sessions that were opened to load.
	loaders []*session
	// journal is set once the swap is certain to be finished, by this restore or by the next.
	journal *journal
	// createsTarget says that the target was not there until this restore needed it.
	createsTarget bool

	deviations deviations
	notes      engine.Notes
	// sourceRows is how many rows the restored tables had, and lostRows how many of them did not load.
	sourceRows, lostRows int64
}

// tableName is a table's database and name.
type tableName struct {
	Database string `json:"database"`
	Table    string `json:"table"`
}

func (p tableName) String() string { return qualify(p.Database, p.Table) }

func (s *server) PlanRestore(ctx context.Context, _ engine.Database, opts engine.RestoreOptions) (engine.Plan, error) {
	plan := engine.Plan{ToolsMajor: s.info.Major}
	if !opts.Replace || opts.Disconnect || len(opts.Tables) > 0 {
		return plan, nil
	}
	c, err := s.open(ctx, "")
	if err != nil {
		return plan, err
	}
	defer c.close()
	blockers, exact, err := s.findBlockers(ctx, c, opts.Target, nil)
	if idle := slices.DeleteFunc(blockers, func(b blocker) bool { return !b.idle }); exact && len(idle) > 0 {
		plan.Blocked = fmt.Sprintf("database %q is in use by %s", opts.Target, engine.Some(idle))
	}
	return plan, explain(err)
}

func (s *server) PrepareRestore(ctx context.Context, db engine.Database, from engine.Source,
	opts engine.RestoreOptions) (engine.Restore, error) {
	switch name := opts.Target; {
	case name == "" || utf8.RuneCountInString(name) > maxName || strings.HasSuffix(name, " "):
		return nil, fault.Errorf(fault.InvalidInput,
			"database name %q must have 1 to %d characters, and not end in a space", name, maxName)
	case slices.Contains(systemDatabases, strings.ToLower(name)) || stagingName.MatchString(name):
		return nil, fault.Errorf(fault.InvalidInput, "database %q is not one to restore into; restore under another name", name)
	}
	opts.KeepGoing = opts.KeepGoing || opts.Scratch
	r := &restore{server: s, source: from, opts: opts, deviations: deviations{substituted: map[string]bool{}}}
	defer r.flushWarnings()
	var err error
	if r.db, err = readStoredDatabase(ctx, db, from, opts.Tables, opts.DamagedObjects); err != nil {
		return nil, err
	}
	if opts.Mask != nil {
		for _, table := range r.db.applyMask(opts.Mask) {
			r.notes.Add(fault.NotRestored, "a masked copy leaves out the tables that read another server", table)
		}
	}
	r.sourceRows = seq.Sum(r.db.tables, func(t *storedTable) int64 { return t.Rows })
	if r.db.Flavor != s.info.Flavor {
		return nil, fault.Errorf(fault.Unsupported,
			"the backup is of %s, and the target is %s; export it, and adapt the SQL", r.db.Flavor, s.info.Flavor)
	}
	if r.admin, err = s.open(ctx, ""); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		r.admin.close()
		return nil, explain(err)
	}
	s.uncommitted = append(s.uncommitted, r)
	return r, nil
}

func (r *restore) prepare(ctx context.Context) (err error) {
	if err := r.admin.lock(ctx, "restore "+r.opts.Target); err != nil {
		return err
	}
	if r.grants, err = readGrants(ctx, r.admin); err != nil {
		return err
	}
	if err := r.grants.require("to restore", r.opts.Target, restorePrivileges...); err != nil {
		return err
	}
	if err := r.checkServer(ctx); err != nil {
		return err
	}
	if err := r.replaceUnknownTimeZones(ctx); err != nil {
		return err
	}
	r.chooseStaging()
	if err := r.admin.lock(ctx, stagingLock(r.staging)); err != nil {
		return err
	}
	switch unfinished, err := r.findJournal(ctx); {
	case err != nil:
		return err
	case unfinished != nil && unfinished.ID == r.db.id:
		r.journal, r.lostRows = unfinished, unfinished.LostRows
		for _, o := range unfinished.Omissions {
			r.omit(o)
		}
		return nil
	case unfinished != nil:
		r.opts.Warn(fault.RestoredDifferently, "database %q: first finishing another restore, which was stopped in the "+
			"middle of its swap", r.opts.Target)
		if err := r.finishSwap(ctx, unfinished, false); err != nil {
			return classify(err)
		}
	}
	j, err := r.planSwap(ctx)
	if err == nil {
		r.createsTarget = r.inPlace() && j.OldCollation == ""
	}
	return err
}

// checkServer looks for settings under which the restore would fail half way.
func (r *restore) checkServer(ctx context.Context) error {
	row, err := r.admin.row(ctx, "SELECT @@read_only, @@max_allowed_packet, @@log_bin AND NOT @@log_bin_trust_function_creators")
	if err != nil {
		return err
	}
	if row[0] != "0" && row[0] != "OFF" {
		return fault.Errorf(fault.Unsupported, "%s is read-only; restore to its primary", r.server.login.host)
	}
	r.packetBytes = int(number(row[1]))
	for _, t := range r.db.tables {
		if t.Longest > r.packetBytes {
			return fault.Errorf(fault.Unsupported, "table %s has a value of %d bytes; raise max_allowed_packet from %s",
				t.Name, t.Longest, row[1])
		}
	}
	if row[2] != "1" || r.opts.KeepGoing {
		return nil
	}
	const remedy = "set log_bin_trust_function_creators = 1 on the server"
	for _, d := range ofKind(r.db.programs, triggerKind, "FUNCTION") {
		if !r.grants.global("SUPER") {
			return fault.Errorf(fault.PermissionDenied, "%w: permission denied to create %s while the binary log is on; %s, "+
				"or GRANT SUPER ON *.* TO %s", engine.ErrRejected, d, remedy, r.grants.account)
		}
		if d.Kind != triggerKind && !safeToLog.Match(d.SQL) {
			return fault.Errorf(fault.Unsupported, "%w: %s is none of DETERMINISTIC, NO SQL and READS SQL DATA, "+
				"and the binary log is on; %s", engine.ErrRejected, d, remedy)
		}
	}
	return nil
}

var safeToLog = regexp.MustCompile(`(?m)^    (DETERMINISTIC|NO SQL|READS SQL DATA)$`)

// stagingLock names the lock that tells a backup of a restore which is loading tables in a database.
func stagingLock(database string) string { return "staging " + database }

func (r *restore) inPlace() bool { return r.staging == r.opts.Target }

func (r *restore) chooseStaging() {
	r.staging, r.staged = engine.StagingName(r.opts.Target), map[string]tableName{}
	if len(r.grants.missing(r.staging, restorePrivileges...)) > 0 {
		r.staging = r.opts.Target
	}
	for i, t := range r.db.tables {
		r.staged[t.Name] = tableName{r.staging, t.Name}
		if r.inPlace() {
			r.staged[t.Name] = tableName{r.staging, stagedPrefix + strconv.Itoa(i+1)}
		}
	}
}

func (r *restore) Load(ctx context.Context) error {
	if r.journal != nil {
		return nil
	}
	defer r.flushWarnings()
	err := r.load(ctx)
	r.lostRows = r.sourceRows - seq.Sum(r.db.tables, func(t *storedTable) int64 { return t.loadedRows })
	return classify(err)
}

func (r *restore) Commit(ctx context.Context, mark *engine.Mark) (engine.Restored, error) {
	defer r.flushWarnings()
	var err error
	if r.journal == nil {
		err = r.swap(ctx, mark)
	} else {
		r.opts.Log.Info("finishing a restore that was stopped in the middle of its swap", "database", r.opts.Target)
		r.journal.addMark(mark)
		err = r.finishSwap(ctx, r.journal, false)
	}
	if err != nil {
		return engine.Restored{}, classify(err)
	}
	r.deregister()
	restored := engine.Restored{Database: r.opts.Target, Tables: len(r.db.tables), Rows: r.sourceRows - r.lostRows}
	if r.journal.Dated != "" {
		restored.Displaced = []string{r.journal.Dated}
	}
	return restored, nil
}

// Close works on a session of its own, as the others may have been interrupted.
func (r *restore) Close() {
	r.admin.close()
	r.deregister()
	// On a scratch server the next load drops the tables, if there is one. That takes long with many.
	if r.journal != nil || len(r.loaders) == 0 || r.opts.Scratch {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout+time.Duration(len(r.staged))*dropTimeout)
	defer cancel()
	if err := r.cleanUp(ctx); err != nil {
		r.opts.Warn(fault.CleanupFailed, "staged tables are left in database %q; the next restore to this target drops them: %v",
			r.staging, err)
	}
}

func (r *restore) cleanUp(ctx context.Context) error {
	c, err := r.server.open(ctx, "")
	if err != nil {
		return err
	}
	defer c.close()
	for _, loader := range r.loaders {
		_ = c.run(ctx, "KILL "+loader.id) // an index build outlives its connection
	}
	if err := c.lock(ctx, "restore "+r.opts.Target); err != nil {
		return err
	}
	if other, err := readJournal(ctx, c, r.opts.Target); err != nil || other != nil {
		return err
	}
	if err := r.dropStaged(ctx, c); err != nil {
		return err
	}
	return r.dropCreatedTarget(ctx, c)
}

// dropStaged removes what any restore to this target has loaded.
func (r *restore) dropStaged(ctx context.Context, c *session) error {
	tables, err := c.column(ctx, "SELECT table_name FROM information_schema.TABLES WHERE table_schema = "+literal(r.opts.Target)+
		" AND table_name LIKE "+literal(escapeLike(stagedPrefix)+"%"))
	if err == nil && len(tables) > 0 {
		err = c.run(ctx, "DROP TABLE "+list(tables, func(name string) string { return qualify(r.opts.Target, name) }))
	}
	if err == nil && !r.inPlace() {
		err = c.run(ctx, "DROP DATABASE IF EXISTS "+quote(r.staging))
	}
	if err != nil {
		return err
	}
	return dropEmptyStateTable(ctx, c, r.opts.Target)
}

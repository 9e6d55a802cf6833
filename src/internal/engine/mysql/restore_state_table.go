package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// The state table is kept in a restore's target, since MySQL has no comment on a database. It holds the
// marks, and the journal of a swap that is under way. One transaction exchanges the journal for its mark.
const (
	stateTable = ownPrefix + "restores"

	markEntry       = "mark"
	journalEntry    = "swap"
	digestEntry     = "seal"
	definitionEntry = "definition"
)

// markTries is how often the marks are read while that meets a deadlock.
const markTries = 5

func createStateTable(database string) string {
	return "CREATE TABLE IF NOT EXISTS " + qualify(database, stateTable) + ` (id bigint AUTO_INCREMENT PRIMARY KEY,
		kind varchar(16) NOT NULL, entry longblob NOT NULL) ENGINE = InnoDB COMMENT 'The restores that Holdfast has done here'`
}

func insertEntry(database, kind string, entry []byte) string {
	return fmt.Sprintf("INSERT INTO %s (kind, entry) VALUES (%s, _binary%s)", qualify(database, stateTable), literal(kind),
		appendString(nil, entry))
}

func insertJSONEntry[T any](ctx context.Context, c *session, database, kind string, entry T) error {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return c.run(ctx, insertEntry(database, kind, encoded))
}

func readEntries[T any](ctx context.Context, c *session, database, kind string) ([]T, error) {
	texts, err := c.column(ctx, "SELECT entry FROM "+qualify(database, stateTable)+" WHERE kind = "+literal(kind)+" ORDER BY id")
	if isCode(err, unknownTable, unknownDatabase) {
		return nil, nil
	}
	var entries []T
	for _, text := range texts {
		// What cannot be read is not ours, and must not keep anyone from a restore.
		if entry := new(T); json.Unmarshal([]byte(text), entry) == nil {
			entries = append(entries, *entry)
		}
	}
	return entries, err
}

type stateRow struct {
	ID    int64  `json:"id"`
	Kind  string `json:"kind"`
	Entry []byte `json:"entry"`
}

func readStateRows(ctx context.Context, c *session, database string) ([]stateRow, error) {
	rows, err := c.query(ctx, "SELECT id, kind, entry FROM "+qualify(database, stateTable))
	if isCode(err, unknownTable) {
		return nil, nil
	}
	return seq.Map(rows, func(row []string) stateRow { return stateRow{number(row[0]), row[1], []byte(row[2])} }), err
}

func writeStateRows(ctx context.Context, c *session, database string, rows []stateRow) error {
	if len(rows) == 0 {
		return nil
	}
	values := list(rows, func(r stateRow) string {
		return fmt.Sprintf("(%d, %s, _binary%s)", r.ID, literal(r.Kind), appendString(nil, r.Entry))
	})
	return c.run(ctx, createStateTable(database), "INSERT INTO "+qualify(database, stateTable)+" VALUES "+values)
}

// readJournal returns the swap that is unfinished, or nil.
func readJournal(ctx context.Context, c *session, database string) (*journal, error) {
	journals, err := readEntries[*journal](ctx, c, database, journalEntry)
	return cmp.Or(journals...), err
}

// digest guards against a forged journal. A journal holds SQL, and whoever may write to the target could put
// one there. So a user with rights beyond the target runs only a journal whose digest is in the staging database,
// out of the application's reach.
func (j *journal) digest() (string, error) {
	encoded, err := json.Marshal(j)
	return fmt.Sprintf("%x", sha256.Sum256(encoded)), err
}

// storeJournal works on a second session, while the admin session holds the tables.
func (r *restore) storeJournal(ctx context.Context, c *session, j *journal) error {
	if err := c.lock(ctx, "journal "+r.opts.Target); err != nil {
		return err
	}
	if !r.inPlace() {
		digest, err := j.digest()
		if err == nil {
			err = insertJSONEntry(ctx, c, r.staging, digestEntry, digest)
		}
		if err != nil {
			return err
		}
	}
	err := insertJSONEntry(ctx, c, r.opts.Target, journalEntry, j)
	if !isRefusal(err) {
		r.journal = j // after any other failure it may be stored, and then the staged tables must stay
	}
	return err
}

// findJournal returns the swap that an earlier restore has left to finish, or nil.
func (r *restore) findJournal(ctx context.Context) (*journal, error) {
	// A killed restore's INSERT may still be under way.
	if err := r.admin.lock(ctx, "journal "+r.opts.Target); err != nil {
		return nil, err
	}
	if err := r.admin.unlock(ctx, "journal "+r.opts.Target); err != nil {
		return nil, err
	}
	j, err := readJournal(ctx, r.admin, r.opts.Target)
	if err != nil || j == nil || j.Done || r.inPlace() && j.Staging == "" {
		return j, err
	}
	digest, err := j.digest()
	if err != nil {
		return nil, err
	}
	digests, err := readEntries[string](ctx, r.admin, engine.StagingName(r.opts.Target), digestEntry)
	if slices.Contains(digests, digest) || err != nil && !isRefusal(err) {
		return j, err
	}
	return nil, fault.Errorf(fault.TargetInUse, "database %q has a half-done swap whose journal this user cannot verify; "+
		"run that restore again as the user who began it, or %s", r.opts.Target, abandonSwapAdvice(r.opts.Target))
}

func abandonSwapAdvice(target string) string {
	return "to abandon the swap, " + dropJournal(target)
}

func dropJournal(database string) string {
	return "DELETE FROM " + qualify(database, stateTable) + " WHERE kind = " + literal(journalEntry)
}

// markJournalDone cuts the journal down to what holds no SQL, since its digest is dropped with the staging database.
func markJournalDone(ctx context.Context, c *session, database string, j *journal) error {
	rest, err := json.Marshal(journal{
		ID: j.ID, Marks: j.Marks, BackedUpMarks: j.BackedUpMarks, Dated: j.Dated,
		Omissions: j.Omissions, LostRows: j.LostRows, Done: true,
	})
	if err != nil {
		return err
	}
	return c.run(ctx, fmt.Sprintf("UPDATE %s SET entry = _binary%s WHERE kind = %s", qualify(database, stateTable),
		literal(string(rest)), literal(journalEntry)))
}

// closeJournal records that the swap is done.
func closeJournal(ctx context.Context, c *session, database string, j *journal) error {
	if err := c.run(ctx, "START TRANSACTION"); err != nil {
		return err
	}
	if err := addMarks(ctx, c, database, slices.Concat(j.BackedUpMarks, j.Marks)...); err != nil {
		return err
	}
	return c.run(ctx, dropJournal(database), "COMMIT")
}

// addMarks adds those that the database lacks.
func addMarks(ctx context.Context, c *session, database string, marks ...engine.Mark) error {
	present, err := readEntries[engine.Mark](ctx, c, database, markEntry)
	if err != nil {
		return err
	}
	for _, m := range marks {
		if m.Database = ""; !slices.Contains(present, m) {
			if err := insertJSONEntry(ctx, c, database, markEntry, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) AddMark(ctx context.Context, mark engine.Mark) error {
	c, err := s.open(ctx, "")
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.run(ctx, createStateTable(mark.Database)); err != nil {
		return explain(err)
	}
	return explain(addMarks(ctx, c, mark.Database, mark))
}

// Drop needs no disconnect, as an idle session keeps no database.
func (s *server) Drop(ctx context.Context, database string, _ bool) error {
	c, err := s.open(ctx, "")
	if err != nil {
		return err
	}
	defer c.close()
	return explain(c.run(ctx, "DROP DATABASE IF EXISTS "+quote(database)))
}

// dropCopyMarks is for a database whose tables are about to be others than a copy put there.
func dropCopyMarks(ctx context.Context, c *session, database string) error {
	return c.run(ctx, fmt.Sprintf("DELETE FROM %s WHERE kind = %s AND entry LIKE %s", qualify(database, stateTable),
		literal(markEntry), literal(`{"key":"`+engine.CopyKeyPrefix+"%")))
}

// backedUpMarks returns the marks that come back with the data. own is the restore's own, and may be nil.
func (r *restore) backedUpMarks(own *engine.Mark) []engine.Mark {
	switch {
	case r.db.partial, own == nil && r.opts.Target != r.db.name: // a copy that is made by hand gets no table of ours
		return nil
	case r.db.Marks == nil && own != nil && r.opts.NewOwner != "":
		return []engine.Mark{{Key: engine.MarksLost, BackupID: own.BackupID}}
	}
	// Its own would say that this restore is done before its last database is.
	return seq.Filter(r.db.Marks, func(m engine.Mark) bool {
		return m.Key != r.opts.Key && !strings.HasPrefix(m.Key, engine.CopyKeyPrefix)
	})
}

func dropEmptyStateTable(ctx context.Context, c *session, database string) error {
	entries, err := c.query(ctx, "SELECT 1 FROM "+qualify(database, stateTable)+" LIMIT 1")
	if isCode(err, unknownTable, unknownDatabase) {
		return nil
	} else if err != nil || len(entries) > 0 {
		return err
	}
	return c.run(ctx, "DROP TABLE "+qualify(database, stateTable))
}

// Marks gives the mark of an unfinished swap too, but on no database: its retry must take the same
// backup, and still has that database to do.
func (s *server) Marks(ctx context.Context) ([]engine.Mark, error) {
	c, err := s.open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer c.close()
	for try := 1; ; try++ {
		// Another restore's swap may be changing a database that is read, and the server then gives up the read.
		if marks, err := readMarks(ctx, c); !isCode(err, deadlock) || try == markTries {
			return marks, err
		}
	}
}

func readMarks(ctx context.Context, c *session) ([]engine.Mark, error) {
	databases, err := c.column(ctx, "SELECT table_schema FROM information_schema.TABLES WHERE table_name = "+literal(stateTable))
	if err != nil {
		return nil, explain(err)
	}
	var marks []engine.Mark
	for _, database := range databases {
		done, err := readEntries[engine.Mark](ctx, c, database, markEntry)
		if isRefusal(err) {
			continue
		} else if err != nil {
			return nil, explain(err)
		}
		unfinished, err := readJournal(ctx, c, database)
		if err != nil {
			return nil, explain(err)
		} else if unfinished != nil {
			done = append(done, unfinished.BackedUpMarks...)
			for _, m := range unfinished.Marks {
				marks = append(marks, engine.Mark{Key: m.Key, BackupID: m.BackupID})
			}
		}
		for _, m := range done {
			m.Database = database
			marks = append(marks, m)
		}
	}
	return marks, nil
}

package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// A mark is a line in a database's comment. The comment needs no superuser, adds nothing to the
// schema, can be read without connecting to the database, and commits together with the restore.
// Marks pass to the database that replaces this one, and come back with a backup of it,
// or an older restore would run again.
var markLine = regexp.MustCompile(`(?m)^Holdfast restore (\S+) from backup (\S+): (complete|in part)$`)

func formatMark(m engine.Mark) text {
	state := "in part"
	if m.Last {
		state = "complete"
	}
	return text(fmt.Sprintf("Holdfast restore %s from backup %s: %s", m.Key, m.BackupID, state))
}

func (s *server) Marks(ctx context.Context) ([]engine.Mark, error) {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return nil, err
	}
	defer c.close()
	type commented struct{ Database, Comment string }
	databases, err := records[commented](ctx, c, `SELECT datname::text, coalesce(shobj_description(oid, 'pg_database'), '') FROM pg_database`)
	if err != nil {
		return nil, explain(err)
	}
	var marks []engine.Mark
	for _, d := range databases {
		for _, m := range markLine.FindAllStringSubmatch(d.Comment, -1) {
			marks = append(marks, engine.Mark{Key: m[1], BackupID: m[2], Last: m[3] == "complete", Database: d.Database})
		}
	}
	return marks, nil
}

func (s *server) AddMark(ctx context.Context, mark engine.Mark) error {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return err
	}
	defer c.close()
	existing, err := readProperties(ctx, c, mark.Database)
	if err == nil {
		err = c.run(ctx, commentOn(mark.Database, existing.Comment, &mark))
	}
	return explain(err)
}

func (s *server) Drop(ctx context.Context, database string, disconnect bool) error {
	c, err := s.openBeside(ctx, database)
	if err != nil {
		return err
	}
	defer c.close()
	sql := "DROP DATABASE IF EXISTS " + quote(database)
	if disconnect {
		sql += " WITH (FORCE)"
	}
	return explain(c.run(ctx, sql))
}

// withoutMarksOf takes a restore's own marks from a comment, where they would say that it is done before it is, and those of copies.
func withoutMarksOf(key string, comment text) text {
	lines := slices.DeleteFunc(strings.Split(string(comment), "\n"), func(line string) bool {
		m := markLine.FindStringSubmatch(line)
		return m != nil && (m[1] == key || strings.HasPrefix(m[1], engine.CopyKeyPrefix))
	})
	return text(strings.Join(lines, "\n"))
}

// mergeComments returns kept with the marks of other added, or other if kept is empty.
func mergeComments(kept, other text) text {
	if kept == "" {
		return other
	}
	lines := strings.Split(string(kept), "\n")
	for _, mark := range markLine.FindAllString(string(other), -1) {
		if !slices.Contains(lines, mark) {
			lines = append(lines, mark)
		}
	}
	return text(strings.Join(lines, "\n"))
}

// commentOn returns the statement that gives a database a comment, with the mark if there is one.
func commentOn(database string, comment text, mark *engine.Mark) string {
	if mark != nil {
		comment = mergeComments(comment, formatMark(*mark))
	}
	return "COMMENT ON DATABASE " + quote(database) + " IS " + literal(comment) + ";"
}

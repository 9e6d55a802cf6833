package mysql

import (
	"context"
	"io"
	"slices"

	gomysql "github.com/go-sql-driver/mysql"
)

const (
	// transactionBytes of statements share a commit, and its waits for the disk. That stays far below
	// what group replication takes in one transaction.
	transactionBytes = 8 << 20
	// maxStatementBytes bounds a statement even where the server takes more, as both ends copy it.
	maxStatementBytes = 16 << 20
)

// insertChunk loads a chunk into the staged table. If committed is set, it is called after each statement.
func (t *loadingTable) insertChunk(ctx context.Context, c *session, chunk io.Reader, packetBytes int, committed func(rows []byte) error) error {
	if t.History {
		if err := c.run(ctx, "SET "+insertHistory); err != nil {
			return err
		}
	}
	head, batched, uncommitted := insertInto(t.at, t.Columns), t.schema.InnoDB && !t.small() && committed == nil, 0
	insertRows, done := t.maskingRows(func(rows []byte) error {
		if batched && uncommitted == 0 {
			if err := c.runIn(ctx, raw, "START TRANSACTION"); err != nil {
				return err
			}
		}
		for sql := range splitStatements(head, rows, min(packetBytes, maxStatementBytes)) {
			if err := t.insert(ctx, c, sql); t.skipRefused && isRefusal(err) {
				t.refuse(err)
			} else if err != nil {
				return err
			}
		}
		if committed != nil {
			return committed(rows)
		}
		if uncommitted += len(rows); !batched || uncommitted < transactionBytes {
			return nil
		}
		uncommitted = 0
		return c.runIn(ctx, raw, "COMMIT")
	})
	defer done()
	if err := readStatements(chunk, insertInto(quote(t.Name), t.Columns), insertRows); err != nil || !batched {
		return err
	}
	return c.runIn(ctx, raw, "COMMIT")
}

// insert fails on a warning, which is how the server says that it changed a value. The empty value
// of an ENUM can only be stored with one.
func (t *loadingTable) insert(ctx context.Context, c *session, sql string) error {
	if err := c.runIn(ctx, raw, sql); err != nil || t.Computed {
		return err
	}
	warnings, err := c.texts(ctx, "SHOW WARNINGS")
	for _, w := range warnings {
		code := uint16(number(w[1]))
		emptyEnum := code == dataTruncated && slices.ContainsFunc(t.Columns, func(c column) bool { return c.Form == asEnum })
		if w[0] != "Note" && code != deprecatedSyntax && code != unsafeToLog && !emptyEnum {
			return redact(sql, &gomysql.MySQLError{Number: code, Message: w[2]})
		}
	}
	return err
}

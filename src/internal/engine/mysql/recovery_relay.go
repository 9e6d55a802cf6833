package mysql

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
)

const (
	relayLog  = "relay"
	relayFile = relayLog + ".000001"
	// relayBytes bounds the log that is on disk at once, but for a transaction that is larger.
	relayBytes = 64 << 20
)

// relayBatch is transactions of one format, on their way into one relay log.
type relayBatch struct {
	*recovery
	// file is nil while the batch is empty.
	file   *os.File
	writer *bufio.Writer
	bytes  int64
	format binlog.Format
	// formats is the reader's count. The applier's clock must start again with each of the source's files.
	formats      int
	transactions []relayedTransaction
}

type relayedTransaction struct {
	binlog.Transaction
	// change is nil unless it changes the schema, and sql is then its statement.
	change *ddl.Change
	sql    string
}

// add takes the reader's transaction. After an error, the batch is as it was before.
func (b *relayBatch) add(ctx context.Context, log *binlog.Reader, t binlog.Transaction) error {
	if b.bytes > relayBytes || b.formats != log.Formats {
		if err := b.apply(ctx); err != nil {
			return err
		}
	}
	if b.file == nil {
		if err := b.open(ctx, log); err != nil {
			return err
		}
	}
	next := relayedTransaction{Transaction: t}
	err := log.Copy(b.writer, func(s binlog.Statement) {
		if s.SQL == "BEGIN" {
			return
		}
		if change, ok := ddl.ParseChange(s.SQL, s.Database); ok {
			if next.change, next.sql = &change, s.SQL; b.base.FoldsNames {
				change = change.Lower()
			}
		}
	})
	if err != nil {
		if failure := b.dropLast(); failure != nil {
			return failure
		}
		return err
	}
	b.replayed.Add(t.GTID)
	// The source's accounts are none of the scratch server's business, and could lock us out.
	if next.change != nil && next.change.Administrative {
		return b.dropLast()
	}
	b.bytes, b.transactions = b.bytes+t.Bytes, append(b.transactions, next)
	return b.addDefiner(ctx, definition{SQL: []byte(next.sql)}.definer())
}

func (b *relayBatch) open(ctx context.Context, log *binlog.Reader) (err error) {
	if err := b.admin.run(ctx, "RESET REPLICA ALL"); err != nil {
		return err
	}
	if b.file, err = os.Create(b.path(relayFile)); err != nil {
		return err
	}
	b.writer, b.format, b.formats = bufio.NewWriterSize(b.file, readBuffer), log.Format, log.Formats
	written, err := b.writer.Write(b.format.FileStart())
	b.bytes, b.transactions = int64(written), nil
	return err
}

// dropLast takes back what has been written since the last transaction that counts.
func (b *relayBatch) dropLast() error {
	if err := errors.Join(b.writer.Flush(), b.file.Truncate(b.bytes)); err != nil {
		return err
	}
	_, err := b.file.Seek(b.bytes, io.SeekStart)
	return err
}

func (b *relayBatch) close() {
	if b.file != nil {
		_ = b.file.Close() // it is read back through the page cache, or not at all
		b.file = nil
	}
}

// apply returns once the applier has been through the batch, which is then empty.
func (b *relayBatch) apply(ctx context.Context) error {
	if b.file == nil {
		return nil
	}
	defer b.close()
	_, _ = b.writer.Write(b.format.FileEnd()) // Flush reports a failure
	index := b.path(relayLog + ".index")
	if err := errors.Join(b.writer.Flush(), os.WriteFile(index, []byte("./"+relayFile+"\n"), 0o600), b.Own(index), b.Own(b.file.Name())); err != nil {
		return fmt.Errorf("write a relay log: %w", err)
	}
	// The source is never asked: only the applier is started.
	if err := b.admin.run(ctx, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'archive.invalid', RELAY_LOG_FILE = %s, RELAY_LOG_POS = %d",
		literal("./"+relayFile), len(binlog.Magic))); err != nil {
		return err
	}
	return b.applyAll(ctx, b.transactions)
}

func (r *recovery) addDefiner(ctx context.Context, definer account) error {
	if definer == (account{}) || r.definers[definer] {
		return nil
	}
	r.definers[definer] = true
	return createDefiner(ctx, r.admin, definer)
}

// createDefiner lets the definer's views be read, and its triggers run where the log has statements in place of rows.
func createDefiner(ctx context.Context, c *session, definer account) error {
	if err := c.run(ctx, "CREATE USER IF NOT EXISTS "+definer.String()+" ACCOUNT LOCK", "GRANT ALL ON *.* TO "+definer.String()); !isRefusal(err) {
		return err
	}
	return nil
}

package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// pollTimeout is how long a server may take to answer a streamer before it is taken for gone.
	pollTimeout = 10 * time.Second
	// commitPause is the least time between two polls for a transaction that has yet to commit.
	commitPause = 25 * time.Millisecond
	// measureInterval is how often the server's binary logs are listed.
	measureInterval = 10 * time.Second
	// streamerIdleTimeout is how long the lock of a streamer outlasts its machine. It allows for heartbeatInterval.
	streamerIdleTimeout = 25 * time.Second

	purgeRemedy = "keep the binary logs for longer, with binlog_expire_logs_seconds or on RDS with `binlog retention hours`"
)

// logStream implements engine.LogStream. A server sends a transaction before its replicas have acknowledged that, and
// commits it afterwards. So each is passed on only once it is in gtid_executed, and no failover then discards it.
type logStream struct {
	server *server
	sql    *session
	conn   *logConnection
	slot   string
	status engine.LogStatus

	ctx  context.Context
	opts engine.StreamOptions
	out  *chunker
	// committed is gtid_executed at the last poll.
	committed        binlog.Set
	polled, measured time.Time
	// unchecked is the archive's last transaction, until the server has sent it again.
	unchecked string

	// format is that of the server's file, and formatSent says that the archive has it.
	format     binlog.Format
	formatSent bool
	// transaction is the one being received, of which rest bytes are to come.
	transaction binlog.Transaction
	rest        int64
	// skipping says that the archive has that transaction, and passing that the present event is for the archive.
	skipping, passing bool
	received          bool
}

func (s *server) OpenLog(ctx context.Context, slot string) (engine.LogStream, error) {
	c, err := s.open(ctx, "")
	if err != nil {
		return nil, err
	}
	stream := &logStream{server: s, sql: c, slot: slot}
	if err := stream.open(ctx); err != nil {
		c.close()
		return nil, explain(err)
	}
	return stream, nil
}

func (s *logStream) open(ctx context.Context) (err error) {
	if s.status, err = s.server.checkLog(ctx, s.sql, s.slot); err != nil {
		return err
	}
	if row, err := s.sql.row(ctx, "SELECT GET_LOCK("+lockName(s.slot)+", 0)"); err != nil || row[0] != "1" {
		return cmp.Or(err, fault.Errorf(fault.Locked, "another streamer is archiving this server's log to the repository; stop it first"))
	}
	if err := s.sql.run(ctx, "SET "+waitTimeout(streamerIdleTimeout)); err != nil {
		return err
	}
	s.conn, err = s.server.login.connectAsReplica(ctx, s.sql)
	return err
}

func (s *logStream) Status() engine.LogStatus { return s.status }

func (s *logStream) Close() {
	s.conn.close()
	s.sql.close()
}

func (s *logStream) Run(ctx context.Context, opts engine.StreamOptions) error {
	defer context.AfterFunc(ctx, s.conn.close)()
	s.ctx, s.opts = ctx, opts
	err := s.start()
	for err == nil {
		if err = s.conn.receive(s); err == nil && time.Since(s.polled) >= opts.Poll {
			err = s.poll()
		}
	}
	if s.out != nil && s.unchecked == "" {
		_ = s.out.flush(ctx) // it fails only with ctx
	}
	switch refusal := refusalToSend(err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	// A file that is lost or corrupt, or a transaction without a GTID, stands in the way for good.
	case refusal != "" && !s.received && !strings.Contains(refusal, "same server_uuid"):
		return fmt.Errorf("%w, or cannot read it: %s", engine.ErrLogRemoved, refusal)
	case fault.Of(err) != fault.Failed || errors.Is(err, engine.ErrLogRemoved) || errors.Is(err, engine.ErrLogDiverged):
		return err
	}
	return fault.Errorf(fault.Unreachable, "the stream of the log has ended: %w", err)
}

// start also asks for the archive's last transaction if the server still has it. One that was put back from a disk's
// snapshot gives that GTID to another.
func (s *logStream) start() error {
	ctx, cancel := context.WithTimeout(s.ctx, pollTimeout)
	defer cancel()
	cursor := *cmp.Or(s.opts.After, &engine.Cursor{Transactions: s.status.Transactions})
	has, last := literal(cursor.Transactions), literal(cursor.Last)
	row, err := s.sql.row(ctx, fmt.Sprintf(`SELECT GTID_SUBTRACT(@@global.gtid_purged, %s), GTID_SUBSET(%s, @@global.gtid_purged),
		GTID_SUBTRACT(%[1]s, %[2]s), @@server_uuid`, has, last))
	if err != nil {
		return err
	} else if row[0] != "" {
		return fmt.Errorf("%w: it has purged the transactions %.200s; "+purgeRemedy, engine.ErrLogRemoved, row[0])
	}
	without := cursor.Transactions
	if row[1] != "1" {
		without, s.unchecked = row[2], cursor.Last
	}
	cursor.Server = row[3]
	if s.out, err = newChunker(s.opts, cursor); err != nil {
		return err
	}
	set, err := binlog.ParseSet(without)
	if err != nil {
		return err
	}
	s.committed = binlog.NewSet()
	return s.conn.request(s.slot, set, s.opts.Poll)
}

// poll learns what the server has committed, and passes on what is ready.
func (s *logStream) poll() error {
	ctx, cancel := context.WithTimeout(s.ctx, pollTimeout)
	defer cancel()
	row, err := s.sql.row(ctx, "SELECT UTC_TIMESTAMP(6), @@global.gtid_executed, @@read_only")
	if err != nil {
		return err
	}
	now, err := time.Parse(time.DateTime, row[0])
	if err != nil {
		return err
	}
	if s.committed, err = binlog.ParseSet(row[1]); err == nil && row[2] == "1" {
		err = s.server.refuseReplica(ctx, s.sql)
	}
	if err == nil && time.Since(s.measured) >= measureInterval && s.out.cursor.File != "" && s.received {
		s.measured = time.Now()
		s.out.heldBytes, err = bytesAfter(ctx, s.sql, s.out.cursor.File, s.out.cursor.Offset)
	}
	if s.polled = time.Now(); err != nil || s.unchecked != "" || s.format == nil {
		return err
	}
	// Each timeline begins with a format, also on a server that is idle.
	if s.out.cursor.Boundary <= s.opts.From && s.rest == 0 {
		if err := s.sendFormat(); err != nil {
			return err
		}
	}
	return s.out.noteCommitted(s.ctx, s.committed, now)
}

func (s *logStream) sendFormat() error {
	if s.formatSent {
		return nil
	}
	s.formatSent = true
	return s.out.addFormat(s.ctx, s.format)
}

func (s *logStream) begin(e binlog.Event) (err error) {
	s.passing = false
	switch {
	case e.IsHeartbeat():
		return nil
	case s.rest > 0:
	case e.IsFormat():
		s.format, err = binlog.ParseFormat(e)
		s.formatSent = false
		return err
	case e.IsRotate():
		s.out.cursor.File, s.out.cursor.Offset = s.format.FileName(e), 0
		return nil
	case !e.BeginsTransaction() || s.format == nil:
		return nil
	default:
		if err := s.beginTransaction(e); err != nil {
			return err
		}
	}
	s.passing, s.out.cursor.Offset = true, e.End()
	return s.more(e)
}

func (s *logStream) beginTransaction(e binlog.Event) (err error) {
	if s.transaction, err = s.format.Transaction(e); err != nil {
		return fault.With(fault.Unsupported, err)
	}
	t := s.transaction
	for !s.committed.Has(t.GTID) {
		if !engine.Pause(s.ctx, commitPause-time.Since(s.polled)) {
			return context.Cause(s.ctx)
		}
		if err := s.poll(); err != nil {
			return err
		}
	}
	if s.unchecked == t.String() && !t.Committed.Equal(s.out.cursor.Committed) {
		return fmt.Errorf("%w: its transaction %s is another than the one that was archived", engine.ErrLogDiverged, t.GTID)
	}
	s.unchecked, s.rest, s.skipping = "", t.Bytes, s.out.has(t.GTID)
	if s.skipping {
		return nil
	}
	s.received = true
	return s.sendFormat()
}

func (s *logStream) more(data []byte) error {
	if !s.passing {
		return nil
	}
	if s.rest -= int64(len(data)); s.rest < 0 {
		return fault.Errorf(fault.Unsupported, "%w: transaction %s is longer than it says", binlog.ErrMalformed, s.transaction.GTID)
	}
	if s.skipping {
		return nil
	}
	err := s.out.add(s.ctx, data)
	if err == nil && s.rest == 0 {
		s.out.endTransaction(s.transaction)
	}
	return err
}

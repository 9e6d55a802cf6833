package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// pollTimeout is how long a server may take to answer a streamer before it is taken for gone.
	pollTimeout = 10 * time.Second
	// mostUnconfirmed is how much log may wait for the standbys before no more is read. They are then asked after every quorumPause.
	mostUnconfirmed = 4 << 20
	quorumPause     = 20 * time.Millisecond
)

// logStream implements engine.LogStream and engine.PhysicalStream.
type logStream struct {
	*replication
	slot      string
	timelines []wal.Timeline
	files     map[string][]byte

	opts     engine.StreamOptions
	buffer   *logBuffer
	lastPoll time.Time
}

func (s *server) OpenLog(ctx context.Context, slot string) (engine.LogStream, error) {
	r, err := s.openReplication(ctx, slot)
	if err != nil {
		return nil, err
	}
	stream := &logStream{replication: r, slot: slot, files: map[string][]byte{}}
	if err = stream.readTimelines(ctx); err == nil {
		err = stream.ensureSlot(ctx)
	}
	if err != nil {
		r.Close()
		return nil, explain(err)
	}
	return stream, nil
}

func (s *logStream) readTimelines(ctx context.Context) (err error) {
	var own []byte
	if s.status.Timeline > 1 {
		history, err := pglogrepl.TimelineHistory(ctx, s.conn, int32(s.status.Timeline))
		if err != nil {
			return fmt.Errorf("read the history of timeline %d: %w", s.status.Timeline, err)
		}
		own = history.Content
	}
	if s.timelines, err = wal.ParseHistory(s.status.Timeline, string(own)); err != nil {
		return err
	}
	// The file of an ancestor lists the first part of the same history, and the server may no longer have it.
	var lines []byte
	for i, t := range s.timelines[1:] {
		lines = fmt.Appendf(lines, "%d\t%s\tpromoted\n", s.timelines[i].ID, engine.Position(t.Start))
		s.files[wal.HistoryFile(t.ID)] = slices.Clone(lines)
	}
	return nil
}

func (s *logStream) ensureSlot(ctx context.Context) error {
	switch l := s.settings; {
	case l.SlotActive:
		return errSlotInUse
	case l.HasSlot && !l.SlotLost:
		return nil
	}
	if err := dropSlot(ctx, s.sql, s.slot); err != nil {
		return err
	}
	_, err := s.sql.Exec(ctx, `SELECT pg_create_physical_replication_slot($1, true)`, s.slot)
	return err
}

func (s *logStream) Status() engine.LogStatus { return s.status }
func (s *logStream) Files() map[string][]byte { return s.files }

func (s *logStream) TimelineAt(p engine.Position) uint32 {
	id, _ := s.spanAt(p)
	return id
}

// spanAt returns the timeline of a position, and where the next one begins.
func (s *logStream) spanAt(p engine.Position) (timeline uint32, end engine.Position) {
	end = math.MaxUint64
	for _, t := range slices.Backward(s.timelines) {
		if timeline = t.ID; t.Start <= uint64(p) {
			break
		}
		end = engine.Position(t.Start)
	}
	return timeline, end
}

func (s *logStream) Run(ctx context.Context, opts engine.StreamOptions) error {
	s.opts, s.buffer = opts, newLogBuffer(opts.From, s.status.BlockBytes)
	for {
		err := s.streamTimeline(ctx)
		switch state := sqlState(err); {
		case err == nil:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case state == undefinedFile:
			return fmt.Errorf("%w: %s", engine.ErrLogRemoved, causeOf(err))
		case state == objectInUse:
			return errSlotInUse
		case fault.Of(err) == fault.Failed:
			return fault.Errorf(fault.Unreachable, "the stream of the log has ended: %s", causeOf(err))
		default:
			return err
		}
	}
}

// streamTimeline returns nil at the end of a timeline that a promotion has ended.
func (s *logStream) streamTimeline(ctx context.Context) error {
	timeline, end := s.spanAt(s.buffer.received)
	err := pglogrepl.StartReplication(ctx, s.conn, s.slot, pglogrepl.LSN(s.buffer.received),
		pglogrepl.StartReplicationOptions{Mode: pglogrepl.PhysicalReplication, Timeline: int32(timeline)})
	for err == nil {
		if err = s.awaitTurn(ctx); err != nil {
			break
		}
		var ended bool
		if ended, err = s.receive(ctx, timeline, end); ended {
			_, err = pglogrepl.SendStandbyCopyDone(ctx, s.conn)
			if err == nil && s.buffer.received != end {
				err = errServerStopped
			}
			break
		}
	}
	return err
}

var errServerStopped = errors.New("the server is shutting down")

// awaitTurn passes on what is ready, and returns when there is room to receive more. It polls the server all the while:
// a shutdown waits for this connection, so that must end as soon as the server has ended the session for SQL.
func (s *logStream) awaitTurn(ctx context.Context) error {
	for {
		interval := s.opts.Poll
		full := s.buffer.unconfirmedBytes() >= mostUnconfirmed
		if full {
			interval = quorumPause
		}
		if time.Since(s.lastPoll) >= interval {
			if err := s.poll(ctx); err != nil {
				return err
			}
			continue
		}
		next, ready := s.buffer.peek()
		if !ready && !full {
			return nil
		}
		var chunks chan<- engine.LogChunk
		if ready {
			chunks, next.HeldBytes = s.opts.Chunks, s.status.HeldBytes
		}
		select {
		case chunks <- next:
			s.buffer.pop()
		case <-time.After(interval - time.Since(s.lastPoll)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// receive takes one message, or none if the next poll is due first.
func (s *logStream) receive(ctx context.Context, timeline uint32, end engine.Position) (ended bool, err error) {
	ctx, cancel := context.WithDeadline(ctx, s.lastPoll.Add(s.opts.Poll))
	defer cancel()
	message, err := s.conn.ReceiveMessage(ctx)
	if pgconn.Timeout(err) && !s.conn.IsClosed() {
		return false, nil
	}
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		return false, pgconn.ErrorResponseToPgError(m)
	case *pgproto3.CopyDone:
		return true, nil
	case *pgproto3.CommandComplete:
		return false, errServerStopped
	case *pgproto3.CopyData:
		if len(m.Data) == 0 || m.Data[0] != pglogrepl.XLogDataByteID {
			return false, nil // a keepalive, which the next poll answers
		}
		sent, err := pglogrepl.ParseXLogData(m.Data[1:])
		if at := s.buffer.received; err != nil || engine.Position(sent.WALStart) != at {
			return false, cmp.Or(err, fmt.Errorf("the server sent %s in place of %s", sent.WALStart, at))
		}
		return false, s.buffer.add(timeline, sent.WALData[:min(engine.Position(len(sent.WALData)), end-s.buffer.received)])
	}
	return false, err
}

// logState is a primary's log at one moment. The time is read first.
type logState struct {
	Now               time.Time
	Inserted, Flushed int64
	// WriterDelay is wal_writer_delay, in milliseconds.
	WriterDelay  int64
	StandbyNames string
	// Waits says that commits wait for StandbyNames, and that this user can see those standbys.
	Waits bool
	// Standbys are the positions that the synchronous ones have flushed, the furthest first.
	Standbys  []int64
	SlotStart int64
}

func (s *logStream) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	states, err := records[logState](ctx, s.sql, `
		SELECT statement_timestamp(), (pg_current_wal_insert_lsn() - '0/0')::bigint, (pg_current_wal_flush_lsn() - '0/0')::bigint,
			(extract(epoch FROM current_setting('wal_writer_delay')::interval) * 1000)::bigint,
			current_setting('synchronous_standby_names'),
			current_setting('synchronous_commit') IN ('on', 'remote_apply') AND pg_has_role('pg_read_all_stats', 'USAGE'),
			array(SELECT (flush_lsn - '0/0')::bigint FROM pg_stat_replication
				WHERE sync_state IN ('sync', 'quorum') AND flush_lsn IS NOT NULL ORDER BY 1 DESC),
			coalesce(restart_lsn - '0/0', 0)::bigint
		FROM pg_replication_slots WHERE slot_name = $1 AND active_pid = $2`, s.slot, int32(s.conn.PID()))
	if err != nil {
		return err
	}
	if len(states) == 0 {
		return s.whySenderEnded(ctx)
	}
	state := states[0]
	if err := refuseStandbyNames(state.StandbyNames); err != nil {
		return err
	}
	s.lastPoll, s.status.HeldBytes = time.Now(), state.Flushed-cmp.Or(state.SlotStart, state.Flushed)
	if err := state.apply(s.buffer); err != nil {
		return err
	}
	// The server keeps the block of the last stored byte, which the next stream compares with the archive.
	stored := max(s.opts.Stored(), s.opts.From+1) - 1
	return pglogrepl.SendStandbyStatusUpdate(ctx, s.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(stored)})
}

// whySenderEnded reads the last words of a sender that has let go of the slot.
func (s *logStream) whySenderEnded(ctx context.Context) error {
	for {
		message, err := s.conn.ReceiveMessage(ctx)
		if refusal, ok := message.(*pgproto3.ErrorResponse); ok {
			return pgconn.ErrorResponseToPgError(refusal)
		} else if err != nil {
			return err
		}
	}
}

// apply tells the buffer how much of the log is safe from a failover, and up to which time that has every commit.
func (l logState) apply(b *logBuffer) error {
	safe, complete := engine.Position(math.MaxUint64), engine.Position(l.Flushed)
	if count := synchronousCount(l.StandbyNames); l.Waits && count > len(l.Standbys) {
		return b.confirm(0, 0, time.Time{})
	} else if l.Waits && count > 0 {
		safe = engine.Position(l.Standbys[count-1])
		complete = min(complete, safe)
	}
	if engine.Position(l.Inserted) > complete {
		// An asynchronous commit is acknowledged before it is flushed, by up to three times the delay.
		l.Now = l.Now.Add(-3 * time.Duration(l.WriterDelay) * time.Millisecond)
	}
	return b.confirm(safe, complete, l.Now.UTC())
}

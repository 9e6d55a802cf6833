package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// A base is cut into parts of minPartBytes, or larger ones if it would have more than mostParts.
	minPartBytes = 8 << 20
	mostParts    = 100_000
	// endRecordBytes is the most that the record which ends a base takes, with a page's header in its middle.
	endRecordBytes = 80

	dataCorrupted = "XX001"
)

// baseDetail is what a recovery needs to know of a base. It is part of the stored format.
type baseDetail struct {
	// Superuser is a role that can log in.
	Superuser    text      `json:"superuser"`
	SegmentBytes int64     `json:"segmentBytes"`
	Tars         []baseTar `json:"tars"`
}

// baseTar is the files of the data directory, or of one tablespace.
type baseTar struct {
	// Tablespace is its OID, or zero for the data directory.
	Tablespace uint32 `json:"tablespace,omitempty"`
	// Parts name the objects that make up the tar file, in order.
	Parts []string `json:"parts"`
}

// baseCopy receives the answer to BASE_BACKUP.
type baseCopy struct {
	// tagged says that the first byte of each message tells its kind, as from PostgreSQL 15 on.
	tagged bool
	work   engine.Work
	parts  *partWriter
	base   engine.Base
	// tablespaces are the OIDs of the tars that are still to come.
	tablespaces []uint32
	results     int
}

func (s *server) CopyBase(ctx context.Context, to engine.Sink, work engine.Work) (engine.Base, error) {
	slot := temporarySlot()
	r, err := s.openReplication(ctx, slot)
	if err != nil {
		return engine.Base{}, err
	}
	defer r.Close()
	// The server sends the log that the base needs at the end, and must keep it until then.
	if err := r.conn.Exec(ctx, "CREATE_REPLICATION_SLOT "+slot+" TEMPORARY PHYSICAL RESERVE_WAL").Close(); err != nil {
		return engine.Base{}, explain(err)
	}
	parts, storing := newPartWriter(ctx, to, work.Compressors)
	c := &baseCopy{tagged: s.major >= 15, work: work, parts: parts}
	err = c.receive(storing, r.conn)
	tars, storeErr := parts.close()
	if sqlState(err) == dataCorrupted {
		return c.base, fault.Errorf(fault.Damaged, "pages of the server's own files fail their checksums, and its log names them: %s",
			causeOf(err))
	} else if err = cmp.Or(storeErr, err); err != nil {
		return c.base, explain(err)
	}

	detail := baseDetail{SegmentBytes: r.settings.SegmentBytes, Tars: tars}
	// The transaction ID puts a later commit in the log, by which even an idle server's archive passes that time.
	err = r.sql.QueryRow(ctx, `SELECT clock_timestamp(), rolname::text, pg_current_xact_id() FROM pg_roles
		ORDER BY rolsuper AND rolcanlogin DESC, oid LIMIT 1`).Scan(&c.base.Time, &detail.Superuser, nil)
	if err != nil {
		return c.base, explain(err)
	}
	c.base.BlockBytes, c.base.Time = r.status.BlockBytes, c.base.Time.UTC()
	c.base.Start = (c.base.End - endRecordBytes).Floor(c.base.BlockBytes)
	c.base.Detail, err = json.Marshal(detail)
	return c.base, err
}

// temporarySlot returns a name that the agent of a Database leaves alone.
func temporarySlot() string { return "temporary_holdfast_" + strings.ToLower(rand.Text()[:10]) }

func (c *baseCopy) receive(ctx context.Context, conn *pgconn.PgConn) error {
	command := "BASE_BACKUP LABEL 'holdfast' PROGRESS FAST WAL NOWAIT"
	if c.tagged {
		command = "BASE_BACKUP (LABEL 'holdfast', PROGRESS, CHECKPOINT 'fast', WAL, WAIT false)"
	}
	conn.Frontend().SendQuery(&pgproto3.Query{String: command})
	for err := conn.Frontend().Flush(); ; {
		var message pgproto3.BackendMessage
		if err == nil {
			message, err = conn.ReceiveMessage(ctx)
		}
		switch m := message.(type) {
		case nil:
			return err
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(m)
		case *pgproto3.RowDescription:
			c.results++
		case *pgproto3.DataRow:
			err = c.readRow(m.Values)
		case *pgproto3.CopyOutResponse:
			err = c.beginCopy()
		case *pgproto3.CopyData:
			err = c.readData(m.Data)
		case *pgproto3.ReadyForQuery:
			return nil
		}
	}
}

// readRow reads the three results: where the base starts, its tablespaces, and where it ends.
func (c *baseCopy) readRow(values [][]byte) error {
	const tablespaces = 2
	if len(values) < 2 {
		return errors.New("the server's answer to BASE_BACKUP is malformed")
	}
	if c.results == tablespaces {
		oid, _ := strconv.ParseUint(string(values[0]), 10, 32) // the data directory has none
		kibibytes, _ := strconv.ParseInt(string(values[len(values)-1]), 10, 64)
		c.tablespaces, c.base.Bytes = append(c.tablespaces, uint32(oid)), c.base.Bytes+kibibytes<<10
		return nil
	}
	position, err := pglogrepl.ParseLSN(string(values[0]))
	timeline, malformed := strconv.ParseUint(string(values[1]), 10, 32)
	c.base.End, c.base.Timeline = engine.Position(position), uint32(timeline)
	return errors.Join(err, malformed)
}

func (c *baseCopy) beginCopy() error {
	if c.parts.partBytes == 0 {
		c.parts.partBytes = int(max(minPartBytes, c.base.Bytes/mostParts))
		c.work.Meter.Stage("copy the server's files", c.base.Bytes)
	}
	if c.tagged {
		return nil
	}
	return c.beginTar()
}

func (c *baseCopy) beginTar() error {
	if len(c.tablespaces) == 0 {
		return errors.New("the server sent more tablespaces than it listed")
	}
	c.parts.beginTar(c.tablespaces[0])
	c.tablespaces = c.tablespaces[1:]
	return nil
}

func (c *baseCopy) readData(data []byte) error {
	const newTar, tarData = 'n', 'd'
	switch {
	case !c.tagged:
	case len(data) > 0 && data[0] == newTar:
		return c.beginTar()
	case len(data) > 0 && data[0] == tarData:
		data = data[1:]
	default:
		return nil
	}
	c.parts.write(data)
	c.work.Meter.Advance(int64(len(data)))
	return nil
}

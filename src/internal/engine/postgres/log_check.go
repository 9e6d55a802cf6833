package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// streamApplication is the application_name of replication connections.
	streamApplication = "holdfast-stream"
	// maxBlockBytes bounds the memory that a larger wal_segment_size would take.
	maxBlockBytes = 16 << 20
)

var _ interface {
	engine.LogServer
	engine.PhysicalLog
} = (*server)(nil)

// logSettings are what decides whether a server's log can be archived.
type logSettings struct {
	Standby, MayReplicate, Managed bool
	Level, StandbyNames            string
	Senders, FreeSlots             int
	PageBytes, SegmentBytes        int64
	// KeepBytes is max_slot_wal_keep_size, and negative for no limit.
	KeepBytes int64
	Started   string
	// HasSlot says that the slot exists, and SlotLost that the server has given up its log.
	HasSlot, SlotActive, SlotLost bool
	SlotStart                     int64
}

func readLogSettings(ctx context.Context, c *session, slot string) (logSettings, error) {
	found, err := records[logSettings](ctx, c, `
		SELECT pg_is_in_recovery(), (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = session_user),
			EXISTS (SELECT FROM pg_roles WHERE rolname IN ('rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin', 'alloydbsuperuser')),
			current_setting('wal_level'), current_setting('synchronous_standby_names'), current_setting('max_wal_senders')::int,
			current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
			current_setting('wal_block_size')::int, pg_size_bytes(current_setting('wal_segment_size')),
			pg_size_bytes(current_setting('max_slot_wal_keep_size')), extract(epoch FROM pg_postmaster_start_time())::text,
			slot_name IS NOT NULL, coalesce(active, false), slot_name IS NOT NULL AND (restart_lsn IS NULL OR wal_status = 'lost'),
			coalesce(restart_lsn - '0/0', 0)::bigint
		FROM (SELECT) one LEFT JOIN pg_replication_slots ON slot_name = $1`, slot)
	if err != nil {
		return logSettings{}, explain(fmt.Errorf("read the settings of replication: %w", err))
	}
	return found[0], nil
}

func (s *server) refuseLog(l logSettings) error {
	const needs = "point-in-time recovery needs "
	switch {
	case l.Standby:
		return fault.Errorf(fault.Unsupported, needs+"the primary, and %s is a standby; with several hosts, "+
			"add target_session_attrs=primary to the URL", s.login.address())
	case l.Level == "minimal" || l.Senders == 0:
		return fault.Errorf(fault.Unsupported, needs+"replication, which the server does not allow; "+
			"set wal_level = logical and max_wal_senders = 10, and restart it")
	case !l.MayReplicate:
		return l.explainManaged(fault.Errorf(fault.PermissionDenied, needs+"the privilege REPLICATION; run ALTER ROLE %s REPLICATION",
			quote(s.login.config.User)))
	case l.PageBytes != wal.PageBytes:
		return fault.Errorf(fault.Unsupported, needs+"the usual wal_block_size, and the server was built with %d", l.PageBytes)
	case l.KeepBytes < 0:
		return fault.Errorf(fault.Unsupported, needs+"a replication slot, which could fill the server's disk as long as "+
			"max_slot_wal_keep_size has no limit; set it to the room that you can spare, such as 10GB, and reload the server")
	case !l.HasSlot && l.FreeSlots < 1:
		return fault.Errorf(fault.Unsupported, needs+"a replication slot, and none is free; raise max_replication_slots")
	}
	return refuseStandbyNames(l.StandbyNames)
}

func (l logSettings) explainManaged(refusal error) error {
	if !l.Managed {
		return refusal
	}
	return fault.Errorf(fault.Unsupported, "point-in-time recovery needs physical replication, which RDS, Cloud SQL and Azure "+
		"do not allow; use the provider's own, and Holdfast's backups beside it")
}

var (
	standbyCount = regexp.MustCompile(`(?i)^\s*(?:any\s+|first\s+)?(\d+)\s*\(`)
	standbyName  = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()]+`)
)

func refuseStandbyNames(setting string) error {
	matches := func(name string) bool {
		return slices.Contains([]string{"*", streamApplication}, strings.ToLower(strings.Trim(name, `"`)))
	}
	if slices.ContainsFunc(standbyName.FindAllString(setting, -1), matches) {
		return fault.Errorf(fault.Unsupported, "with synchronous_standby_names = '%s', commits would wait for the archive; "+
			"list the standbys by name", setting)
	}
	return nil
}

// synchronousCount returns how many standbys a commit waits for.
func synchronousCount(setting string) int {
	if match := standbyCount.FindStringSubmatch(setting); match != nil {
		count, _ := strconv.Atoi(match[1]) // the server has parsed it
		return count
	}
	return min(len(strings.TrimSpace(setting)), 1)
}

// replication is a session for SQL, and a connection for the replication protocol to the same server.
type replication struct {
	sql      *session
	conn     *pgconn.PgConn
	settings logSettings
	status   engine.LogStatus
}

func (s *server) openReplication(ctx context.Context, slot string) (*replication, error) {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return nil, err
	}
	r := &replication{sql: c}
	if err := s.beginReplication(ctx, r, slot); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (s *server) beginReplication(ctx context.Context, r *replication, slot string) (err error) {
	if r.settings, err = readLogSettings(ctx, r.sql, slot); err != nil {
		return err
	}
	if err := s.refuseLog(r.settings); err != nil {
		return err
	}
	if r.conn, err = s.login.dialReplication(ctx, r.sql, "true"); fault.Of(err) == fault.PermissionDenied {
		return r.settings.explainManaged(fmt.Errorf("point-in-time recovery needs a replication connection: %w; "+
			"add a line such as `host replication %s all scram-sha-256` to pg_hba.conf", err, s.login.config.User))
	} else if err != nil {
		return err
	}
	system, err := pglogrepl.IdentifySystem(ctx, r.conn)
	if err != nil {
		return explain(err)
	}
	l := r.settings
	r.status = engine.LogStatus{
		Instance: l.Started, End: engine.Position(system.XLogPos), Timeline: uint32(system.Timeline),
		BlockBytes: min(l.SegmentBytes, maxBlockBytes), Streaming: l.SlotActive, MostHeldBytes: l.KeepBytes,
	}
	if l.HasSlot && !l.SlotLost {
		r.status.HeldBytes = int64(system.XLogPos) - l.SlotStart
	}
	if l.Level != "logical" {
		r.status.Inexact = "the server's wal_level is " + l.Level + "; set that parameter to logical, which takes a restart"
	}
	return nil
}

// dialReplication connects to the server and the database of a session. mode is the value of the parameter replication.
func (l login) dialReplication(ctx context.Context, beside *session, mode string) (*pgconn.PgConn, error) {
	config, address := l.config.Config.Copy(), beside.PgConn().Conn().RemoteAddr()
	config.Database, config.ValidateConnect = beside.Config().Database, nil
	config.RuntimeParams["replication"], config.RuntimeParams["application_name"] = mode, streamApplication
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return l.config.DialFunc(ctx, address.Network(), address.String())
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, l.explainRefusal(ctx, err)
	}
	// One address may stand for several servers.
	same, err := value[bool](ctx, beside, `SELECT EXISTS (SELECT FROM pg_stat_get_activity($1) WHERE application_name = $2)`,
		int32(conn.PID()), streamApplication)
	if !same {
		closeConn(conn)
		return nil, cmp.Or(err, fault.Errorf(fault.Unreachable, "two connections to %s did not reach the same server; "+
			"connect to the primary itself, not through a pooler or a load balancer", l.address()))
	}
	return conn, nil
}

func closeConn(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), pollTimeout)
	defer cancel()
	_ = conn.Close(ctx)
}

func (r *replication) Close() {
	if r.conn != nil {
		closeConn(r.conn)
	}
	r.sql.close()
}

func (s *server) CheckLog(ctx context.Context, slot string) (engine.LogStatus, error) {
	r, err := s.openReplication(ctx, slot)
	if err != nil {
		return engine.LogStatus{}, err
	}
	defer r.Close()
	return r.status, nil
}

func (s *server) ReleaseLog(ctx context.Context, slot string) error {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return err
	}
	defer c.close()
	// The server needs a moment to notice that a streamer has gone.
	grace, cancel := context.WithTimeout(ctx, engine.LockGrace)
	defer cancel()
	for {
		err := dropSlot(ctx, c, slot)
		if !errors.Is(err, errSlotInUse) || !engine.Pause(grace, waitPoll) {
			return err
		}
	}
}

var errSlotInUse = fault.Errorf(fault.Locked, "another streamer is archiving this server's log to the repository; stop it first")

func dropSlot(ctx context.Context, c *session, slot string) error {
	_, err := c.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`, slot)
	if sqlState(err) == objectInUse {
		return errSlotInUse
	}
	return explain(err)
}

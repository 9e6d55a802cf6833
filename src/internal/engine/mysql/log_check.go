package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// MySQL has no slots: it purges its binary logs whoever still needs them. A slot's name only names a lock, which a
// streamer holds while it is connected.

const (
	blockBytes = 16 << 20
	needs      = "point-in-time recovery needs "
)

var _ interface {
	engine.LogServer
	engine.LogicalLog
} = (*server)(nil)

func (s *server) CheckLog(ctx context.Context, slot string) (engine.LogStatus, error) {
	c, err := s.open(ctx, "")
	if err != nil {
		return engine.LogStatus{}, err
	}
	defer c.close()
	status, err := s.checkLog(ctx, c, slot)
	return status, explain(err)
}

func (s *server) checkLog(ctx context.Context, c *session, slot string) (status engine.LogStatus, err error) {
	if s.info.Flavor != mySQL {
		return status, fault.Errorf(fault.Unsupported, needs+"MySQL, and the server is MariaDB, whose binary log and GTIDs are of another kind")
	}
	// Uptime is counted to the start of the statement, so the difference is the same each time.
	row, err := c.row(ctx, `SELECT @@log_bin, @@gtid_mode, @@read_only, IS_USED_LOCK(`+lockName(slot)+`), @@global.gtid_executed,
		CONCAT_WS(' ', @@server_uuid,
			(SELECT UNIX_TIMESTAMP() - variable_value FROM performance_schema.global_status WHERE variable_name = 'Uptime'))`)
	switch {
	case err != nil:
		return status, err
	case row[0] != "1":
		return status, fault.Errorf(fault.Unsupported, needs+"the binary log, which is off; start the server with log_bin, "+
			"or on RDS and Cloud SQL switch on automated backups")
	case row[1] != "ON":
		return status, fault.Errorf(fault.Unsupported, needs+"GTIDs, and the server's gtid_mode is %s; "+
			"set enforce_gtid_consistency and gtid_mode to ON", row[1])
	}
	if err := checkMayReplicate(ctx, c); err != nil {
		return status, err
	}
	if row[2] == "1" {
		err = s.refuseReplica(ctx, c)
	}
	return engine.LogStatus{BlockBytes: blockBytes, Streaming: row[3] != "", Transactions: row[4], Instance: row[5]}, err
}

func checkMayReplicate(ctx context.Context, c *session) error {
	g, err := readGrants(ctx, c)
	missing := seq.Filter([]string{"REPLICATION SLAVE", "REPLICATION CLIENT"}, func(privilege string) bool { return !g.global(privilege) })
	if err != nil || len(missing) == 0 {
		return err
	}
	return g.denied("to read the binary log, as point-in-time recovery does", engine.Some(missing), "*.*")
}

// refuseReplica is for a server that is read-only. A replica cannot tell up to which time it has every commit.
func (s *server) refuseReplica(ctx context.Context, c *session) error {
	channels, err := c.query(ctx, "SHOW REPLICA STATUS")
	if len(channels) > 0 || isRefusal(err) {
		return fault.Errorf(fault.Unsupported, needs+"the primary, and %s is a read-only replica", s.login.host)
	}
	return err
}

// ReleaseLog has nothing to release.
func (s *server) ReleaseLog(context.Context, string) error { return nil }

func (s *server) Includes(all, some string) bool {
	allSet, allErr := binlog.ParseSet(all)
	someSet, someErr := binlog.ParseSet(some)
	return allErr == nil && someErr == nil && allSet.Includes(someSet)
}

func (s *server) HeldBytes(ctx context.Context, after engine.Cursor) int64 {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	c, err := s.open(ctx, "")
	if err != nil {
		return 0
	}
	defer c.close()
	if row, err := c.row(ctx, "SELECT @@server_uuid"); err != nil || row[0] != after.Server {
		return 0
	}
	bytes, _ := bytesAfter(ctx, c, after.File, after.Offset) // zero stands for not knowing
	return bytes
}

// bytesAfter counts all of the server's log if it has purged that file.
func bytesAfter(ctx context.Context, c *session, file string, offset int64) (int64, error) {
	files, err := c.query(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return 0, fmt.Errorf("list the binary logs: %w", err)
	}
	first := slices.IndexFunc(files, func(row []string) bool { return row[0] == file })
	if first < 0 {
		first, offset = 0, 0
	}
	return max(seq.Sum(files[first:], func(row []string) int64 { return number(row[1]) })-offset, 0), nil
}

package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// maxReadLagSeconds is how far behind a replica may be and still serve reads.
const maxReadLagSeconds = 10

// replica is the state of a server that follows.
type replica struct {
	// replicationUser is the one that the receiver was last started with.
	replicationUser replicationUser
	// passwords is the generation of those that the server has applied.
	passwords int64
}

// Follow implements instance.Driver. The receiver is started by Maintain, once the primary lets it in.
func (d *Driver) Follow(ctx context.Context, r failover.Record) error {
	if err := d.saveLocalCount(ctx); err != nil {
		return err
	}
	d.replica = &replica{}
	return d.execWithTimeout(ctx, fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %d, SOURCE_AUTO_POSITION = 1,
		SOURCE_SSL = 1, SOURCE_SSL_CA = %s, SOURCE_SSL_VERIFY_SERVER_CERT = 1,
		SOURCE_HEARTBEAT_PERIOD = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 3`,
		literal(d.config.Host(r.Primary)), contract.MySQLPort, literal(contract.CAFile)),
		"START REPLICA SQL_THREAD", "SET GLOBAL offline_mode = OFF")
}

func (d *Driver) maintainReplica(ctx context.Context, r failover.Record) (observed instance.Observation, err error) {
	status, err := readReplicaStatus(ctx, d.admin)
	if err != nil {
		return observed, err
	}
	errant, err := d.errant(status.held)
	if err != nil {
		return observed, err
	}
	observed = instance.Observation{Position: status.applied.position(),
		Streaming: status.receiving == "Yes", CannotCatchUp: status.cannotCatchUp(errant)}
	observed.CaughtUp = observed.Streaming && status.applying && !status.awaitsSpace && status.lagSeconds < maxReadLagSeconds
	if observed.Passwords, err = d.notePasswords(ctx); err != nil {
		return observed, err
	}
	switch {
	case observed.CannotCatchUp != "":
		return observed, nil
	case !status.applying:
		return observed, d.exec(ctx, "START REPLICA SQL_THREAD")
	}
	return observed, d.receive(ctx, r, status)
}

// receive gives up a replication user only for one that works. It needs a running applier, or the server would drop
// the relay log, and with it what has been acknowledged.
func (d *Driver) receive(ctx context.Context, r failover.Record, status replicaStatus) error {
	want, alternate, err := d.replicationUsersAt(r, r.Sync.Has(d.name))
	if err != nil || want == d.replica.replicationUser && status.receiving != "No" {
		return err
	}
	err = want.tryLogin(ctx)
	// A primary that has missed a rotation knows only the previous password, until its mount is refreshed.
	if hasNumber(err, accessDenied) && alternate.password != "" && status.receiving != "Yes" {
		want, err = alternate, alternate.tryLogin(ctx)
	}
	if err != nil {
		return nil //nolint:nilerr // The primary is away or not ready, which the report shows.
	}
	err = d.exec(ctx, "STOP REPLICA IO_THREAD", fmt.Sprintf("SET GLOBAL rpl_semi_sync_replica_enabled = %t", want.voter),
		fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_USER = %s, SOURCE_PASSWORD = %s", literal(want.user), literal(want.password)),
		"START REPLICA IO_THREAD")
	if err == nil {
		d.replica.replicationUser = want
	}
	return err
}

// replicaStatus is what SHOW REPLICA STATUS tells. It is zero for a server that follows nobody.
type replicaStatus struct {
	user string
	// receiving is Yes, No or Connecting.
	receiving string
	applying  bool
	// awaitsSpace says that it cannot store what it receives. It then calls itself running, and without lag.
	awaitsSpace bool
	// held is what is applied or whole in the relay log.
	applied, held gtidSet
	lagSeconds    float64
	// sourceFile and sourceOffset are how far it has received the primary's binary log.
	sourceFile   string
	sourceOffset int64
	// refusal is set if the primary will not send what the replica lacks.
	refusal, applyFailure string
}

func readReplicaStatus(ctx context.Context, db *sql.DB) (s replicaStatus, err error) {
	const refusedByPrimary = "13114"
	rows, err := show(ctx, db, "SHOW REPLICA STATUS FOR CHANNEL ''")
	if err != nil || len(rows) == 0 {
		return s, err
	}
	row := rows[0]
	s = replicaStatus{
		user: row["Source_User"], receiving: row["Replica_IO_Running"], applying: row["Replica_SQL_Running"] == "Yes",
		sourceFile: row["Source_Log_File"], applyFailure: applyFailureOf(row), awaitsSpace: row["Replica_IO_State"] == "Waiting for disk space",
	}
	s.lagSeconds, _ = strconv.ParseFloat(row["Seconds_Behind_Source"], 64) // NULL while a thread is stopped
	s.sourceOffset, _ = strconv.ParseInt(row["Read_Source_Log_Pos"], 10, 64)
	if row["Last_IO_Errno"] == refusedByPrimary {
		s.refusal = row["Last_IO_Error"]
	}
	if s.applied, err = parseGTIDs(row["Executed_Gtid_Set"]); err != nil {
		return s, err
	}
	s.held, err = parseGTIDs(row["Executed_Gtid_Set"], row["Retrieved_Gtid_Set"])
	return s, err
}

// applyFailureOf gives the error's number alone. The server's text quotes rows and statements, and this reaches a status.
func applyFailureOf(row map[string]string) string {
	if row["Last_SQL_Error"] == "" {
		return ""
	}
	return fmt.Sprintf("the applier stopped with error %s, which the pod's log has in full", row["Last_SQL_Errno"])
}

// cannotCatchUp says why a replica can never catch up from where it is, if so.
func (s replicaStatus) cannotCatchUp(errant uint64) string {
	switch {
	case errant > 0:
		return fmt.Sprintf("%d transactions were made on this replica, and the primary has none of them", errant)
	case !s.applying && s.applyFailure != "":
		return s.applyFailure
	}
	return s.refusal
}

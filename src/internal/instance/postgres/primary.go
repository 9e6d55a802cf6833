package postgres

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

// Lead implements instance.Driver. The sessions that came to read from a replica are ended, as they
// could otherwise write before the primary is established.
func (d *Driver) Lead(ctx context.Context, r failover.Record) error {
	d.mode = mode{role: failover.Primary, record: r}
	if err := d.configure(ctx); err != nil {
		return err
	}
	err := d.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE backend_type = 'client backend' AND pid <> pg_backend_pid();
		SELECT pg_promote(false)`)
	if err != nil {
		return err
	}
	if err := d.await(ctx, `SELECT NOT pg_is_in_recovery()`); err != nil {
		return err
	}
	if err := d.lowerToWanted(ctx, r); err != nil {
		return err
	}
	if r.HasHadPrimary {
		d.ensureRoles(ctx)
		return nil
	}
	if err := d.forgetGeneration(ctx); err != nil {
		return err
	}
	if err := d.setRoles(ctx); err != nil {
		return err
	}
	return d.makeDatabase(ctx)
}

func (d *Driver) makeDatabase(ctx context.Context) error {
	var exists bool
	if err := d.queryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`,
		d.config.Database).Scan(&exists); err != nil || exists {
		return err
	}
	return d.exec(ctx, "CREATE DATABASE "+identifier(d.config.Database)+" OWNER "+identifier(d.config.Owner))
}

func identifier(name string) string { return sqlquote.Identifier(name) }
func literal(text string) string    { return sqlquote.Literal(text) }

func (d *Driver) maintainPrimary(ctx context.Context, r failover.Record) (instance.Observation, error) {
	d.mode.record, d.mode.open = r, r.Established
	for _, step := range []func(context.Context) error{d.configure, d.ensureSlots} {
		if err := step(ctx); err != nil {
			return instance.Observation{}, err
		}
	}
	d.ensureRoles(ctx)
	d.syncArchiveSlots(ctx, publishArchiveSlots)
	observed, err := d.observePrimary(ctx)
	observed.Passwords, observed.PasswordsFailure = d.roles.generation, d.roles.failure
	if err == nil && d.enforces(ctx, r.Sync) {
		observed.Applied = r.Revision
	}
	return observed, err
}

// enforces says whether commits wait as configured. After a time without waiting, they begin to only
// once the checkpointer has read the setting, which it does before it begins a checkpoint. If that takes
// longer than this call has, the next asks again.
func (d *Driver) enforces(ctx context.Context, sync failover.Quorum) bool {
	if sync.W == 0 {
		d.waiting = false
		return true
	}
	d.waiting = d.waiting || d.exec(ctx, "CHECKPOINT") == nil
	return d.waiting
}

// ensureSlots gives every other member a slot. One that has lost its WAL is made again, for the clone.
func (d *Driver) ensureSlots(ctx context.Context) error {
	r := d.mode.record
	var slots []string
	for _, member := range r.Members {
		if member != d.name {
			slots = append(slots, slotName(member, r.Epoch))
		}
	}
	if _, err := d.dropSlots(ctx, slots); err != nil {
		return err
	}
	return d.exec(ctx, `SELECT pg_create_physical_replication_slot(name, true) FROM unnest($1::name[]) name
		WHERE name NOT IN (SELECT slot_name FROM pg_replication_slots)`, slots)
}

// dropSlots drops Holdfast's slots except the usable ones in keep. It ends the users of those that are in
// use, and returns how many of them are left for the next call.
func (d *Driver) dropSlots(ctx context.Context, keep []string) (left int, err error) {
	err = d.queryRow(ctx, `SELECT count(*) FILTER (WHERE CASE WHEN active THEN pg_terminate_backend(active_pid) IS NOT NULL
			ELSE pg_drop_replication_slot(slot_name) IS NULL END)
		FROM pg_replication_slots WHERE slot_type = 'physical' AND starts_with(slot_name, $1)
			AND (slot_name <> ALL ($2::name[]) OR wal_status = 'lost')`,
		slotPrefix, append([]string{}, keep...)).Scan(&left)
	return left, err
}

func (d *Driver) observePrimary(ctx context.Context) (instance.Observation, error) {
	observed := instance.PrimaryObservation(d.mode.open)
	var senders []struct {
		Name     string  `json:"name"`
		Position uint64  `json:"position"`
		CaughtUp bool    `json:"caught_up"`
		Lag      float64 `json:"lag"`
		Behind   int64   `json:"behind"`
	}
	err := d.queryRow(ctx, `SELECT `+versionSQL+`, (pg_current_wal_flush_lsn() - '0/0')::bigint, coalesce(json_agg(s), '[]') FROM (
		SELECT application_name AS name, (flush_lsn - '0/0')::bigint AS position, state = 'streaming' AS caught_up,
			coalesce(extract(epoch FROM replay_lag), 0)::float8 AS lag, coalesce(pg_current_wal_flush_lsn() - replay_lsn, 0)::bigint AS behind
		FROM pg_stat_replication WHERE usename IN ($1, $2) AND flush_lsn IS NOT NULL) s`,
		contract.ReplicationUser, contract.ReplicationAccount.AlternateRole()).Scan(&observed.Version, &observed.Position, &senders)
	r := d.mode.record
	for _, s := range senders {
		if i := slices.IndexFunc(r.Members, func(m string) bool { return standbyName(m, r.Epoch) == s.Name }); i >= 0 {
			observed.Followers[r.Members[i]] = failover.Follower{Position: s.Position, CaughtUp: s.CaughtUp}
			observed.LagSeconds[r.Members[i]] = s.Lag
			observed.LagBytes[r.Members[i]] = max(s.Behind, 0)
		}
	}
	return observed, err
}

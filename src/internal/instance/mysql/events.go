package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// A replica disables each event that it is sent, and forgets whether that was enabled. So the primary notes the enabled
// ones in an attribute of an account, which reaches the replicas, and its successor enables them again.

const (
	eventsAttribute = "holdfast_events"
	// noteEventsTimeout keeps a step down from waiting long for replicas.
	noteEventsTimeout = time.Second

	selectEvents = `SELECT event_schema AS db, event_name AS name, definer AS definer, status AS status, sql_mode AS mode,
		date_format(convert_tz(last_altered, @@time_zone, '+00:00'), '%Y%m%d%H%i%s') AS altered FROM information_schema.events`
)

// keepEventsEnabled leaves an event off that was altered after it was noted, as that may have been to disable it.
func keepEventsEnabled(ctx context.Context, db *sql.DB) error {
	before, err := attribute(ctx, db, contract.ReplicationUser, eventsAttribute)
	if err != nil {
		return err
	}
	events, err := show(ctx, db, selectEvents)
	if err != nil {
		return err
	}
	noted := map[string]string{}
	for _, entry := range strings.Fields(before) {
		id, altered, _ := strings.Cut(entry, "@")
		noted[id] = altered
	}
	var entries []string
	var failure error
	for _, e := range events {
		id := digest(identifier(e["db"]) + identifier(e["name"]))
		switch {
		case e["status"] == "ENABLED":
			entries = append(entries, id+"@"+e["altered"])
		case strings.HasSuffix(e["status"], "SIDE_DISABLED") && e["altered"] <= noted[id]:
			entries, failure = append(entries, id+"@"+noted[id]), cmp.Or(failure, enableEvent(ctx, db, e))
		}
	}
	slices.Sort(entries)
	if now := strings.Join(entries, " "); now != before {
		err = write(ctx, db, fmt.Sprintf(`ALTER USER %s ATTRIBUTE '{"%s": "%s"}'`, account(contract.ReplicationUser), eventsAttribute, now))
	}
	return cmp.Or(failure, err)
}

// enableEvent repeats the definer and the mode, which the event would otherwise take from this session. It is not logged,
// as a replay of the archive would disable the event.
func enableEvent(ctx context.Context, db *sql.DB, e map[string]string) error {
	at := strings.LastIndexByte(e["definer"], '@')
	_, err := db.ExecContext(ctx, fmt.Sprintf("SET sql_log_bin = 0, sql_mode = %s; ALTER DEFINER = %s@%s EVENT %s.%s ENABLE; SET sql_mode = ''",
		literal(e["mode"]), identifier(e["definer"][:at]), identifier(e["definer"][at+1:]), identifier(e["db"]), identifier(e["name"])))
	if err != nil {
		_, _ = db.ExecContext(ctx, "SET sql_mode = ''") // a session that is broken is not used again
		return fmt.Errorf("enable event %s.%s: %w", e["db"], e["name"], err)
	}
	return nil
}

// noteEvents covers the changes since the last pass, before a primary hands over.
func (d *Driver) noteEvents() {
	ctx, cancel := context.WithTimeout(context.Background(), noteEventsTimeout)
	defer cancel()
	db, err := openLocal()
	if err == nil {
		defer db.Close()
		err = keepEventsEnabled(ctx, db)
	}
	if err != nil {
		d.log.writeAgentLine("events that were enabled just now may stay off on the next primary: " + err.Error())
	}
}

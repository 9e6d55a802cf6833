package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// recoveryDir is in the data directory for as long as the recovery lasts. It has the server's settings, the log that
// came with the base, and the log that has been fetched ahead.
const recoveryDir = "holdfast-recovery"

// recoverySettings follow scratchSettings. The server reads none of the source's settings, and its subscriptions stay off.
var recoverySettings = []string{
	"wal_level=replica", "hot_standby=on", "max_standby_archive_delay=0", "shared_buffers=128MB", "log_min_messages=log",
	"log_line_prefix=", "max_logical_replication_workers=0", "allow_in_place_tablespaces=on",
	// Each replication origin of the source needs a place, which until PostgreSQL 18 this setting gives.
	"max_replication_slots=" + mostOrigins,
}

const mostOrigins = "500"

var _ engine.Recoverer = Engine{}

// recovery implements engine.Recovery.
type recovery struct {
	box    *program.Sandbox
	bin    string
	major  int
	detail baseDetail
	source engine.RecoverySource
	// cluster is the data directory. It is removed in the end, unless it has been detached.
	cluster  string
	detached bool
	// flushes write the large files of a directory that is to stay to the disk, while the recovery goes on. It is nil for any other.
	flushes *errgroup.Group

	// minimums are the settings that a standby must have as high as the source had them.
	minimums map[string]int
	feeder   *walFeeder
	admin    *session
}

// ScanLog implements engine.LogScanner.
func (Engine) ScanLog(from engine.Position, visit func(engine.LogRecord)) io.Writer {
	return wal.NewScanner(uint64(from), func(r wal.Record) {
		visit(engine.LogRecord{Start: engine.Position(r.Start), End: engine.Position(r.End), Committed: r.Committed})
	})
}

// Recover implements engine.Recoverer.
func (e Engine) Recover(ctx context.Context, opts engine.RecoveryOptions, from engine.RecoverySource) (engine.Recovery, error) {
	r := &recovery{source: from, minimums: map[string]int{"max_connections": 100}}
	var err error
	if r.major, err = strconv.Atoi(opts.Major); err != nil || json.Unmarshal(opts.Detail, &r.detail) != nil || r.detail.SegmentBytes <= 0 {
		return nil, fault.Errorf(fault.Damaged, "the description of the base is malformed")
	}
	if r.bin, err = e.findServer(ctx, r.major); err != nil {
		return nil, err
	}
	if r.box, err = program.NewSandbox(opts.ScratchOptions, opts.Directory); err == nil {
		err = r.makeDataDirectory(opts)
	}
	if err == nil {
		err = r.unpack(ctx)
	}
	if err != nil {
		r.Stop()
		return nil, explainFullDisk(err)
	}
	return r, nil
}

// findServer returns the directory of the server of that major version. No other can read its files.
func (e Engine) findServer(ctx context.Context, major int) (string, error) {
	for path, version := range program.Versions(ctx, e.directories(), "postgres") {
		if match := toolVersion.FindStringSubmatch(version); match != nil && match[1] == strconv.Itoa(major) {
			return filepath.Dir(path), nil
		}
	}
	return "", cmp.Or(context.Cause(ctx),
		fault.Errorf(fault.ToolMissing, "replaying the archive needs the program postgres of version %d, and it is not on PATH", major))
}

func explainFullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || program.Said(err, "No space left") {
		return fault.Errorf(fault.TooLarge, "the recovery ran out of disk space: %w", err)
	}
	return err
}

func (r *recovery) path(names ...string) string {
	return filepath.Join(append([]string{r.cluster}, names...)...)
}

func (r *recovery) Endpoint() endpoint.Endpoint {
	at := scratchEndpoint(r.box)
	// These override what the source has set for the role or the database.
	at.User = string(r.detail.Superuser)
	at.Options["options"] += " -c session_preload_libraries= -c local_preload_libraries= -c role=none"
	if r.major >= 17 {
		at.Options["options"] += " -c event_triggers=off"
	}
	return at
}

func (r *recovery) ReplayTo(ctx context.Context, target engine.RecoveryTarget) error {
	if err := r.shutDown(ctx); err != nil {
		return err
	}
	if _, err := r.raiseMinimums(ctx); err != nil {
		return err
	}
	for {
		err := r.replay(ctx, target)
		if err == nil {
			return nil
		}
		r.box.Kill()
		// Where the log says that the source raised a setting, the server notes that in its control file, and stops.
		if raised, _ := r.raiseMinimums(ctx); !raised {
			return r.explainFailure(ctx, err)
		}
	}
}

var errPausedEarly = errors.New("the server paused before the end of the replay")

func (r *recovery) replay(ctx context.Context, target engine.RecoveryTarget) error {
	r.stopFeeding()
	feeder, err := startFeeder(ctx, r, target)
	if err != nil {
		return err
	}
	r.feeder = feeder
	// With a target, a log that ends early fails the recovery, where it would otherwise end it.
	settings := []string{
		"restore_command=" + restoreCommand, "recovery_target_action=pause", "recovery_target_inclusive=on",
		"recovery_target_lsn=" + target.Start.String(), fmt.Sprint("recovery_target_timeline=", target.Timeline),
	}
	for name, value := range r.minimums {
		settings = append(settings, fmt.Sprintf("%s=%d", name, value))
	}
	var outcome error
	err = r.serve(ctx, settings, func() (ended bool) {
		ended, outcome = r.hasReplayed(ctx, target)
		return ended || outcome != nil
	})
	return cmp.Or(err, outcome)
}

// serve starts the server, and waits until it takes connections and done reports true.
func (r *recovery) serve(ctx context.Context, settings []string, done func() bool) error {
	empty := r.path(recoveryDir, emptyFile)
	settings = slices.Concat(scratchSettings, recoverySettings, settings,
		[]string{"config_file=" + empty, "ident_file=" + empty, "hba_file=" + r.path(recoveryDir, trustFile)})
	if r.major >= 18 {
		settings = append(settings, "max_active_replication_origins="+mostOrigins)
	}
	r.closeAdmin()
	return serveScratch(ctx, r.box, r.bin, r.cluster, settings, done)
}

func (r *recovery) hasReplayed(ctx context.Context, target engine.RecoveryTarget) (bool, error) {
	if err := r.connect(ctx); err != nil {
		return false, lastingRefusal(err)
	}
	var stopped bool
	var position int64
	err := r.admin.QueryRow(ctx, `SELECT CASE WHEN pg_is_in_recovery() THEN pg_get_wal_replay_pause_state() = 'paused' ELSE true END,
		(pg_last_wal_replay_lsn() - '0/0')::bigint`).Scan(&stopped, &position)
	switch {
	case err != nil:
		r.closeAdmin()
		return false, nil //nolint:nilerr // a conflict with the replay has ended the session, or the server is going down
	case stopped && engine.Position(position) < target.End:
		return false, errPausedEarly
	}
	return stopped, nil
}

// lastingRefusal is nil for a server that is starting, is busy with the replay, or is going down and will say why.
func lastingRefusal(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case !refused || slices.Contains([]string{"08", "40", "53", "55", "57"}, refusal.Code[:2]):
		return nil
	case strings.Contains(refusal.Message, "locale is incompatible"):
		return fault.Errorf(fault.Unsupported, "this machine lacks a locale of the source, which a replay needs; "+
			"install it, or run Holdfast in the source's image: %s", refusal.Detail)
	}
	return fault.Errorf(fault.Failed, "log in to the recovered server: %w", err)
}

func (r *recovery) connect(ctx context.Context) error {
	if r.admin != nil {
		return nil
	}
	l, err := newLogin(r.Endpoint())
	if err != nil {
		return err
	}
	home, err := l.findHome(ctx, "")
	if err == nil {
		r.admin, err = l.open(ctx, home)
	}
	return err
}

func (r *recovery) closeAdmin() {
	if r.admin != nil {
		r.admin.close()
		r.admin = nil
	}
}

// ownFaults are how the server says that it lacked something, and not that the archive is wrong.
var ownFaults = []string{"signal 9", "out of memory", "Cannot allocate", "Too many open files", "resource manager with ID"}

var serverComplaint = regexp.MustCompile(`(LOG: (invalid|incorrect|unexpected|record|could not|\w+ process .*signal)|FATAL:|PANIC:)`)

// explainFailure judges the archive only for a server that read the log and then gave up by itself.
func (r *recovery) explainFailure(ctx context.Context, err error) error {
	if r.feeder == nil {
		return explainFullDisk(err)
	}
	served, feedErr := r.feeder.stop()
	if err = explainFullDisk(cmp.Or(context.Cause(ctx), feedErr, err)); fault.Of(err) != fault.Failed || feedErr != nil {
		return err
	}
	said := err.Error()
	if at := serverComplaint.FindStringIndex(said); at != nil {
		said, _, _ = strings.Cut(said[at[0]:], " LOG: startup process (PID")
	}
	own := slices.ContainsFunc(ownFaults, func(words string) bool { return program.Said(err, words) })
	if !served || own || !program.Said(err, "startup process") {
		return fmt.Errorf("the recovery failed: %s", said)
	}
	return fault.Errorf(fault.ReplayMismatch, "the server cannot replay the archive: %s", said)
}

var controlSetting = regexp.MustCompile(`(max_\w+) setting: +(\d+)`)

func (r *recovery) raiseMinimums(ctx context.Context) (raised bool, err error) {
	var control bytes.Buffer
	c := program.New(ctx, filepath.Join(r.bin, "pg_controldata"), r.cluster)
	c.Stdout = &control
	if err := r.box.Run(c); err != nil {
		return false, err
	}
	names := strings.NewReplacer("prepared_xacts", "prepared_transactions", "per_xact", "per_transaction")
	for _, match := range controlSetting.FindAllStringSubmatch(control.String(), -1) {
		name := names.Replace(match[1])
		if value, _ := strconv.Atoi(match[2]); value > r.minimums[name] {
			r.minimums[name], raised = value, true
		}
	}
	return raised, nil
}

// endRecovery resumes a server that has paused at its target. It would notice pg_promote only after a second.
const endRecovery = `SELECT pg_wal_replay_resume() WHERE pg_is_in_recovery()`

func (r *recovery) Promote(ctx context.Context) error {
	err := r.admin.run(ctx, endRecovery)
	for recovering := true; recovering && err == nil; engine.Pause(ctx, 10*time.Millisecond) {
		recovering, err = value[bool](ctx, r.admin, `SELECT pg_is_in_recovery()`)
	}
	if err != nil && r.admin.IsClosed() {
		r.box.Kill()
		return r.explainFailure(ctx, cmp.Or(r.box.Wait(ctx), err))
	} else if err != nil {
		return fmt.Errorf("end the recovery: %w", err)
	}
	r.stopFeeding()
	return nil
}

// shutDown stops a server that runs, after a checkpoint.
func (r *recovery) shutDown(ctx context.Context) error {
	if r.admin == nil {
		return nil
	}
	r.closeAdmin()
	status, err := os.ReadFile(r.path("postmaster.pid"))
	var pid int
	if err == nil {
		_, err = fmt.Sscan(string(status), &pid)
	}
	if err == nil {
		err = syscall.Kill(pid, syscall.SIGINT)
	}
	if err == nil {
		err = r.box.Wait(ctx)
	}
	if err != nil {
		return explainFullDisk(fmt.Errorf("stop the recovered server: %w", err))
	}
	return nil
}

func (r *recovery) stopFeeding() {
	if r.feeder != nil {
		_, _ = r.feeder.stop()
	}
}

func (r *recovery) Stop() {
	r.closeAdmin()
	r.box.Kill()
	r.stopFeeding()
	if r.cluster != "" && !r.detached {
		_ = removeContents(r.cluster)
	}
	r.box.Stop()
}

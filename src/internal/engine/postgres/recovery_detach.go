package postgres

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
)

// copySettings keep a copy from acting as its source: from writing to that one's archive, and waiting for its standbys.
const copySettings = `
# Holdfast has added these to a recovered copy.
archive_mode = off
synchronous_standby_names = ''
`

// defaultFiles stand in where the source keeps its settings outside its data directory.
var defaultFiles = map[string]string{
	"postgresql.conf": "",
	"pg_ident.conf":   "",
	"pg_hba.conf":     "local all all peer\nhost all all 127.0.0.1/32 scram-sha-256\nhost all all ::1/128 scram-sha-256\n",
}

func (r *recovery) Detach(ctx context.Context) error {
	// A subscription of the copy would take changes that are meant for the source.
	if err := r.admin.run(ctx, `UPDATE pg_subscription SET subenabled = false WHERE subenabled`); err != nil {
		return fmt.Errorf("disable the subscriptions: %w", err)
	}
	for _, step := range []func(context.Context) error{r.shutDown, r.changeIdentity, r.restoreSettings} {
		if err := step(ctx); err != nil {
			return explainFullDisk(err)
		}
	}
	if r.flushes != nil {
		if err := r.flushes.Wait(); err != nil {
			return explainFullDisk(err)
		}
	}
	if err := r.runTool(ctx, "initdb", "--sync-only"); err != nil {
		return err
	}
	r.detached = true
	return nil
}

func (r *recovery) runTool(ctx context.Context, name string, args ...string) error {
	return r.box.Run(program.New(ctx, filepath.Join(r.bin, name), append(args, "--pgdata="+r.cluster)...))
}

// changeIdentity gives the files a new system identifier, in the way of pg_createsubscriber: it is changed in the control
// file of a server that was shut down cleanly, and pg_resetwal then begins a log that has it.
func (r *recovery) changeIdentity(ctx context.Context) error {
	path := r.path("global", "pg_control")
	control, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := setSystemIdentifier(control, newSystemIdentifier()); err != nil {
		return err
	}
	if err := os.WriteFile(path, control, 0o600); err != nil {
		return err
	}
	if err := r.runTool(ctx, "pg_resetwal"); err != nil {
		return err
	}
	// pg_resetwal leaves wal_level at minimal, at which the files could not be started as a standby. One start corrects that.
	settings := []string{"max_connections=20", "max_locks_per_transaction=64",
		fmt.Sprint("max_prepared_transactions=", r.minimums["max_prepared_transactions"])}
	if err := r.serve(ctx, settings, func() bool { return true }); err != nil {
		return err
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	return r.shutDown(ctx)
}

// newSystemIdentifier has the time in its upper half, as one of initdb has.
func newSystemIdentifier() uint64 {
	var random [4]byte
	_, _ = rand.Read(random[:]) // it never fails
	return uint64(time.Now().Unix())<<32 | uint64(binary.LittleEndian.Uint32(random[:]))
}

// setSystemIdentifier changes the first field of a control file. The checksum is the last, and its offset differs between
// versions: it is where the file has the checksum of all that comes before.
func setSystemIdentifier(control []byte, identifier uint64) error {
	const sumBytes, shortest, longest = 4, 200, 512
	order := binary.LittleEndian
	for at := shortest; at+sumBytes <= min(len(control), longest); at += sumBytes {
		if order.Uint32(control[at:]) == crc32.Checksum(control[:at], wal.Castagnoli) {
			order.PutUint64(control, identifier)
			order.PutUint32(control[at:], crc32.Checksum(control[:at], wal.Castagnoli))
			return nil
		}
	}
	return errors.New("the recovered control file has no valid checksum")
}

func (r *recovery) restoreSettings(context.Context) error {
	auto, err := os.ReadFile(r.path(recoveryDir, autoFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	settings := string(auto) + copySettings
	if tablespaces, _ := os.ReadDir(r.path("pg_tblspc")); len(tablespaces) > 0 {
		settings += "allow_in_place_tablespaces = on\n"
	}
	err = errors.Join(r.writeFile(settings, autoFile), os.RemoveAll(r.path(recoveryDir)))
	for name, content := range defaultFiles {
		if _, missing := os.Stat(r.path(name)); missing != nil {
			err = errors.Join(err, r.writeFile(content, name))
		}
	}
	return err
}

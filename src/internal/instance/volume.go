package instance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/store/file"
)

// stateFile is in the data directory, so that data and state come and go in one rename.
const stateFile = "holdfast.json"

// volume is a member's data directory.
type volume struct{ dir string }

func (v volume) root() string     { return filepath.Dir(v.dir) }
func (v volume) incoming() string { return v.dir + ".new" }
func (v volume) restored() string { return v.dir + contract.RestoredSuffix }
func (v volume) outgoing() string { return v.dir + ".old" }

// lock waits until no other agent uses the volume, and keeps it until release is called or the process
// ends. A pod that is deleted by force can still be running when its successor starts on the same node.
func (v volume) lock(ctx context.Context, log *slog.Logger) (release func() error, err error) {
	file, err := os.OpenFile(v.dir+".lock", os.O_CREATE|os.O_RDWR, 0o660)
	if err != nil {
		return nil, err
	}
	tell := sync.OnceFunc(func() { log.Warn("waiting for another agent to let go of the volume") })
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file.Close, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			return nil, errors.Join(fmt.Errorf("lock the volume: %w", err), file.Close())
		}
		tell()
		time.Sleep(fastStepInterval)
	}
}

// hasData is false only if the state file is known to be gone.
func (v volume) hasData() bool {
	_, err := os.Stat(filepath.Join(v.dir, stateFile))
	return !errors.Is(err, fs.ErrNotExist)
}

func (v volume) space() (file.Space, bool) { return file.SpaceOf(v.dir) }

// hasRoomForCopy allows for the primary's data to be half as large again as what is here.
func (v volume) hasRoomForCopy() bool {
	space, known := v.space()
	return known && space.Free > (space.Total-space.Free)*3/2
}

// load fails for data that has no state file: it may be anyone's, and of any epoch.
func (v volume) load() (m failover.PersistentState, found bool, err error) {
	data, err := os.ReadFile(filepath.Join(v.dir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		if v.holdsDatabase() {
			return m, false, fmt.Errorf("%s holds a database without Holdfast's %s, and is left alone; "+
				"delete the claim to have it rebuilt", v.dir, stateFile)
		}
		return m, false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err != nil {
		return m, false, fmt.Errorf("read %s: %w; delete the claim to have it rebuilt", stateFile, err)
	}
	return m, true, nil
}

// holdsDatabase looks for what each engine cannot do without. Other files may be the last writes of a
// server whose volume was wiped under it.
func (v volume) holdsDatabase() bool {
	return slices.ContainsFunc([]string{"base", "mysql.ibd"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(v.dir, name))
		return err == nil
	})
}

func (v volume) save(m failover.PersistentState) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return WriteDurably(filepath.Join(v.dir, stateFile), data)
}

// WriteDurably leaves a file as it was or as it should be, whenever the machine stops.
func WriteDurably(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	if err := flush(path + ".new"); err != nil {
		return err
	}
	return renameDurably(path+".new", path)
}

// replace has fill make new data beside the old, and then swaps them. A crash in between leaves the
// member empty, which is safe: an empty member does not vote.
func (v volume) replace(m failover.PersistentState, fill func(dir string) error) error {
	if err := errors.Join(os.RemoveAll(v.incoming()), os.RemoveAll(v.outgoing())); err != nil {
		return err
	}
	defer os.RemoveAll(v.incoming())
	if err := fill(v.incoming()); err != nil {
		return err
	}
	if err := (volume{v.incoming()}).save(m); err != nil {
		return err
	}
	if err := v.discard(); err != nil {
		return err
	}
	return renameDurably(v.incoming(), v.dir)
}

// adoptRestored makes the restored files the data in one rename, so that no crash loses them.
func (v volume) adoptRestored(m failover.PersistentState) error {
	if !(volume{v.restored()}).holdsDatabase() {
		return fmt.Errorf("the files that the bootstrap restored are not in %s; to restore them again, "+
			"delete the Database with its claims and its record, and make it anew", v.restored())
	}
	if err := errors.Join((volume{v.restored()}).save(m), v.discard()); err != nil {
		return err
	}
	return renameDurably(v.restored(), v.dir)
}

func (v volume) discard() error {
	if err := os.RemoveAll(v.outgoing()); err != nil {
		return err
	}
	if err := renameDurably(v.dir, v.outgoing()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(v.outgoing())
}

// RemoveDurably removes a file, if it is there, for good.
func RemoveDurably(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return flush(filepath.Dir(path))
}

func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return flush(filepath.Dir(to))
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

package instance

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Importer is a Driver whose major versions each have their own data.
type Importer interface {
	// Import fills dir with all that a fenced member of an earlier version holds, compares the rows, and
	// leaves the files durable.
	Import(ctx context.Context, dir, from string) error
}

// copyForUpgrade is the step of an agent whose major version is not the record's. It copies the data when asked to.
func (a *agent) copyForUpgrade(ctx context.Context, runtimeConfig contract.RuntimeConfig) error {
	if a.copy == nil {
		size, err := sizeOf(filepath.Join(a.volume.root(), filepath.Base(runtimeConfig.Data)))
		if err != nil {
			return err
		}
		a.copy = &contract.CopyStatus{SourceBytes: size}
	}
	request := runtimeConfig.Copy
	importer, able := a.driver.(Importer)
	if request == nil || !able || request.Member != a.member.Name || request.Epoch == a.copy.FailedEpoch ||
		slices.Equal(a.member.History, failover.HistoryOfCopy(request.Epoch)) {
		return nil
	}

	a.log.Info("copying", "from", request.From, "epoch", request.Epoch)
	a.driver.Stop(false)
	if err := a.volume.discard(); err != nil { // what is there is from a copy that was given up
		return err
	}
	a.member.PersistentState, a.cloning = failover.PersistentState{}, true
	defer func() { a.cloning = false }()
	a.setRole(failover.Empty)
	ctx, cancel := a.records.cancelUnless(ctx,
		func(p publishedRecord) bool { return p.runtimeConfig.Copy != nil && *p.runtimeConfig.Copy == *request })
	defer cancel()
	err := a.replaceData(ctx, failover.Record{Epoch: request.Epoch, History: failover.HistoryOfCopy(request.Epoch)},
		func(ctx context.Context, dir string) error { return importer.Import(ctx, dir, request.From) })
	if err != nil && a.terminating.Err() == nil {
		a.copy = &contract.CopyStatus{SourceBytes: a.copy.SourceBytes, FailedEpoch: request.Epoch, Failure: err.Error()}
	}
	return err
}

func sizeOf(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return bytes, err
}

// removeOldData removes the data of other versions, once this member serves with its own and the record
// has no way back. It spares any that is from a later epoch than the record.
func (a *agent) removeOldData(r failover.Record) {
	if a.oldDataRemoved || !r.Serving() || r.Fallback != nil || !a.ready() {
		return
	}
	a.oldDataRemoved = true
	own, log := a.volume.dir, a.log
	dirs, _ := filepath.Glob(filepath.Join(a.volume.root(), a.config.Engine+"-*")) // the pattern is sound
	go func() {
		for _, dir := range dirs {
			if persisted, _, _ := (volume{dir}).load(); dir == own || strings.HasPrefix(dir, own+".") || persisted.Epoch > r.Epoch {
				continue
			}
			log.Info("removing the data of another version", "directory", dir)
			// The state file goes first, so that what a crash leaves is never taken for whole.
			if err := errors.Join(RemoveDurably(filepath.Join(dir, stateFile)), os.RemoveAll(dir)); err != nil {
				log.Error("could not remove the old data; the next restart tries again", "cause", err.Error())
			}
		}
	}()
}

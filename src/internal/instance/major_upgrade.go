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

// standBy is the turn of an agent whose data is not the record's. It makes the copy that it is ordered to.
func (a *agent) standBy(ctx context.Context, orders contract.Orders) error {
	if a.copy == nil {
		size, err := sizeOf(filepath.Join(contract.VolumeDir, filepath.Base(orders.Data)))
		if err != nil {
			return err
		}
		a.copy = &contract.CopyStatus{SourceBytes: size}
	}
	order := orders.Copy
	importer, able := a.driver.(Importer)
	if order == nil || !able || order.Member != a.member.Name || order.Epoch == a.copy.FailedEpoch ||
		slices.Equal(a.member.Lineage, failover.CopiedIn(order.Epoch)) {
		return nil
	}

	a.log.Info("copying", "from", order.From, "epoch", order.Epoch)
	a.driver.Stop(false)
	if err := a.volume.discard(); err != nil { // what is there is from a copy that was given up
		return err
	}
	a.member.Memory, a.cloning = failover.Memory{}, true
	defer func() { a.cloning = false }()
	a.become(failover.Empty)
	ctx, cancel := a.records.while(ctx, func(p posting) bool { return p.orders.Copy != nil && *p.orders.Copy == *order })
	defer cancel()
	err := a.replaceData(ctx, failover.Record{Epoch: order.Epoch, Lineage: failover.CopiedIn(order.Epoch)},
		func(ctx context.Context, dir string) error { return importer.Import(ctx, dir, order.From) })
	if err != nil && a.leaving.Err() == nil {
		a.copy = &contract.CopyStatus{SourceBytes: a.copy.SourceBytes, FailedEpoch: order.Epoch, Failure: err.Error()}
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

// dropOtherData removes the data of other versions, once this member serves with its own and the record
// has no way back. It spares any that is from a later epoch than the record.
func (a *agent) dropOtherData(r failover.Record) {
	if a.tidy || !r.Serving() || r.Fallback != nil || !a.ready() {
		return
	}
	a.tidy = true
	own, log := a.volume.dir, a.log
	dirs, _ := filepath.Glob(filepath.Join(contract.VolumeDir, a.config.Engine+"-*")) // the pattern is sound
	go func() {
		for _, dir := range dirs {
			if memory, _, _ := (volume{dir}).load(); dir == own || strings.HasPrefix(dir, own+".") || memory.Epoch > r.Epoch {
				continue
			}
			log.Info("removing the data of another version", "directory", dir)
			// The memory goes first, so that what a crash leaves is never taken for whole.
			if err := errors.Join(RemoveDurably(filepath.Join(dir, memoryFile)), os.RemoveAll(dir)); err != nil {
				log.Error("it stays until the next restart", "cause", err.Error())
			}
		}
	}()
}

package backup

import (
	"cmp"
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// StreamOptions describe a streamer.
type StreamOptions struct {
	// Source is called for each connection.
	Source func() (endpoint.Endpoint, error)
	// Slot is from archive.SlotFor.
	Slot       string
	Recipients repository.Recipients
	// MaxLag is zero for the default.
	MaxLag time.Duration
	// KeepTrying and Report are as in archive.StreamOptions.
	KeepTrying bool
	Report     func(archive.StreamStatus)
}

// streamGCPercent is low, as a streamer's heap is a few buffers that cost nothing to scan, and each chunk of log is garbage.
const streamGCPercent = 20

// Stream archives a server's log until ctx ends. Meanwhile the whole process collects garbage more often.
func (s Service) Stream(ctx context.Context, opts StreamOptions) error {
	defer debug.SetGCPercent(debug.SetGCPercent(streamGCPercent))
	return s.streamLog(ctx, opts)
}

func (s Service) streamLog(ctx context.Context, opts StreamOptions) error {
	connect := func(ctx context.Context) (archive.Source, error) {
		at, err := opts.Source()
		if err != nil {
			return archive.Source{}, err
		}
		return s.connectToLog(ctx, at)
	}
	return archive.Of(s.Repository).Stream(ctx, archive.StreamOptions{
		Connect: connect, Slot: opts.Slot, Recipients: opts.Recipients, MaxLag: cmp.Or(opts.MaxLag, archive.DefaultMaxLag),
		CheckRoom: s.roomCheck(), KeepTrying: opts.KeepTrying, Log: s.Work.Log, Report: opts.Report,
	})
}

// ReleaseSlot lets a server remove the log that it keeps for an archive. It does not use the repository.
func (s Service) ReleaseSlot(ctx context.Context, at endpoint.Endpoint, slot string) error {
	source, err := s.connectToLog(ctx, at)
	if err != nil {
		return err
	}
	return source.ReleaseLog(ctx, slot)
}

func (s Service) connectToLog(ctx context.Context, at endpoint.Endpoint) (archive.Source, error) {
	e, err := s.Engines.Get(at.Engine)
	if err != nil {
		return archive.Source{}, err
	}
	server, err := e.Connect(ctx, at)
	if err != nil {
		return archive.Source{}, err
	}
	log, ok := server.(engine.LogServer)
	if !ok {
		return archive.Source{}, errNoPointInTime(at.Engine)
	}
	return archive.Source{LogServer: log, Engine: at.Engine, Info: server.Info()}, nil
}

const (
	// minReserve has room for a piece of the log, and a small backup after it.
	minReserve = 64 << 20
	// reserveAge is how long the size of the next backup is taken to stay the same.
	reserveAge = 10 * time.Minute
)

// roomCheck returns the check that keeps the log from filling a volume, or nil for a bucket.
func (s Service) roomCheck() func(context.Context) error {
	if s.FreeBytes == nil {
		return nil
	}
	var mu sync.Mutex
	var reserve int64
	var measured time.Time
	return func(ctx context.Context) (err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(measured) > reserveAge {
			if reserve, err = s.nextRunBytes(ctx); err != nil {
				return err
			}
			measured = time.Now()
		}
		if free := s.FreeBytes(); free < reserve {
			return fault.Errorf(fault.StoreFull, "the volume has %s free, and the next backup needs %s, so no more log is stored; "+
				"enlarge the volume, or shorten the window", humanize.IBytes(uint64(free)), humanize.IBytes(uint64(reserve)))
		}
		return nil
	}
}

// nextRunBytes allows for a dump and a base that are half as large again as the last.
func (s Service) nextRunBytes(ctx context.Context) (int64, error) {
	catalog, err := s.Repository.Catalog(ctx)
	if err != nil {
		return 0, err
	}
	newest, _ := catalog.Newest(repository.Backup.Good)
	base, err := archive.Of(s.Repository).LastBaseBytes(ctx)
	return (newest.Bytes+base)*3/2 + minReserve, err
}

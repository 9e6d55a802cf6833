package runner

import (
	"context"
	"os"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// statusInterval keeps the streamer's log short while nothing but the time changes.
	statusInterval = 5 * time.Second
	// reopenPause follows a failure to open the store. That reads its Secret again.
	reopenPause = 10 * time.Second
)

var errNoPointInTime = fault.Errorf(fault.InvalidInput, "%s says nothing of point-in-time recovery", job.SpecVariable)

func (c *Runner) stream(ctx context.Context) error {
	spec, err := job.Decode(os.Getenv(job.SpecVariable))
	if err != nil {
		return err
	} else if spec.Backup.PointInTime == nil {
		return errNoPointInTime
	}
	opts := backup.StreamOptions{
		Source: func() (endpoint.Endpoint, error) { return endpoint.Resolve(spec.Connection) },
		Slot:   archive.SlotFor(spec.Backup.PointInTime.Name), MaxLag: spec.Backup.PointInTime.MaxLag, KeepTrying: true,
	}
	if opts.Recipients, err = repository.ParseRecipients(spec.Backup.Recipients...); err != nil {
		return err
	}
	logStatus := c.statusLogger()
	for {
		// A store that refuses may want the keys that have been put in its Secret since.
		streaming, reopen := context.WithCancel(ctx)
		opts.Report = func(status archive.StreamStatus) {
			if logStatus(status); fault.Of(status.Failure) == fault.StoreFailed {
				reopen()
			}
		}
		err := c.withRepository(streaming, spec.Repository, func(s backup.Service) error {
			s.Engines = c.Engines // it tries again by itself
			return s.Stream(streaming, opts)
		})
		if reopen(); err != nil {
			logStatus(archive.StreamStatus{Failure: err})
		}
		if !engine.Pause(ctx, min(opts.MaxLag, reopenPause)) {
			return nil
		}
	}
}

func (c *Runner) statusLogger() func(archive.StreamStatus) {
	var logged time.Time
	var last report.Stream
	return func(s archive.StreamStatus) {
		next := report.Stream{
			To: s.To, Stretch: s.Stretch, BrokeAt: s.BrokeAt, Slot: s.Slot, HeldBytes: s.HeldBytes, MostHeldBytes: s.MostHeldBytes,
			Failure: problemOf(s.Failure),
		}
		if time.Since(logged) >= statusInterval || next.Stretch != last.Stretch || (next.Failure == nil) != (last.Failure == nil) {
			logged, last = time.Now(), next
			c.Log.Info("status", report.StreamKey, next)
		}
	}
}

func (c *Runner) release(ctx context.Context, spec job.Spec, _ *report.Report) error {
	if spec.Backup.PointInTime == nil {
		return errNoPointInTime
	}
	at, err := endpoint.Resolve(spec.Connection)
	if err != nil {
		return err
	}
	return backup.Service{Engines: withNetworkGrace(c.Engines, c.Log)}.ReleaseSlot(ctx, at, archive.SlotFor(spec.Backup.PointInTime.Name))
}

func pointInTime(want job.PointInTime) (backup.PointInTime, error) {
	p := backup.PointInTime{
		Window: want.Window, Physical: want.Physical, Slot: archive.SlotFor(want.Name), Origin: want.Origin, DumpRegardless: true,
		KeyRemedy: "to have it proven, add a second recipient, and name a Secret with its key in spec.verify.identitySecretName",
	}
	if want.Identities != nil {
		var err error
		if p.Identities, err = readIdentities(*want.Identities); err != nil {
			p.KeyRemedy = err.Error() // the backup itself needs no key
		}
	}
	if want.Login != nil {
		login, err := endpoint.Resolve(*want.Login)
		p.Login = &login
		return p, err
	}
	return p, nil
}

func reportedWindow(a *backup.ArchiveSummary) *report.Window {
	if a == nil {
		return nil
	}
	orZero := func(t *time.Time) time.Time {
		if t == nil {
			return time.Time{}
		}
		return *t
	}
	return &report.Window{
		From: orZero(a.From), To: orZero(a.To), ProvenTo: orZero(a.ProvenTo), Stretch: a.Stretch,
		Gaps: seq.Map(a.Gaps, func(gap archive.Span) report.Gap { return report.Gap(gap) }),
	}
}

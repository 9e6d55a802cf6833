package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// minMaxLag keeps a mistyped unit from flooding the store.
const minMaxLag = 100 * time.Millisecond

type streamCommand struct {
	out        *console
	source     serverFlags
	to         repositoryFlags
	recipients recipientFlags
	maxLag     time.Duration
	release    bool
}

func newStream(out *console) *cobra.Command {
	c := &streamCommand{out: out, to: repositoryFlags{mayCreate: true}, maxLag: archive.DefaultMaxLag}
	cmd := &cobra.Command{
		Use:     "stream --source URL --to REPO",
		Short:   "Archive the server's log for point-in-time recovery, until it is stopped",
		Example: "  holdfast stream --source postgres://backup@db/orders --to s3://backups/orders",
		Args:    noArgs,
		RunE:    work(c.run),
	}
	c.source.add(cmd, "source")
	c.to.add(cmd, "to")
	c.recipients.add(cmd)
	cmd.Flags().Var((*span)(&c.maxLag), "max-lag", "how often the log goes to the store")
	cmd.Flags().BoolVar(&c.release, "release", false, "drop this repository's replication slot on the server, and exit")
	return cmd
}

func (c *streamCommand) run(ctx context.Context, _ []string) (err error) {
	if c.maxLag < minMaxLag {
		return fault.Errorf(fault.InvalidInput, "--max-lag must be at least %s", minMaxLag)
	}
	at, err := c.source.endpoint()
	if err != nil {
		return err
	}
	if c.to.config.URL, err = checkLocation(c.to.config.URL, false); err != nil {
		return err
	}
	opts := backup.StreamOptions{Source: c.source.endpoint, Slot: archive.SlotFor(backup.LockName(c.to.config.URL)), MaxLag: c.maxLag}
	hasSlots := at.Engine == endpoint.Postgres
	if c.release && !hasSlots {
		c.out.printf("MySQL has no slots, and keeps no log for this repository.\n")
		return nil
	} else if c.release {
		if err = (backup.Service{Engines: engines}).ReleaseSlot(ctx, at, opts.Slot); err == nil {
			c.out.printf("The server has no slot %s now, and keeps no log for this repository.\n", opts.Slot)
		}
		return err
	}
	if opts.Recipients, err = c.recipients.recipients(); err != nil {
		return err
	}
	err = c.to.with(ctx, c.out, func(s backup.Service) error { return s.Stream(ctx, opts) })
	if err == nil && hasSlots {
		c.out.log.Info("stopped; the server keeps the log for the next streamer, until the same command with --release", "slot", opts.Slot)
	} else if err == nil {
		c.out.log.Info("stopped; the next streamer goes on from here, unless the server has purged its binary logs by then")
	}
	return err
}

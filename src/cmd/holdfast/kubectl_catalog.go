package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// catalogJobArgs is what a command needs to work on a DatabaseBackup's repository through a short Job.
type catalogJobArgs struct {
	cluster *plugin.Cluster
	backup  *v1alpha1.DatabaseBackup
	timeout time.Duration
}

const defaultCatalogTimeout = 3 * time.Minute

func (k *kubectl) withCatalogJob(cmd *cobra.Command, timeout time.Duration,
	body func(context.Context, catalogJobArgs, []string) error,
) *cobra.Command {
	cmd.Flags().DurationVar(&timeout, "timeout", timeout, "give up after this long")
	cmd.RunE = k.work(func(ctx context.Context, c *plugin.Cluster, args []string) error {
		if timeout <= 0 {
			return fault.Errorf(fault.InvalidInput, "--timeout must be more than zero")
		}
		return fault.Within(ctx, timeout, func(ctx context.Context) error {
			b, err := c.Backup(ctx, args[0])
			if err != nil {
				return err
			}
			return body(ctx, catalogJobArgs{c, b, timeout}, args[1:])
		})
	})
	return cmd
}

func (k *kubectl) newList() *cobra.Command {
	return k.withCatalogJob(&cobra.Command{
		Use:               "list NAME",
		Short:             "List all backups, newest first",
		Args:              nameArg,
		ValidArgsFunction: k.completion(backupNames),
	}, defaultCatalogTimeout, func(ctx context.Context, e catalogJobArgs, _ []string) error {
		catalog, err := e.cluster.List(ctx, e.backup, e.timeout)
		if apierrors.IsForbidden(err) {
			k.out.log.Warn(fmt.Sprintf("showing only the status, which has at most the newest %d backups, as %v", report.MaxBackups, err))
			return printCatalog(k.out, listedInStatus(e.backup.Status, k.format), k.format)
		}
		if err != nil {
			return err
		}
		var backups []output.Backup
		if err := json.Unmarshal(catalog, &backups); err != nil {
			return fmt.Errorf("read the Job's list: %w", err)
		}
		return printCatalog(k.out, backups, k.format)
	})
}

// listedInStatus leaves empty what a status does not know.
func listedInStatus(status v1alpha1.DatabaseBackupStatus, format format) []output.Backup {
	backups := make([]output.Backup, len(status.Backups))
	for i, b := range status.Backups {
		state := report.State(b.State)
		backups[i] = output.Backup{
			ID: b.ID, Time: b.Time.UTC(), State: state, Good: state.Good(),
			Rows: b.Rows, Bytes: b.Bytes, OnDemand: b.OnDemand, Pinned: b.Pinned,
		}
		if !format.json {
			backups[i].Databases = []repository.Total{{Name: "?"}} // the table would say "none"
		}
		if b.Held {
			backups[i].Hold = &repository.Hold{}
		}
	}
	return backups
}

// pinning is the JSON output of pin and unpin.
type pinning struct {
	ID     string `json:"id"`
	Pinned bool   `json:"pinned"`
}

func (k *kubectl) newPinning(verb, short, done string, pinned bool) *cobra.Command {
	return k.withCatalogJob(&cobra.Command{
		Use:   verb + " NAME ID",
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || strings.TrimSpace(args[1]) == "" {
				return errors.New("name one DatabaseBackup, and the ID of one of its backups")
			}
			return nil
		},
		ValidArgsFunction: k.completion(func(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
			if len(args) == 0 {
				return backupNames(ctx, c, args)
			}
			return fromStatus(backupIDs)(ctx, c, args)
		}),
	}, defaultCatalogTimeout, func(ctx context.Context, e catalogJobArgs, args []string) error {
		id := strings.TrimSpace(args[0])
		if err := e.cluster.SetPinned(ctx, e.backup, id, pinned, e.timeout); err != nil {
			return err
		}
		if k.format.json {
			return printJSON(k.out, pinning{id, pinned})
		}
		k.out.printf("%s %s.\n", done, id)
		return nil
	})
}

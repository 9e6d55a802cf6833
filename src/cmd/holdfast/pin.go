package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func newPinning(out *console, verb, short, done string, change func(backup.Service, context.Context, string) error) *cobra.Command {
	var (
		from repositoryFlags
		id   string
	)
	cmd := &cobra.Command{
		Use:   verb + " --from REPO ID",
		Short: short,
		RunE: work(func(ctx context.Context, ids []string) error {
			if id != "" {
				ids = append(ids, id)
			}
			if len(ids) != 1 {
				return fault.Errorf(fault.InvalidInput, "name one backup to %s; `holdfast list` shows their IDs", verb)
			}
			return from.with(ctx, out, func(s backup.Service) error {
				if err := change(s, ctx, strings.TrimSpace(ids[0])); err != nil {
					return err
				}
				out.printf("%s %s.\n", done, ids[0])
				return nil
			})
		}),
	}
	from.add(cmd, "from")
	cmd.Flags().StringVar(&id, "backup", "", "the backup's `ID`, as the other commands take it")
	return cmd
}

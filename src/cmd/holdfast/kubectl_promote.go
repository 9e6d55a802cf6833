package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

func (k *kubectl) newPromote() *cobra.Command {
	var waiting waitFlags
	cmd := &cobra.Command{
		Use:     "promote NAME MEMBER",
		Short:   "Make a member of a Database its primary",
		Example: "  kubectl holdfast promote orders-db orders-db-1 --wait",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name a Database and one of its members")
			}
			return nil
		},
		ValidArgsFunction: k.completion(promotable),
		RunE: k.work(func(ctx context.Context, c *plugin.Cluster, args []string) error {
			if err := waiting.check(); err != nil {
				return err
			}
			return fault.Within(ctx, waiting.timeout, func(ctx context.Context) error {
				p, err := c.Promote(ctx, args[0], args[1], waiting.wait)
				switch {
				case p != nil && k.format.json:
					return cmp.Or(err, printJSON(k.out, p))
				case err != nil:
				case p.Promoted:
					k.out.printf("%s is the primary of %s.\n", p.Member, p.Name)
				default:
					k.out.printf("Asked for %s to be promoted; `kubectl holdfast status %s` tells the outcome.\n", p.Member, p.Name)
				}
				return err
			})
		}),
	}
	waiting.add(cmd, "switchover")
	return cmd
}

// promotable offers the Databases, and then the members of one but for its primary.
func promotable(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
	if len(args) != 1 {
		return databaseNames(ctx, c, args)
	}
	db, err := c.Database(ctx, args[0])
	if err != nil {
		return nil, err
	}
	var members []string
	for _, m := range db.Status.Members {
		if m.Name != db.Status.Primary {
			members = append(members, cobra.CompletionWithDesc(m.Name, describeMember(m)))
		}
	}
	return members, nil
}

func databaseNames(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
	if len(args) > 0 {
		return nil, nil
	}
	all, err := c.Databases(ctx)
	names := make([]string, len(all))
	for i, db := range all {
		names[i] = db.Name
	}
	return names, err
}

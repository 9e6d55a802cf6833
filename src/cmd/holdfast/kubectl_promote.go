package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

func (k *kubectl) newPromote() *cobra.Command {
	var waiting waitFlags
	cmd := &cobra.Command{
		Use:               "promote NAME MEMBER",
		Short:             "Make a member of a Database its primary",
		Example:           "  kubectl holdfast promote orders-db orders-db-1 --wait",
		Args:              exactArgs(2, "name a Database and one of its members"),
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
	others := seq.Filter(db.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name != db.Status.Primary })
	return seq.Map(others, func(m v1alpha1.MemberStatus) string { return cobra.CompletionWithDesc(m.Name, describeMember(m)) }), nil
}

func databaseNames(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
	if len(args) > 0 {
		return nil, nil
	}
	all, err := c.Databases(ctx)
	return seq.Map(all, func(db v1alpha1.Database) string { return db.Name }), err
}

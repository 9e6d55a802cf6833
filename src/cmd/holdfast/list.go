package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

func newList(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		keys   choiceFlags
		format format
		tables bool
	)
	cmd := &cobra.Command{
		Use:   "list --from REPO",
		Short: "List the backups, newest first, or the tables of one",
		Args:  noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			choice, err := keys.choice()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				if tables || choice.ID != "" {
					return listTables(ctx, out, s, choice, format)
				}
				catalog, err := s.Repository.Catalog(ctx)
				if err != nil {
					return err
				}
				logWarnings(out, backup.CatalogWarnings(catalog))
				if len(catalog) == 0 {
					warnOfWhereElse(ctx, out, s)
				}
				backups := output.DescribeAll(catalog)
				for i, b := range catalog {
					backups[i].Omissions = readOmissions(ctx, s, b, choice.Identities)
				}
				return printCatalog(out, backups, format)
			})
		}),
	}
	from.add(cmd, "from")
	keys.addIdentity(cmd)
	format.add(cmd)
	cmd.Flags().BoolVar(&tables, "tables", false, "list the tables of the newest good backup, with their rows and sums")
	cmd.Flags().StringVar(&keys.id, "backup", "", "list the tables of the backup with this `ID`")
	return cmd
}

func warnOfWhereElse(ctx context.Context, out *console, s backup.Service) {
	if hint := whereElse(ctx, s.Repository); hint != "" {
		out.log.Warn("this folder has no backup; " + hint)
	}
}

// tableList is the JSON output of list --tables. Its fields are a promise to scripts.
type tableList struct {
	Backup string            `json:"backup"`
	Tables []backup.TableSum `json:"tables"`
}

// listTables takes the newest good backup even after a database has shrunk, which is when people look.
func listTables(ctx context.Context, out *console, s backup.Service, choice backup.Choice, format format) error {
	if choice.ID == "" {
		catalog, err := s.Repository.Catalog(ctx)
		if err != nil {
			return err
		}
		newest, found := catalog.Newest(repository.Backup.Good)
		if choice.ID = newest.ID; !found {
			return fault.Errorf(fault.NoBackup, "the repository has no good backup")
		}
	}
	tables, err := s.Tables(ctx, choice.ID, choice.Identities)
	if err != nil {
		return err
	} else if format.json {
		return printJSON(out, tableList{choice.ID, tables})
	}
	out.printf("Backup %s:\n", choice.ID)
	table := out.table()
	fmt.Fprintln(table, "DATABASE\tTABLE\tROWS\tSUM\tNOTES")
	for _, t := range tables {
		sum, _ := t.Sum.MarshalText() // it never fails
		fmt.Fprintf(table, "%s\t%s\t%s\t%.8s\t%s\n", cell(t.Database), cell(t.Table), humanize.Comma(t.Rows), sum, t.Omitted)
	}
	return table.Flush()
}

// readOmissions never fails the list, which must work without a key.
func readOmissions(ctx context.Context, s backup.Service, b repository.Backup, keys repository.Identities) []engine.Omission {
	omissions, err := s.Repository.Omissions(ctx, b, keys)
	if err != nil && (len(keys) > 0 || fault.Of(err) != fault.KeyMissing) {
		s.Work.Log.Warn("the objects that were left out cannot be named", "backup", b.ID, "cause", err.Error())
	}
	return omissions
}

func printCatalog(out *console, backups []output.Backup, format format) error {
	if format.json {
		return printJSON(out, backups)
	}
	if len(backups) == 0 {
		out.printf("The repository has no backup.\n")
		return nil
	}
	table := out.table()
	fmt.Fprintln(table, "ID\tTIME\tSTATE\tROWS\tSIZE\tDATABASES\tNOTES")
	for _, b := range backups {
		names := seq.Map(b.Databases, func(d repository.Total) string { return d.Name })
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", b.ID, b.Time.UTC().Format(time.RFC3339), b.State,
			humanize.Comma(b.Rows), size(b.Bytes), engine.Some(names), strings.Join(notesOn(b), ", "))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, b := range backups {
		if leftOut := seq.Filter(b.Omissions, func(o engine.Omission) bool { return o.Class != engine.MadeEmpty }); len(leftOut) > 0 {
			out.printf("The restore test of %s left out %s.\n", b.ID, backup.NameOmissions(leftOut, len(b.Databases) > 1))
		}
	}
	return nil
}

func notesOn(b output.Backup) []string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(len(b.Recipients) > 0, "encrypted")
	note(b.Physical, "physical")
	note(b.OnDemand, "on demand")
	note(b.Pinned, "pinned")
	note(b.Base, "base")
	note(b.Hold != nil, "held")
	note(b.Error != "", "unreadable")
	if v := b.Verification; v != nil {
		note(v.Reason != fault.RowsMatch && b.State != report.Incomplete, string(v.Reason))
	}
	return notes
}

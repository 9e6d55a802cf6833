package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// listedBackup is a backup in JSON output. Its fields are a promise to scripts.
type listedBackup struct {
	ID           string              `json:"id"`
	Time         time.Time           `json:"time"`
	State        report.State        `json:"state"`
	Good         bool                `json:"good"`
	Rows         int64               `json:"rows"`
	Bytes        int64               `json:"bytes"`
	Databases    []repository.Total  `json:"databases"`
	Source       engine.Info         `json:"source"`
	Recipients   []string            `json:"recipients"`
	Verification *repository.Verdict `json:"verification"`
	OnDemand     bool                `json:"onDemand"`
	Pinned       bool                `json:"pinned"`
	Hold         *repository.Hold    `json:"hold,omitempty"`
	// Error says why the manifest or the verdict cannot be read.
	Error string `json:"error,omitempty"`
	// Omissions are what its verification left out. An encrypted backup shows them only to its key.
	Omissions []engine.Omission `json:"omissions,omitempty"`
	// Warnings are those of the run that has just taken it.
	Warnings []fault.Problem `json:"warnings,omitempty"`
}

func listed(b repository.Backup) listedBackup {
	l := listedBackup{
		ID: b.ID, Time: b.Time, State: backup.StateOf(b), Good: b.Good(), Rows: b.Rows, Bytes: b.Bytes,
		Databases: append([]repository.Total{}, b.Databases...), Source: b.Source, Recipients: append([]string{}, b.Recipients...),
		Verification: b.Verdict, OnDemand: b.OnDemand, Pinned: b.Pinned, Hold: b.Hold,
	}
	if b.Refused != nil {
		l.Error = b.Refused.Error()
	}
	return l
}

func newList(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		keys   choiceFlags
		format format
	)
	cmd := &cobra.Command{
		Use:   "list --from REPO",
		Short: "List the backups, newest first",
		Args:  noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			choice, err := keys.choice()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				catalog, err := s.Repository.Catalog(ctx)
				if err != nil {
					return err
				}
				logWarnings(out, backup.Concerns(catalog))
				if len(catalog) == 0 {
					if hint := whereElse(ctx, s.Repository); hint != "" {
						out.log.Warn("this folder has no backup; " + hint)
					}
				}
				backups := listAll(catalog)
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
	return cmd
}

// readOmissions never fails the list, which must work without a key.
func readOmissions(ctx context.Context, s backup.Service, b repository.Backup, keys repository.Identities) []engine.Omission {
	omissions, err := s.Repository.Omissions(ctx, b, keys)
	if err != nil && (len(keys) > 0 || fault.Of(err) != fault.KeyMissing) {
		s.Work.Log.Warn("the objects that were left out cannot be named", "backup", b.ID, "cause", err.Error())
	}
	return omissions
}

func listAll(catalog repository.Catalog) []listedBackup {
	backups := make([]listedBackup, len(catalog))
	for i, b := range catalog {
		backups[i] = listed(b)
	}
	return backups
}

func printCatalog(out *console, backups []listedBackup, format format) error {
	if format.json {
		return printJSON(out, backups)
	}
	if len(backups) == 0 {
		out.printf("The repository has no backup.\n")
		return nil
	}
	table := tabwriter.NewWriter(out.results(), 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "ID\tTIME\tSTATE\tROWS\tSIZE\tDATABASES\tNOTES")
	for _, b := range backups {
		names := make([]string, len(b.Databases))
		for i, d := range b.Databases {
			names[i] = d.Name
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", b.ID, b.Time.UTC().Format(time.RFC3339), b.State,
			humanize.Comma(b.Rows), size(b.Bytes), engine.Some(names), strings.Join(b.notes(), ", "))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, b := range backups {
		if len(b.Omissions) > 0 {
			out.printf("The restore test of %s left out %s.\n", b.ID, backup.NameOmissions(b.Omissions, len(b.Databases) > 1))
		}
	}
	return nil
}

func (b listedBackup) notes() []string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(len(b.Recipients) > 0, "encrypted")
	note(b.OnDemand, "on demand")
	note(b.Pinned, "pinned")
	note(b.Hold != nil, "held")
	note(b.Error != "", "unreadable")
	if v := b.Verification; v != nil {
		note(v.Reason != fault.RowsMatch && b.State != report.Incomplete, string(v.Reason))
	}
	return notes
}

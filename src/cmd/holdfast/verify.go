package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

func newVerify(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		which  choiceFlags
		format format
		check  scratchFlags
	)
	cmd := &cobra.Command{
		Use:   "verify --from REPO",
		Short: "Restore a backup into a scratch server, compare its rows, and store the verdict",
		Args:  noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			choice, err := which.choice()
			if err != nil {
				return err
			}
			how, err := check.verification()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				verified, err := s.Verify(ctx, choice.ID, choice.Identities, how)
				if err != nil {
					return err
				}
				stored, err := s.Repository.Find(ctx, verified.Verdict.ID)
				if err != nil {
					return err
				}
				return cmp.Or(printVerification(out, verified, stored, format), errIfIncomplete(verified.Verdict, verified.Omissions, how))
			})
		}),
	}
	from.add(cmd, "from")
	from.addJobs(cmd)
	which.add(cmd, "the newest, good or not")
	format.add(cmd)
	check.add(cmd)
	cmd.Flags().StringVar(&check.mode, "mode", string(backup.ByRestore), "restore, or checksum: only read every object back, which needs no key")
	complete(cmd, "mode", string(backup.ByRestore), string(backup.ByChecksum))
	return cmd
}

// verification is the JSON output of verify. Its fields are a promise to scripts.
type verification struct {
	*repository.Verdict
	Omissions []engine.Omission `json:"omissions,omitempty"`
	Warnings  []fault.Problem   `json:"warnings,omitempty"`
}

// printVerification tells of a verification that passed. That need not make the backup good, as checksums
// do not undo what a restore has found.
func printVerification(out *console, v backup.Verified, stored repository.Backup, format format) error {
	if earlier := stored.Verdict; earlier != nil && !stored.Good() {
		stillBad := []fault.Problem{{
			Reason: earlier.Reason, Message: "this backup has failed a restore, and only one that passes makes it good: " + earlier.Message,
		}}
		logWarnings(out, stillBad)
		v.Warnings = append(v.Warnings, stillBad...)
	}
	if format.json {
		return printJSON(out, verification{v.Verdict, v.Omissions, v.Warnings})
	}
	out.printf("Backup %s.\n", v.Verdict.ID)
	if stored.Good() {
		printVerdict(out, v.Verdict.Reason, v.Verdict.Message)
	} else {
		out.printf("Its checksums match, but it is still not good.\n")
	}
	output.PrintOmissions(out.results(), v.Omissions)
	output.PrintWarnings(out.results(), v.Warnings)
	return nil
}

// errIfIncomplete gives the exit code and the last line for a backup that is good, but incomplete.
func errIfIncomplete(verdict *repository.Verdict, omissions []engine.Omission, how backup.Verification) error {
	if verdict.Reason != fault.Incomplete {
		return nil
	}
	return fault.Errorf(fault.Incomplete, "backup %s has every row, but a restore needs --keep-going for %s; "+
		"fix that in the source, or accept it with --ignore-object", verdict.ID, backup.NameOmissions(how.Rejected(omissions), false))
}

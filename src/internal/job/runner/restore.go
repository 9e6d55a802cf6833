package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

func (c *Runner) planRestore(ctx context.Context, spec job.Spec, r *report.Report) error {
	opts, err := restoreOptions(spec)
	if err != nil {
		return err
	}
	return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
		if files := spec.Restore.Files; files != nil {
			chosen, err := s.PlanFiles(ctx, backup.FilesOptions{RestoreOptions: opts})
			recordRestore(r, chosen)
			r.Restore.Files = chosen.Replay != nil && chosen.Replay.Major == files.Major && chosen.Replay.Origin == files.Origin
			return err
		}
		chosen, plan, err := s.PlanRestore(ctx, opts)
		recordRestore(r, chosen)
		r.Restore.ToolsMajor, r.Restore.Blocked = plan.ToolsMajor, plan.Blocked
		return err
	})
}

func (c *Runner) restore(ctx context.Context, spec job.Spec, r *report.Report) error {
	opts, err := restoreOptions(spec)
	if err != nil {
		return err
	}
	return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
		var restored backup.Restored
		if files := spec.Restore.Files; files != nil {
			restored, err = s.RestoreFiles(ctx, backup.FilesOptions{RestoreOptions: opts, Directory: files.Directory, Overwrite: true})
		} else {
			restored, err = s.Restore(ctx, opts)
		}
		recordRestore(r, restored)
		output.PrintRestored(c.Out, restored)
		const keepGoing = "a new DatabaseRestore with `onError: Continue`"
		remedies := output.RestoreRemedies{KeepGoing: keepGoing, AcceptLoss: keepGoing + " and `from.backupID: " + restored.BackupID + "`"}
		return remedies.Add(err, restored, opts)
	})
}

func restoreOptions(spec job.Spec) (backup.RestoreOptions, error) {
	want := spec.Restore
	choice := backup.Choice{ID: spec.BackupID, Before: want.Before, At: want.At, Latest: want.Latest}
	opts := backup.RestoreOptions{Choice: choice, Options: want.Options}
	opts.KeepGoing = want.KeepGoing || want.AcceptLoss
	var err error
	if want.Identities != nil {
		if opts.Identities, err = readIdentities(*want.Identities); err != nil {
			return opts, err
		}
	}
	if want.Mask != nil {
		if opts.Masker, err = newMasker(*want.Mask); err != nil {
			return opts, err
		}
	}
	if want.Files == nil {
		opts.Target, err = endpoint.Resolve(spec.Connection)
	}
	return opts, err
}

func newMasker(m job.Mask) (*mask.Masker, error) {
	if m.Key == nil {
		return mask.New(m.Rules, "")
	}
	values, err := endpoint.ReadMount(*m.Key)
	if err != nil {
		return nil, err
	}
	name := job.MaskKeyName
	if len(values) == 1 {
		name = slices.Collect(maps.Keys(values))[0]
	}
	key := endpoint.PlainText(values[name])
	if strings.TrimSpace(key) == "" {
		return nil, fault.Errorf(fault.SecretInvalid, "Secret %q must have the masking key as its only value, or under the name %s",
			m.Key.Name, job.MaskKeyName)
	}
	return mask.New(m.Rules, key)
}

// readIdentities takes every private key in a Secret, which may hold the public ones beside them.
func readIdentities(secret endpoint.Mount) (repository.Identities, error) {
	values, err := endpoint.ReadMount(secret)
	if err != nil {
		return nil, err
	}
	var all repository.Identities
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		identities, err := repository.ParseIdentities(endpoint.PlainText(values[key]))
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
		all = append(all, identities...)
	}
	if len(all) == 0 {
		return nil, fault.Errorf(fault.SecretInvalid, "Secret %q has no age private key: %w", secret.Name, errors.Join(problems...))
	}
	return all, nil
}

func recordRestore(r *report.Report, restored backup.Restored) {
	r.Server, r.BackupID = reportedServer(restored.Server), restored.BackupID
	r.Warnings = restored.Warnings
	if len(restored.Omissions) > 0 {
		r.Warnings = append([]fault.Problem{{Reason: fault.Incomplete, Message: output.DescribeOmissions(restored)}}, r.Warnings...)
	}
	r.Restore = &report.Restore{Already: restored.Already, BackupTime: restored.BackupTime, MarksLost: restored.MarksLost}
	if replay := restored.Replay; replay != nil {
		r.Restore.ReplayMajor, r.Restore.ReplayBytes = replay.Major, replay.Bytes
	}
	for _, d := range restored.Databases {
		r.Restore.Databases = append(r.Restore.Databases, report.Restored{Name: d.Database, Rows: d.Rows, Displaced: d.Displaced})
		r.Restore.Rows += d.Rows
	}
}

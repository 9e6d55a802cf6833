package runner

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

func wait(ctx context.Context, _ job.Spec, _ *report.Report) error {
	<-ctx.Done()
	return nil
}

// export tells of a failure in its result, which is all that the plugin goes by.
func (c *Runner) export(ctx context.Context) error {
	var result job.ExportResult
	out := bufio.NewWriterSize(store.WriterFunc(func(p []byte) (int, error) {
		n, err := c.Out.Write(p)
		result.Bytes += int64(n)
		return n, err
	}), 64<<10)
	spec, err := job.Decode(os.Getenv(job.SpecVariable))
	var opts backup.ExportOptions
	if err == nil {
		opts, err = c.exportOptions(spec)
	}
	if err == nil {
		err = c.withRepository(ctx, spec.Repository, func(s backup.Service) error { return s.Export(ctx, opts, out) })
	}
	result.Failure = problemOf(cmp.Or(err, out.Flush()))
	return printLine(c.Errors, job.ExportPrefix, result)
}

func (c *Runner) exportOptions(spec job.Spec) (opts backup.ExportOptions, err error) {
	var want job.ExportRequest
	// An older program must not ignore an instruction, such as to mask.
	decoder := json.NewDecoder(c.In)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&want); err != nil {
		return opts, fmt.Errorf("read the request: %w", err)
	}
	opts.Choice = backup.Choice{ID: want.BackupID, Before: want.Before, At: want.At, Latest: want.Latest}
	opts.Database, opts.Tables = want.Database, want.Tables
	if spec.Restore.Identities != nil {
		if opts.Identities, err = readIdentities(*spec.Restore.Identities); err != nil {
			return opts, err
		}
	}
	for _, text := range want.Identities {
		identities, err := repository.ParseIdentities(text)
		if err != nil {
			return opts, err
		}
		opts.Identities = append(opts.Identities, identities...)
	}
	if want.Masked {
		opts.Masker, err = mask.New(want.MaskRules, string(want.MaskKey))
	}
	return opts, err
}

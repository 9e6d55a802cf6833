package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Export is what to print, and how its pod is reached.
type Export struct {
	job.ExportRequest
	// IdentitySecret names a Secret with age private keys, if any.
	IdentitySecret string
	Config         Config
	Timeout        time.Duration
}

// Export writes a backup as SQL. A pod reads the store, and kubectl exec carries the rows, so they are in no log.
func (c *Cluster) Export(ctx context.Context, b *v1alpha1.DatabaseBackup, e Export, to io.Writer) error {
	if b.Status.Server == nil {
		return fault.Errorf(fault.NoBackup, "no Job of DatabaseBackup %q has reached its server, so the tools that it needs are not known; "+
			"use `holdfast export` with the store's credentials", b.Name)
	}
	replays := !e.At.IsZero() || e.Latest || b.Spec.Method == v1alpha1.MethodPhysical
	if replays && b.Settings().Verify.Mode == v1alpha1.VerifyChecksum {
		return fault.Errorf(fault.Unsupported, "this export needs a replay, and with verify.mode Checksum the pods of DatabaseBackup %q have "+
			"no scratch server; restore into a new database, or use `holdfast export` with the store's credentials", b.Name)
	}
	if _, err := exec.LookPath("kubectl"); err != nil {
		return fault.Errorf(fault.ToolMissing, "the rows come by way of kubectl: %w", err)
	}
	// An older backup may be a physical one.
	mayReplay := (e.BackupID != "" || !e.Before.IsZero()) && b.Status.Streamer != nil
	waiting := catalogJob{command: job.CommandWait, timeout: e.Timeout, identitySecret: e.IdentitySecret, replays: replays || mayReplay}
	return c.runCatalogJob(ctx, b, waiting, func(pod string) error {
		request, err := json.Marshal(e.ExportRequest)
		if err != nil {
			return err
		}
		command := append(e.Config.execCommand(c.Namespace), pod, "--", job.InstalledProgram, "job", job.CommandExport)
		var received int64
		var messages bytes.Buffer
		run := exec.CommandContext(ctx, command[0], command[1:]...)
		run.Stdin, run.Stderr = bytes.NewReader(request), &messages
		var writeErr error
		run.Stdout = store.WriterFunc(func(p []byte) (n int, _ error) {
			n, writeErr = to.Write(p)
			received += int64(n)
			return n, writeErr
		})
		err = run.Run()
		return cmp.Or(writeErr, context.Cause(ctx), c.judgeExport(messages.String(), received, err))
	})
}

// judgeExport passes the export's warnings on. It trusts no exit code, as kubectl may take a lost connection for the end.
func (c *Cluster) judgeExport(messages string, received int64, exit error) error {
	var result *job.ExportResult
	var complaints []string
	for line := range strings.Lines(messages) {
		var record struct{ Level, Msg string }
		if encoded, found := strings.CutPrefix(line, job.ExportPrefix); found {
			_ = json.Unmarshal([]byte(encoded), &result) // half a line is no result
		} else if json.Unmarshal([]byte(line), &record) != nil {
			complaints = append(complaints, strings.TrimSpace(line))
		} else if record.Level == slog.LevelWarn.String() {
			c.log.Warn(record.Msg)
		}
	}
	switch {
	case result != nil && result.Failure != nil:
		return fault.Errorf(result.Failure.Reason, "%s", result.Failure.Message)
	case result == nil || result.Bytes != received:
		cause := cmp.Or(exit, errors.New("the connection was lost"))
		return fault.Errorf(ClusterFailed, "the export ended early, after %d bytes: %s", received, cmp.Or(strings.Join(complaints, "; "), cause.Error()))
	}
	return nil
}

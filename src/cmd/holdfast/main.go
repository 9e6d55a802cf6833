// Command holdfast backs up, verifies and restores databases. It is also what runs in the operator's Jobs,
// and under the name kubectl-holdfast, a plugin for kubectl.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	_ "time/tzdata" // the stock images may have no time zones

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/roots"
	"github.com/holdfast-db/holdfast/src/internal/version"
)

func main() {
	limitHeap()
	roots.Install()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process without cleaning up
	os.Exit(execute(ctx, os.Args[0], os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, program string, args []string, stdout, stderr io.Writer) int {
	out := newConsole(stdout, stderr)
	root := rootFor(program, args, out)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, ran := errors.AsType[workError](err); !ran {
		err = fault.Errorf(fault.InvalidInput, "%w; see `%s --help`", err, cmd.CommandPath())
	} else if ctx.Err() != nil {
		err = fault.With(fault.Interrupted, err)
	}
	out.fail(err)
	return exitCode(err)
}

// rootFor picks the commands by the name that the program was run under.
func rootFor(program string, args []string, out *console) *cobra.Command {
	var root *cobra.Command
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "kubectl-holdfast":
		root = newPluginRoot(out)
	case "kubectl_complete-holdfast":
		root, args = newPluginRoot(out), append([]string{cobra.ShellCompRequestCmd}, args...)
	default:
		root = newRoot(out)
	}
	root.SetArgs(args)
	return root
}

func newRoot(out *console) *cobra.Command {
	root := &cobra.Command{
		Use:           "holdfast",
		Short:         "Back up databases, and prove that the backups restore",
		Long:          "Back up databases, and prove that the backups restore.\n\n" + exitCodeHelp(),
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newBackup(out), newRestore(out), newList(out), newVerify(out), newExport(out), newDiff(out), newReport(out), newMask(out),
		newStream(out), newWindow(out), newPrune(out), newJob(out), newInstance(out), newPooler(out),
		newPinning(out, "pin", "Keep a backup until it is unpinned", "Pinned", backup.Service.Pin),
		newPinning(out, "unpin", "Release a pinned or held backup to retention", "Unpinned", backup.Service.Unpin),
	)
	return root
}

// workError is the failure of a command that was understood, as opposed to cobra's complaints.
type workError struct{ error }

func (e workError) Unwrap() error { return e.error }

// work adapts a command's body to cobra.
func work(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := body(cmd.Context(), args); err != nil {
			return workError{err}
		}
		return nil
	}
}

// noArgs does not echo a stray argument, which is often a URL with a password.
func noArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("this command takes only flags, and got %d other arguments", len(args))
	}
	return nil
}

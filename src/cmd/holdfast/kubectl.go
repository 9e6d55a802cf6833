package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/version"
)

// completionTimeout keeps a cluster that does not answer from hanging the shell.
const completionTimeout = 5 * time.Second

// kubectl is what the plugin's commands share.
type kubectl struct {
	out    *console
	config plugin.Config
	format format
}

func newPluginRoot(out *console) *cobra.Command {
	const short = "Work with the Databases and backups in a cluster, by the names of their resources"
	k := &kubectl{out: out}
	root := &cobra.Command{
		Use:           "kubectl-holdfast",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl holdfast"},
		Short:         short,
		Long:          short + ".\n\n" + exitCodeHelp(),
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own script completes its plugins
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)

	flags := root.PersistentFlags()
	flags.StringVar(&k.config.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as for kubectl)")
	flags.StringVar(&k.config.Context, "context", "", "the kubeconfig's context (default: the current one)")
	flags.StringVarP(&k.config.Namespace, "namespace", "n", "", "the namespace (default: the context's)")
	completeWith(root, "kubeconfig", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	completeWith(root, "context", func(_ *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
		names, _ := k.config.Contexts()
		return offer(names, begun)
	})
	completeWith(root, "namespace", k.completion(func(ctx context.Context, c *plugin.Cluster, _ []string) ([]string, error) {
		return c.Namespaces(ctx)
	}))

	for _, cmd := range []*cobra.Command{k.newStatus(), k.newBackup(), k.newList(), k.newRestore(), k.newPromote(),
		k.newPinning("pin", "Keep a backup until it is unpinned", "Pinned", true),
		k.newPinning("unpin", "Release a pinned or held backup to retention", "Unpinned", false)} {
		k.format.add(cmd)
		root.AddCommand(cmd)
	}
	root.AddCommand(k.newSQL(), k.newExport(), k.newReport())
	return root
}

// work adapts the body of a command that needs the cluster.
func (k *kubectl) work(body func(context.Context, *plugin.Cluster, []string) error) func(*cobra.Command, []string) error {
	return work(func(ctx context.Context, args []string) error {
		cluster, err := plugin.Connect(k.config, k.out.log)
		if err != nil {
			return err
		}
		return body(ctx, cluster, args)
	})
}

func (k *kubectl) logWarnings(warnings []v1alpha1.Problem) {
	for _, w := range warnings {
		k.out.log.Warn(w.Message, "reason", w.Reason)
	}
}

// exactArgs is cobra.ExactArgs with words of its own.
func exactArgs(n int, usage string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != n {
			return errors.New(usage)
		}
		return nil
	}
}

var nameArg = exactArgs(1, "name one DatabaseBackup")

var errKeyAsSecretName = fault.Errorf(fault.InvalidInput, "--identity-secret takes the name of a Secret, not the key itself")

// waitFlags say whether a command follows what it has asked for.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) add(cmd *cobra.Command, what string) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait for the "+what+" to end, and print its result")
	cmd.Flags().Var((*span)(&f.timeout), "timeout", "stop waiting after this long; the "+what+" goes on")
}

func (f *waitFlags) check() error {
	if f.timeout > 0 && !f.wait {
		return fault.Errorf(fault.InvalidInput, "--timeout needs --wait")
	}
	return nil
}

// candidates returns what may follow args.
type candidates func(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error)

// completion offers nothing on an error, which would only garble the command line.
func (k *kubectl) completion(from candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var all []string
		if cluster, err := plugin.Connect(k.config, slog.New(slog.DiscardHandler)); err == nil {
			all, _ = from(ctx, cluster, args)
		}
		return offer(all, begun)
	}
}

func offer(all []string, begun string) ([]string, cobra.ShellCompDirective) {
	return seq.Filter(all, func(candidate string) bool { return strings.HasPrefix(candidate, begun) }), cobra.ShellCompDirectiveNoFileComp
}

func backupNames(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
	if len(args) > 0 {
		return nil, nil
	}
	all, err := c.Backups(ctx)
	return seq.Map(all, func(b v1alpha1.DatabaseBackup) string { return b.Name }), err
}

// fromStatus completes from the DatabaseBackup that has been named, as a Job would take too long.
func fromStatus(pick func(v1alpha1.DatabaseBackupStatus) []string) candidates {
	return func(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
		if len(args) != 1 {
			return nil, nil
		}
		b, err := c.Backup(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return pick(b.Status), nil
	}
}

func backupIDs(status v1alpha1.DatabaseBackupStatus) []string {
	return seq.Map(status.Backups, func(b v1alpha1.Backup) string {
		return cobra.CompletionWithDesc(b.ID, fmt.Sprintf("%s, %d rows", b.State, b.Rows))
	})
}

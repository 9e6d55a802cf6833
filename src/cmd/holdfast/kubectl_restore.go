package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

// backupChoiceTimeout is how long a replacement that is not waited for stays to name its backup.
const backupChoiceTimeout = 2 * time.Minute

type pluginRestore struct {
	*kubectl
	which   choiceFlags
	what    restoreFlags
	waiting waitFlags

	name, identitySecret, targetSecret string
	dryRun                             bool
}

func (k *kubectl) newRestore() *cobra.Command {
	c := &pluginRestore{kubectl: k}
	cmd := &cobra.Command{
		Use:   "restore NAME",
		Short: "Create a DatabaseRestore from a DatabaseBackup",
		Example: `  kubectl holdfast restore orders --database orders=orders_copy --wait
  kubectl holdfast restore orders --table public.invoices --replace --before 2026-01-02T15:04:05Z --dry-run > restore.yaml`,
		Args:              nameArg,
		ValidArgsFunction: k.completion(backupNames),
		RunE:              k.work(c.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&c.which.id, "backup", "", "the backup's `ID` (default: the newest good one)")
	c.which.addTimes(cmd)
	c.what.add(cmd)
	flags.StringVar(&c.identitySecret, "identity-secret", "", "the `name` of a Secret with age private keys")
	flags.StringVar(&c.targetSecret, "target-secret", "",
		"the `name` of the target's connection Secret (default: the server that was backed up)")
	flags.StringVar(&c.name, "name", "", "the DatabaseRestore's name (default: a new one)")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the manifest, and create nothing")
	c.waiting.add(cmd, "restore")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	completeWith(cmd, "backup", k.completion(fromStatus(backupIDs)))
	completeWith(cmd, "database", k.completion(fromStatus(func(s v1alpha1.DatabaseBackupStatus) []string { return s.Databases })))
	return cmd
}

func (c *pluginRestore) run(ctx context.Context, cluster *plugin.Cluster, args []string) error {
	spec, err := c.spec()
	if err = cmp.Or(err, c.waiting.check()); err != nil {
		return err
	}
	b, err := cluster.Backup(ctx, args[0])
	if err != nil {
		return err
	}
	if c.targetSecret != "" {
		if spec.Connection, err = cluster.Target(ctx, b, c.targetSecret); err != nil {
			return err
		}
	}
	manifest := plugin.NewManifest(b, c.name, spec)
	if c.dryRun {
		return c.printManifest(manifest)
	}
	r, err := cluster.Restore(ctx, manifest)
	if err != nil {
		return err
	}
	if !c.format.json {
		c.out.printf("Created DatabaseRestore %s.\n", r.Name)
	}
	r, err = c.await(ctx, cluster, r)
	if c.format.json {
		r.TypeMeta, r.ManagedFields = manifest.TypeMeta, nil
		return cmp.Or(err, printJSON(c.out, r))
	}
	c.logWarnings(r.Status.Warnings)
	c.printStatus(r.Status)
	return err
}

func (c *pluginRestore) await(
	ctx context.Context, cluster *plugin.Cluster, r *v1alpha1.DatabaseRestore,
) (*v1alpha1.DatabaseRestore, error) {
	limit := c.waiting.timeout
	if !c.waiting.wait {
		if !c.what.Replace || r.Spec.From.BackupID != "" {
			return r, nil
		}
		limit = backupChoiceTimeout
	}
	err := fault.Within(ctx, limit, func(ctx context.Context) (err error) {
		r, err = cluster.AwaitRestore(ctx, r, !c.waiting.wait)
		return err
	})
	if !c.waiting.wait && fault.Of(err) == fault.TimedOut {
		c.out.log.Warn(fmt.Sprintf("no backup is chosen yet; `kubectl get dbrestore %s` will name it", r.Name))
		return r, nil
	}
	return r, err
}

func (c *pluginRestore) spec() (spec v1alpha1.DatabaseRestoreSpec, err error) {
	choice, err := c.which.choice()
	if err != nil {
		return spec, err
	}
	spec.From = v1alpha1.RestoreSource{BackupID: choice.ID, IdentitySecretName: v1alpha1.ObjectName(c.identitySecret)}
	if !choice.Before.IsZero() {
		spec.From.Before = new(metav1.NewTime(choice.Before))
	}
	if choice.Latest {
		spec.From.At = v1alpha1.Latest
	} else if !choice.At.IsZero() {
		spec.From.At = choice.At.UTC().Format(time.RFC3339Nano)
	}
	opts, err := c.what.options()
	if err != nil {
		return spec, err
	}
	for _, d := range opts.Databases {
		spec.Databases = append(spec.Databases, v1alpha1.RestoreDatabase(d))
	}
	spec.Tables, spec.Disconnect = opts.Tables, opts.Disconnect
	if opts.Replace {
		spec.IfExists = v1alpha1.IfExistsReplace
	}
	if opts.KeepGoing {
		spec.OnError = v1alpha1.OnErrorContinue
	}
	if opts.OwnAll {
		spec.Ownership = v1alpha1.OwnershipTarget
	}
	return spec, c.checkSecretNames()
}

// checkSecretNames keeps a credential that was given by mistake out of the manifest.
func (c *pluginRestore) checkSecretNames() error {
	switch {
	case holdsPrivateKey(c.identitySecret):
		return errKeyAsSecretName
	case strings.Contains(c.targetSecret, "://"):
		return fault.Errorf(fault.InvalidInput, "--target-secret takes the name of a Secret; put the URL in its uri key")
	}
	return nil
}

func (c *pluginRestore) printManifest(m plugin.Manifest) error {
	if from := m.Spec.From; c.what.Replace && from.BackupID == "" && from.Before == nil && (from.At == "" || from.At == v1alpha1.Latest) {
		c.out.log.Warn("this replaces the target with whichever backup is the newest when it is applied; give --backup to fix one")
	}
	if c.format.json {
		return printJSON(c.out, m)
	}
	text, err := yaml.Marshal(m)
	c.out.printf("%s", text)
	return err
}

func (c *pluginRestore) printStatus(s v1alpha1.DatabaseRestoreStatus) {
	if s.AlreadyRestored {
		c.out.printf("This restore was done before, so nothing was changed.\n")
		return
	}
	if s.BackupTime != nil {
		c.out.printf("It uses backup %s, from %s.\n", s.BackupID, when(s.BackupTime, time.Now(), ""))
	}
	for _, d := range s.Databases {
		// A restore that went past damage has loaded rows that could not be compared.
		if plugin.HasOmissions(s.Warnings) {
			c.out.printf("Restored %q with %s rows.\n", d.Name, humanize.Comma(d.Rows))
		} else {
			c.out.printf("Restored %q: all %s rows match the source.\n", d.Name, humanize.Comma(d.Rows))
		}
		output.PrintDisplaced(c.out.results(), d.Displaced)
	}
}

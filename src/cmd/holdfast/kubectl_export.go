package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

const defaultExportTimeout = 6 * time.Hour

func (k *kubectl) newExport() *cobra.Command {
	var (
		what           exportFlags
		identitySecret string
	)
	cmd := k.withCatalogJob(&cobra.Command{
		Use:               "export NAME",
		Short:             "Print a backup as plain SQL, with no credentials for its store",
		Example:           "  kubectl holdfast export orders --table public.invoices > invoices.sql",
		Args:              nameArg,
		ValidArgsFunction: k.completion(backupNames),
	}, defaultExportTimeout, func(ctx context.Context, e catalogJobArgs, _ []string) error {
		if holdsPrivateKey(identitySecret) {
			return errKeyAsSecretName
		}
		request, err := what.request()
		if err != nil {
			return err
		}
		export := plugin.Export{ExportRequest: request, IdentitySecret: identitySecret, Config: k.config, Timeout: e.timeout}
		return e.cluster.Export(ctx, e.backup, export, k.out.results())
	})
	what.add(cmd)
	cmd.Flags().StringVar(&identitySecret, "identity-secret", "", "the `name` of a Secret with age private keys")
	completeWith(cmd, "backup", k.completion(fromStatus(backupIDs)))
	return cmd
}

func (f *exportFlags) request() (job.ExportRequest, error) {
	choice, err := f.which.choice()
	if err != nil {
		return job.ExportRequest{}, err
	}
	rules, key, err := f.masking.read()
	return job.ExportRequest{
		BackupID: choice.ID, Before: choice.Before, At: choice.At, Latest: choice.Latest, Database: f.database, Tables: f.tables,
		Identities: f.which.identityTexts, Masked: f.masking.wanted(), MaskRules: rules, MaskKey: []byte(key),
	}, err
}

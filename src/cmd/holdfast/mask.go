package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
)

// maxRulesBytes has room for mask.MaxRules.
const maxRulesBytes = 4 << 20

// maskFlags name the files of the masking rules and their key.
type maskFlags struct {
	cmd                *cobra.Command
	rulesFile, keyFile string
}

func (f *maskFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.rulesFile, "mask", "", "mask the rows by the rules in this YAML `file`")
	cmd.Flags().StringVar(&f.keyFile, "mask-key", "", "a `file` that holds the masking key; the same key gives the same results")
}

// wanted goes by the flag, so that a script's empty variable gives an error and not the real rows.
func (f *maskFlags) wanted() bool { return f.cmd.Flags().Changed("mask") }

func (f *maskFlags) read() (rules []mask.Rule, key string, err error) {
	if !f.wanted() {
		if f.cmd.Flags().Changed("mask-key") {
			err = fault.Errorf(fault.InvalidInput, "--mask-key needs --mask")
		}
		return nil, "", err
	}
	text, err := readFile("--mask", f.rulesFile, maxRulesBytes)
	if err != nil {
		return nil, "", err
	}
	if f.keyFile != "" {
		if key, err = readFile("--mask-key", f.keyFile, endpoint.MaxFileBytes); err != nil {
			return nil, "", err
		} else if strings.TrimSpace(key) == "" {
			return nil, "", fault.Errorf(fault.InvalidInput, "--mask-key: the file is empty; make a key with `openssl rand -base64 32`")
		}
	}
	if rules, err = mask.ParseRules(text); err == nil {
		err = mask.Check(rules, key != "")
	}
	if err != nil {
		return nil, "", fmt.Errorf("--mask %s: %w", f.rulesFile, err)
	}
	return rules, key, nil
}

// masker is nil without --mask.
func (f *maskFlags) masker() (*mask.Masker, error) {
	rules, key, err := f.read()
	if err != nil || !f.wanted() {
		return nil, err
	}
	return mask.New(rules, key)
}

func newMask(out *console) *cobra.Command {
	var (
		from      repositoryFlags
		which     choiceFlags
		databases []string
	)
	draft := &cobra.Command{
		Use:     "init --from REPO",
		Short:   "Print a first draft of masking rules, from a backup's schema",
		Example: "  holdfast mask init --from s3://backups/orders > mask.yaml",
		Args:    noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			choice, err := which.choice()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error { return s.DraftMask(ctx, choice, databases, out.results()) })
		}),
	}
	from.add(draft, "from")
	which.add(draft, "the newest good one")
	draft.Flags().StringArrayVar(&databases, "database", nil, "draft rules for this database; may be repeated (default: all)")
	cmd := &cobra.Command{Use: "mask", Short: "Work with masking rules"}
	cmd.AddCommand(draft)
	return cmd
}

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

func (k *kubectl) newSQL() *cobra.Command {
	var session plugin.SQLSession
	cmd := &cobra.Command{
		Use:   "sql NAME [-- CLIENT ARGUMENTS]",
		Short: "Open psql or mysql on the primary of a Database, as its superuser",
		Example: "  kubectl holdfast sql orders-db\n" +
			"  kubectl holdfast sql orders-db --database search -- --command 'SELECT count(*) FROM pages'",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return errors.New("name one Database, and put the client's arguments after --")
			}
			return nil
		},
		ValidArgsFunction: k.completion(databaseNames),
		RunE: k.work(func(ctx context.Context, c *plugin.Cluster, args []string) error {
			db, err := c.Database(ctx, args[0])
			if err != nil {
				return err
			}
			session.Arguments = args[1:]
			session.Terminal = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
			command, err := session.Command(k.config, db)
			if err != nil {
				return err
			}
			program, err := exec.LookPath(command[0])
			if err != nil {
				return fault.Errorf(fault.InvalidInput, "the session is opened by kubectl: %w", err)
			}
			// The client then has the terminal and its signals, and gives the exit code.
			return syscall.Exec(program, command, os.Environ())
		}),
	}
	cmd.Flags().StringVarP(&session.Database, "database", "d", "", "the database to connect to (default: the Database's spec.database)")
	return cmd
}

package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/mysql"
	"github.com/holdfast-db/holdfast/src/internal/instance/pooler"
	"github.com/holdfast-db/holdfast/src/internal/instance/postgres"
)

func newInstance(out *console) *cobra.Command {
	return &cobra.Command{
		Use:    contract.Command,
		Short:  "What runs in a Database's pods",
		Hidden: true,
		Args:   noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			config, err := contract.Decode(os.Getenv(contract.ConfigVariable))
			if err != nil {
				return fault.With(fault.InvalidInput, err)
			}
			name := os.Getenv(contract.NameVariable)
			driver, admin, err := newDriver(name, config, out.stderr)
			if err != nil {
				return err
			}
			return instance.Run(ctx, name, config, driver, admin, out.log)
		}),
	}
}

func newDriver(name string, config contract.Config, logs io.Writer) (instance.Driver, instance.Admin, error) {
	switch config.Engine {
	case endpoint.Postgres:
		driver, err := postgres.New(name, config, logs)
		return driver, postgres.NewAdmin(config), err
	case endpoint.MySQL:
		driver, err := mysql.New(name, config, logs)
		return driver, mysql.NewAdmin(config), err
	}
	return nil, nil, fault.Errorf(fault.Unsupported, "this version of Holdfast cannot run the engine %q", config.Engine)
}

func newPooler(out *console) *cobra.Command {
	return &cobra.Command{
		Use:    contract.PoolerCommand,
		Short:  "What runs in the pods of a Database's pooler",
		Hidden: true,
		Args:   noArgs,
		RunE:   work(func(ctx context.Context, _ []string) error { return pooler.Run(ctx, out.stderr, out.log) }),
	}
}

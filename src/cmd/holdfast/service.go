package main

import (
	"context"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

var engines = backup.Engines{endpoint.Postgres: postgres.Engine{}, endpoint.MySQL: mysql.Engine{}}

func withService(ctx context.Context, config store.Config, w engine.Work, work func(backup.Service) error) error {
	s, err := backends.Open(ctx, config)
	if err != nil {
		return err
	}
	defer s.Close()
	working, done := context.WithCancel(ctx)
	defer done()
	go collectRegularly(working)
	service := backup.Service{Repository: repository.New(s), Engines: engines, Work: w, Scratch: scratch.Local{Engines: engines}}
	if _, isVolume := backends.SpaceOf(config.URL); isVolume {
		service.FreeBytes = func() int64 {
			space, _ := backends.SpaceOf(config.URL)
			return space.Free
		}
	}
	return work(service)
}

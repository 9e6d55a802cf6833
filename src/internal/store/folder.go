package store

import (
	"context"
	"io"
	"path"
)

// Folder returns the store whose root is a folder of s. Closing it leaves s open.
func Folder(s Store, folder string) Store { return folderStore{s, folder} }

type folderStore struct {
	store  Store
	folder string
}

func (s folderStore) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	return s.store.Put(ctx, s.folder+"/"+key, write)
}

func (s folderStore) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	return s.store.Get(ctx, s.folder+"/"+key, offset)
}

func (s folderStore) List(ctx context.Context, folder string) ([]string, error) {
	return s.store.List(ctx, path.Join(s.folder, folder))
}

func (s folderStore) Delete(ctx context.Context, key string) error {
	return s.store.Delete(ctx, s.folder+"/"+key)
}

func (folderStore) Close() error { return nil }

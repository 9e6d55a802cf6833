package repository

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// DamageError is the error for an object that is not as it was stored. Its text names no table.
type DamageError struct {
	Backup, Object string
	// How continues a sentence that begins with the object's name.
	How string
}

func (d DamageError) Error() string { return fmt.Sprintf("object %s/%s %s", d.Backup, d.Object, d.How) }

func (r *Reader) damaged(name, how string) error {
	return fault.With(fault.Damaged, DamageError{r.ID, name, how})
}

// missing tells an object that is lost from one that went with its backup. A removal takes the manifest first.
func (r *Reader) missing(ctx context.Context, name string) error {
	switch _, found, err := r.repository.get(ctx, path.Join(r.ID, manifestFile), 0); {
	case err != nil:
		return err
	case !found:
		return fault.Errorf(fault.NoBackup, "backup %s is gone: it was removed while it was being read; "+
			"use another, and pin it to keep pruning away", r.ID)
	}
	return r.damaged(name, "is missing")
}

// CheckObjects reads every object back and compares it with the manifest. It needs no key.
func (r *Reader) CheckObjects(ctx context.Context, jobs int, meter progress.Meter) error {
	return r.eachObject(ctx, r.Objects, jobs, meter, func(ctx context.Context, i int) error {
		return r.readStored(ctx, r.Objects[i].Name, readNothing)
	})
}

// FindDamage decodes the objects that are wanted, and returns all that are damaged.
func (r *Reader) FindDamage(ctx context.Context, wanted func(string) bool, jobs int, meter progress.Meter) ([]DamageError, error) {
	objects := seq.Filter(r.Objects, func(o Object) bool { return wanted(o.Name) })
	found := make([]DamageError, len(objects))
	err := r.eachObject(ctx, objects, jobs, meter, func(ctx context.Context, i int) error {
		err := r.Read(ctx, objects[i].Name, readNothing)
		if errors.As(err, &found[i]) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(found, func(d DamageError) bool { return d == DamageError{} }), err
}

func (r *Reader) eachObject(ctx context.Context, objects []Object, jobs int, meter progress.Meter,
	read func(ctx context.Context, i int) error,
) error {
	meter.Stage("read back "+r.ID, seq.Sum(objects, func(o Object) int64 { return o.Size }))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(jobs, 1))
	for i, o := range objects {
		group.Go(func() error {
			defer meter.Advance(o.Size)
			return read(ctx, i)
		})
	}
	return group.Wait()
}

// readNothing leaves it to the Reader, which reads every object to its end.
func readNothing(io.Reader) error { return nil }

package postgres

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Files in recoveryDir.
const (
	emptyFile = "empty.conf"
	trustFile = "trust.conf"
	// autoFile is the source's. The server would read it if it stayed in its place.
	autoFile = "postgresql.auto.conf"
	// baseLogDir has the segments that came with the base, each named by its position.
	baseLogDir = "base-log"
)

// partsAhead is how many parts of a base, or blocks of the log, are fetched at once.
const partsAhead = 4

func (r *recovery) makeDataDirectory(opts engine.RecoveryOptions) error {
	dir := filepath.Join(r.box.DataDir, "cluster")
	if opts.Directory != "" {
		dir, r.flushes = opts.Directory, &errgroup.Group{}
		r.flushes.SetLimit(partsAhead)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return fault.With(fault.InvalidInput, err)
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Mkdir(dir, 0o700)
	}
	switch {
	case err != nil:
		return fault.With(fault.InvalidInput, err)
	case len(entries) > 0 && !opts.Overwrite:
		return fault.Errorf(fault.TargetExists, "%s is not empty; name a new directory", dir)
	}
	r.cluster = dir
	if err := errors.Join(removeContents(dir), r.box.Own(dir), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	for _, name := range []string{recoveryDir, path.Join(recoveryDir, baseLogDir), "pg_tblspc"} {
		if err := r.makeDir(r.path(name)); err != nil {
			return err
		}
	}
	return errors.Join(r.writeFile("", "recovery.signal"), r.writeFile("", recoveryDir, emptyFile),
		r.writeFile("local all all trust\n", recoveryDir, trustFile))
}

func removeContents(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

func (r *recovery) makeDir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return r.box.Own(path)
}

func (r *recovery) writeFile(content string, names ...string) error {
	if err := os.WriteFile(r.path(names...), []byte(content), 0o600); err != nil {
		return err
	}
	return r.box.Own(r.path(names...))
}

// unpack puts each tablespace inside the data directory, where the source has a link to it.
func (r *recovery) unpack(ctx context.Context) error {
	for _, t := range r.detail.Tars {
		var folder string
		if t.Tablespace != 0 {
			folder = fmt.Sprint("pg_tblspc/", t.Tablespace)
		}
		if err := r.makeDir(r.path(folder)); err != nil {
			return err
		}
		if err := r.unpackTar(ctx, t.Parts, folder); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) unpackTar(ctx context.Context, parts []string, folder string) error {
	reader, writer := io.Pipe()
	fetch := func(ctx context.Context, i int) ([]byte, error) {
		return r.source.Fetch(ctx, engine.RecoveryPart{Object: parts[i]})
	}
	var fetching errgroup.Group
	fetching.Go(func() error {
		defer writer.Close()
		for part, err := range engine.FetchAhead(ctx, len(parts), partsAhead, fetch) {
			if err != nil {
				return err
			}
			if _, err := writer.Write(part); err != nil {
				break // the reader has ended, and says why
			}
		}
		return nil
	})
	err := r.extract(tar.NewReader(reader), folder)
	_ = reader.Close()
	if fetchErr := fetching.Wait(); fetchErr != nil {
		return fetchErr
	}
	return err
}

// extract makes no link, so no name that is local can lead out of the data directory.
func (r *recovery) extract(files *tar.Reader, folder string) error {
	buffer := make([]byte, 1<<20)
	for {
		header, err := files.Next()
		if err == io.EOF { //nolint:errorlint // only a bare EOF is the end
			return nil
		} else if err != nil || !filepath.IsLocal(header.Name) {
			return fault.Errorf(fault.Damaged, "the base is not a tar file of a data directory")
		}
		switch name := r.placeOf(path.Join(folder, header.Name)); {
		case name == "":
		case header.Typeflag == tar.TypeDir:
			err = r.makeDir(r.path(name))
		case header.Typeflag == tar.TypeReg:
			err = r.extractFile(r.path(name), files, buffer)
		}
		if err != nil {
			return err
		}
	}
}

// placeOf returns where a file of the base goes, or "" to leave it out.
func (r *recovery) placeOf(name string) string {
	dir, file := path.Split(name)
	start, isSegment := wal.SegmentStart(file, r.detail.SegmentBytes)
	switch {
	case dir == "pg_wal/" && isSegment:
		return path.Join(recoveryDir, baseLogDir, fmt.Sprint(start))
	case name == autoFile:
		return path.Join(recoveryDir, autoFile)
	case dir == "pg_wal/archive_status/", slices.Contains([]string{"standby.signal", "tablespace_map"}, name):
		return ""
	}
	return name
}

func (r *recovery) extractFile(path string, content io.Reader, buffer []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	// Without the wrapper, the file would copy through a small buffer of its own.
	size, err := io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
	if err == nil && r.flushes != nil && size >= minPartBytes {
		r.flushes.Go(func() error { return errors.Join(file.Sync(), file.Close()) })
		return r.box.Own(path)
	}
	return errors.Join(err, file.Close(), r.box.Own(path))
}

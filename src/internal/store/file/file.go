// Package file keeps objects in a directory.
package file

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// The group gets what the owner gets, whatever the umask: the next pod may have another uid.
const (
	fileMode   fs.FileMode = 0o660
	folderMode fs.FileMode = 0o770
)

// Open returns the store for a path or a file:// URL.
func Open(_ context.Context, config store.Config) (store.Store, error) {
	dir, err := Path(config.URL)
	if err != nil {
		return nil, err
	}
	if config.Endpoint != "" || config.Region != "" || config.PathStyle {
		return nil, fault.Errorf(fault.InvalidInput,
			"a directory has no endpoint, region or path style; remove them, or give a bucket's URL")
	}
	return &fileStore{dir: dir}, nil
}

// Path returns the absolute path for a path or a file:// URL.
func Path(location string) (string, error) {
	dir := strings.TrimSpace(location)
	if strings.HasPrefix(strings.ToLower(dir), "file:/") {
		u, err := url.Parse(dir)
		if err != nil || (u.Host != "" && u.Host != "localhost") || u.Path == "" || u.RawQuery != "" || u.Fragment != "" {
			return "", fault.Errorf(fault.InvalidInput, "the store's URL is not of the form file:///absolute/path")
		}
		dir = u.Path
	}
	dir, err := filepath.Abs(dir)
	return dir, fault.With(fault.InvalidInput, err)
}

// fileStore keeps objects in a directory. All access goes through an os.Root, so that not even a
// symbolic link leads out of it.
type fileStore struct {
	dir string
	// folders keeps Delete from removing a folder that Put has made and not yet used.
	folders sync.Mutex
}

func (s *fileStore) Put(ctx context.Context, key string, write func(io.Writer) error) error {

	root, err := s.createRoot()
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = root.Close() }()

	partial := key + "." + rand.Text()[:10] + store.PartialSuffix
	defer func() { _ = s.remove(root, partial) }()
	file, err := s.create(root, partial)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = file.Close() }()

	buffer := bufio.NewWriterSize(store.WriterFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := file.Write(p)
		return n, s.explain(err)
	}), 64<<10)
	if err := write(buffer); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.explain(commit(root, file, partial, key))
}

func commit(root *os.Root, file *os.File, partial, key string) error {
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if err := root.Rename(partial, key); err != nil {
		return err
	}
	return syncFoldersOf(root, key)
}

func (s *fileStore) createRoot() (*os.Root, error) {
	s.folders.Lock()
	defer s.folders.Unlock()
	return createRoot(s.dir)
}

func createRoot(dir string) (*os.Root, error) {
	root, err := os.OpenRoot(dir)
	if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return root, err
	}
	parent, err := createRoot(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer func() { _ = parent.Close() }()
	if err := makeFolder(parent, filepath.Base(dir)); err != nil {
		return nil, err
	}
	if err := syncFolder(parent, "."); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func (s *fileStore) create(root *os.Root, name string) (*os.File, error) {
	s.folders.Lock()
	defer s.folders.Unlock()
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return nil, err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err == nil {
		_ = file.Chmod(fileMode) // SMB shares have no modes, and refuse.
	}
	return file, err
}

func makeFolder(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.Mkdir(name, folderMode); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	info, err := root.Stat(name)
	if err == nil {
		// The inherited setgid bit is what hands a volume's fsGroup down.
		_ = root.Chmod(name, folderMode|info.Mode()&fs.ModeSetgid)
	}
	return err
}

// syncFoldersOf syncs every folder above name, as another Put may have made one and not synced it yet.
func syncFoldersOf(root *os.Root, name string) error {
	for name != "." {
		name = path.Dir(name)
		if err := syncFolder(root, name); err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}

func syncFolder(root *os.Root, name string) error {
	folder, err := root.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	// Some network file systems cannot sync a directory.
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// inRoot calls use, unless the store's directory has not been made yet.
func (s *fileStore) inRoot(use func(*os.Root) error) error {
	root, err := os.OpenRoot(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = root.Close() }()
	if err := use(root); !isAbsent(err) {
		return s.explain(err)
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (s *fileStore) Get(_ context.Context, key string, offset int64) (io.ReadCloser, error) {

	var object io.ReadCloser
	err := s.inRoot(func(root *os.Root) (err error) {
		object, err = openAt(root, key, offset)
		return err
	})
	if err == nil && object == nil {
		return nil, store.ErrNotFound
	}
	return object, err
}

func openAt(root *os.Root, key string, offset int64) (io.ReadCloser, error) {
	// Without O_NONBLOCK, a named pipe in an object's place would block for ever.
	file, err := root.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fs.ErrNotExist
	}
	if err == nil {
		_, err = file.Seek(offset, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return store.VersionedReader{ReadCloser: file, Version: fmt.Sprint(info.Size(), info.ModTime().UnixNano())}, nil
}

func (s *fileStore) List(_ context.Context, folder string) ([]string, error) {
	var names []string
	err := s.inRoot(func(root *os.Root) error {
		entries, err := fs.ReadDir(root.FS(), path.Clean(folder))
		for _, entry := range entries {
			name := entry.Name()
			if entry.IsDir() {
				name += "/"
			}
			names = append(names, name)
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

func (s *fileStore) Delete(_ context.Context, key string) error {

	return s.inRoot(func(root *os.Root) error {
		if err := s.remove(root, key); err != nil {
			return err
		}
		// Pruning relies on the order of its deletes.
		return syncFoldersOf(root, key)
	})
}

// remove removes a file, if it is there, and the folders above it that are then empty.
func (s *fileStore) remove(root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err == nil && !info.IsDir() {
		err = root.Remove(name)
	}
	if err != nil && !isAbsent(err) {
		return err
	}
	s.folders.Lock()
	defer s.folders.Unlock()
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		// Remove would take a file or a link of that name too.
		if info, err := root.Lstat(name); err == nil && (!info.IsDir() || root.Remove(name) != nil) {
			break
		}
	}
	return nil
}

func (s *fileStore) Close() error { return nil }

// explain adds the place and a remedy to an error of the file system, and marks it Permanent if a retry cannot help.
func (s *fileStore) explain(err error) error {
	if err == nil {
		return nil
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		// os.Root's own refusals, such as of a link that leads outside.
		return store.Permanent(fmt.Errorf("%s: %w", s.dir, err))
	}
	switch errno {
	case syscall.EACCES, syscall.EPERM:
		return store.Permanent(fmt.Errorf("%s: %w; give uid %d or one of its groups access (in a pod, set fsGroup)", s.dir,
			errno, os.Geteuid()))
	case syscall.ENOSPC, syscall.EDQUOT:
		return store.Permanent(fmt.Errorf("%s: %w; enlarge the volume or keep fewer backups", s.dir, errno))
	case syscall.EROFS:
		return store.Permanent(fmt.Errorf("%s: %w; mount it writable", s.dir, errno))
	case syscall.ENOTDIR, syscall.EISDIR, syscall.EEXIST, syscall.ENOTEMPTY, syscall.ENAMETOOLONG,
		syscall.ELOOP, syscall.EFBIG, syscall.EINVAL:
		return store.Permanent(fmt.Errorf("%s: %w", s.dir, errno))
	}
	return fmt.Errorf("%s: %w", s.dir, errno)
}

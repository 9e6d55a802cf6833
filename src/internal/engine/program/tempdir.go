package program

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// TempDir is a private directory for a backup's plain data. The process that made it holds a lock on it,
// which the kernel releases however the process ends. That is how SweepTempDirs tells what a killed one left.
type TempDir struct {
	Path string
	lock *os.File
}

// NewTempDir makes a directory in the temporary directory. purpose is one word in lower case, for its name.
func NewTempDir(purpose string) (*TempDir, error) {
	return newTempDir(os.TempDir(), "holdfast-"+purpose)
}

// NewSocketDir makes a directory whose path is short enough for a Unix socket.
func NewSocketDir() (*TempDir, error) {
	return newTempDir(tempDir(fallbackSocketParent, maxSocketParent), "hf")
}

// The name has the maker's uid, as root gives its scratch directories to another user.
var tempDirName = regexp.MustCompile(fmt.Sprintf(`^(hf|holdfast-[a-z]+)-u%d-\d+$`, os.Geteuid()))

func newTempDir(parent, prefix string) (*TempDir, error) {
	for {
		path, err := os.MkdirTemp(parent, fmt.Sprintf("%s-u%d-", prefix, os.Geteuid()))
		if err != nil {
			return nil, err
		}
		// Until it is locked, another process may sweep it.
		dir, err := openTempDir(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, errors.Join(err, os.Remove(path))
		}
		// On a file system that has no such locks, no sweep gets one either.
		swept := errors.Is(dir.tryLock(), syscall.EWOULDBLOCK)
		if _, err := os.Lstat(path); !swept && !errors.Is(err, fs.ErrNotExist) {
			return dir, nil
		}
		_ = dir.lock.Close()
	}
}

func openTempDir(path string) (*TempDir, error) {
	lock, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	return &TempDir{path, lock}, err
}

func (d *TempDir) tryLock() error {
	return syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// Remove removes the directory with all that is in it. What it cannot remove is left to the next sweep.
func (d *TempDir) Remove() {
	_ = os.RemoveAll(d.Path)
	_ = d.lock.Close()
}

// SweepTempDirs removes the directories that this user's killed processes left.
func SweepTempDirs() error {
	return errors.Join(sweep(os.TempDir()), sweep(fallbackDataParent), sweep(fallbackSocketParent))
}

func sweep(parent string) error {
	entries, _ := os.ReadDir(parent) // nothing of ours is where we cannot look
	var failures []error
	for _, entry := range entries {
		if tempDirName.MatchString(entry.Name()) {
			failures = append(failures, removeIfAbandoned(filepath.Join(parent, entry.Name())))
		}
	}
	return errors.Join(failures...)
}

func removeIfAbandoned(path string) error {
	dir, err := openTempDir(path)
	if err != nil {
		return nil // it is gone, no directory, or another user's
	}
	defer dir.lock.Close()
	if dir.isOurs() && dir.tryLock() == nil {
		return os.RemoveAll(path)
	}
	return nil
}

func (d *TempDir) isOurs() bool {
	var stat syscall.Stat_t
	if syscall.Fstat(int(d.lock.Fd()), &stat) != nil {
		return false
	}
	return int(stat.Uid) == os.Geteuid() || os.Geteuid() == 0 && stat.Uid == nobody
}

package file

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// Space is the room on a file system, in bytes.
type Space struct {
	Free, Total int64
}

// SpaceOf returns the room on the file system that holds, or will hold, a directory, and false if that is unknown.
func SpaceOf(dir string) (Space, bool) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		err = syscall.Statfs(dir, &stat)
	}
	if err != nil || stat.Blocks == 0 {
		return Space{}, false
	}
	return Space{Free: blockBytes(stat.Bavail, stat.Bsize), Total: blockBytes(stat.Blocks, stat.Bsize)}, true
}

// blockBytes is generic as the type of a block's size differs between systems.
func blockBytes[Size int32 | uint32 | int64](blocks uint64, size Size) int64 {
	return int64(blocks) * int64(size)
}

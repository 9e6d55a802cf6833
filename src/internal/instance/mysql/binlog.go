package mysql

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	binaryLog     = "binlog"
	purgeInterval = 5 * time.Second
)

// logFiles are binary logs, oldest first.
type logFiles []logFile

type logFile struct {
	name  string
	bytes int64
}

// binaryLogs reads the files, since SHOW BINARY LOGS can get stuck behind a commit that waits.
func (d *Driver) binaryLogs() (files logFiles) {
	index, _ := os.ReadFile(filepath.Join(d.config.DataDir(), binaryLog+".index")) // no index, no logs
	for _, path := range strings.Fields(string(index)) {
		if info, err := os.Stat(filepath.Join(d.config.DataDir(), filepath.Base(path))); err == nil {
			files = append(files, logFile{info.Name(), info.Size()})
		}
	}
	return files
}

// after counts the bytes that follow an offset in a file, or zero for a file that is not there.
func (files logFiles) after(name string, offset int64) (bytes int64) {
	if i := slices.IndexFunc(files, func(f logFile) bool { return f.name == name }); i >= 0 {
		for _, f := range files[i:] {
			bytes += f.bytes
		}
	}
	return max(bytes-offset, 0)
}

// oldestWithin returns the index of the oldest file to keep, so that all take at most limit. The two
// newest always stay, as a replica may have yet to read one huge transaction.
func (files logFiles) oldestWithin(limit int64) int {
	for i := len(files) - 1; i >= 0; i-- {
		if limit -= files[i].bytes; limit < 0 && i < len(files)-2 {
			return i + 1
		}
	}
	return 0
}

// purgeBinaryLogs keeps all the logs that fit in their limit. A replica that falls further behind is cloned again, and
// an archive has a gap. The server spares the files that either is reading, and refuses while it is being cloned.
func (d *Driver) purgeBinaryLogs(ctx context.Context) {
	if time.Since(d.purged) < purgeInterval {
		return
	}
	d.purged = time.Now()
	files := d.binaryLogs()
	if oldest := files.oldestWithin(contract.BinaryLogLimit(d.config.StorageBytes)); oldest > 0 {
		_ = d.exec(ctx, "PURGE BINARY LOGS TO "+literal(files[oldest].name)) // the next time may work
	}
}

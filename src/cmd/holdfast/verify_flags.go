package main

import (
	"math"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store/file"
)

// scratchFlags say how a command verifies, with a scratch server that is a child of this process.
type scratchFlags struct {
	mode          string
	ignoreObjects []string
	size          string
}

// add leaves the mode to the command, as each has its own name for it.
func (f *scratchFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.ignoreObjects, "ignore-object", nil,
		"accept that objects which fit this `pattern` cannot be made again; may be repeated")
	cmd.Flags().StringVar(&f.size, "scratch-size", "",
		"restore in parts what does not fit this `size`, such as 10GiB (default: the free space in TMPDIR)")
}

func (f *scratchFlags) verification() (backup.Verification, error) {
	mode, err := backup.ParseMode(f.mode)
	space, _ := file.SpaceOf(os.TempDir())
	how := backup.Verification{
		Mode: mode, Scratch: scratch.Local{Engines: engines}, Room: space.Free, IgnoreObjects: f.ignoreObjects,
		ExtensionRemedy: "install them beside the server program on PATH",
		RoomRemedy:      "point TMPDIR at a larger disk",
	}
	if f.size == "" || err != nil {
		return how, err
	}
	limit, err := humanize.ParseBytes(f.size)
	if err != nil || limit == 0 || limit > math.MaxInt64 {
		return how, fault.Errorf(fault.InvalidInput, "--scratch-size %.40q is no size, such as 500MiB or 10GiB", f.size)
	}
	if how.RoomIsLimit = true; how.Room == 0 || int64(limit) < how.Room {
		how.Room, how.RoomRemedy = int64(limit), "raise --scratch-size"
	}
	return how, nil
}

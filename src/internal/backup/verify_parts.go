package backup

import (
	"context"
	"errors"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// emptyServerBytes is what a scratch server takes with no rows.
	emptyServerBytes = 192 << 20
	// partGrowth is how many times their size in the backup the rows of a part may take on the disk.
	partGrowth = 4
	// Larger parts are no faster, as they leave the server's memory.
	smallestPart, largestPart = 256 << 10, 32 << 20
)

// mayUseParts says whether a database that does not fit is restored a part at a time.
func (how Verification) mayUseParts() bool { return how.Mode == Auto || how.RoomIsLimit }

func (how Verification) lacksRoomFor(bytes int64) bool {
	return how.mayUseParts() && how.Room > 0 && bytes > how.Room
}

// partBytes gives each session a share of the room.
func (how Verification) partBytes(sessions int) int64 {
	return min(max((how.Room-emptyServerBytes)/int64(partGrowth*max(sessions, 1)), smallestPart), largestPart)
}

// restoreOnScratch starts over in parts if a database takes more room than its size at the source had suggested.
func (s Service) restoreOnScratch(ctx context.Context, reader *repository.Reader, how Verification) (restoreTest, error) {
	tooLarge := func(db repository.Total) bool { return how.lacksRoomFor(restorespec.ScratchBytesFor(db.SourceBytes)) }
	parted := seq.Filter(reader.Databases, tooLarge)
	test, err := s.testRestore(ctx, reader, how, parted)
	if !errors.Is(err, engine.ErrNoRoom) || !how.mayUseParts() || len(parted) == len(reader.Databases) {
		return test, err
	}
	s.Work.Log.Warn("starting over, a part at a time", "cause", err.Error())
	return s.testRestore(ctx, reader, how, reader.Databases)
}

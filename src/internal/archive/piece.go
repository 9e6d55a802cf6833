package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Piece is an object that holds a part of one block of the log, of one timeline. Its name has all that is known of it.
type Piece struct {
	Name       string
	Start, End engine.Position
	Timeline   uint32
	// Time is as in Point, for End.
	Time time.Time
	// plainSum tells whether a server has the same log. It is short, so that it gives little of encrypted rows away.
	plainSum uint32
	// cutBytes are stored after End, where a later timeline has taken their place.
	cutBytes engine.Position
}

const (
	pieceTime = "20060102T150405.000000Z"
	// folderBits gives each folder 64 GiB of the log, so that a streamer finds the end by listing a few thousand names.
	folderBits   = 36
	lastPosition = ^engine.Position(0)
)

var (
	piecePattern = regexp.MustCompile(
		`^([0-9A-F]{16})-([0-9A-F]{16})-([0-9A-F]{8})-(\d{8}T\d{6}\.\d{6}Z)-([0-9a-f]{8})-[0-9a-f]{16}\.zst(\.age)?$`)
	folderPattern = regexp.MustCompile(`^[0-9A-F]{7}/$`)
)

// baseName is without the suffixes of compression and encryption.
func (p Piece) baseName(stored []byte) string {
	return fmt.Sprintf("%016X-%016X-%08X-%s-%08x-%s", uint64(p.Start), uint64(p.End), p.Timeline,
		p.Time.UTC().Format(pieceTime), p.plainSum, storedSum(stored))
}

func storedSum(stored []byte) string {
	sum := sha256.Sum256(stored)
	return fmt.Sprintf("%x", sum[:8])
}

func plainSum(plain []byte) uint32 { return crc32.ChecksumIEEE(plain) }

func parsePiece(name string) (Piece, bool) {
	match := piecePattern.FindStringSubmatch(name)
	if match == nil {
		return Piece{}, false
	}
	number := func(i int) uint64 {
		n, _ := strconv.ParseUint(match[i], 16, 64) // the pattern has checked it
		return n
	}
	p := Piece{Name: name, Start: engine.Position(number(1)), End: engine.Position(number(2)), Timeline: uint32(number(3))}
	at, err := time.Parse(pieceTime, match[4])
	p.Time, p.plainSum = at, uint32(number(5))
	return p, err == nil && p.Start < p.End && p.End-p.Start <= maxBlockBytes
}

func folderOf(history string, at engine.Position) string {
	return path.Join(history, logFolder, fmt.Sprintf("%07X", uint64(at)>>folderBits))
}

func (p Piece) key(history string) string { return path.Join(folderOf(history, p.Start), p.Name) }

// logFolders returns the folders of a history's log, in order.
func (a *Archive) logFolders(ctx context.Context, history string) (folders []string, err error) {
	names, err := a.store.List(ctx, path.Join(history, logFolder))
	for _, name := range names {
		if folderPattern.MatchString(name) {
			folders = append(folders, path.Join(history, logFolder, name))
		}
	}
	return folders, err
}

// listPieces returns the pieces in folders by their start, the longest first, and the keys of unfinished uploads.
func (a *Archive) listPieces(ctx context.Context, folders ...string) (pieces []Piece, partial []string, err error) {
	for _, folder := range folders {
		names, err := a.store.List(ctx, folder)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range names {
			if p, ok := parsePiece(name); ok {
				pieces = append(pieces, p)
			} else if strings.HasSuffix(name, store.PartialSuffix) {
				partial = append(partial, path.Join(folder, name))
			}
		}
	}
	cutAtLaterTimelines(pieces)
	slices.SortFunc(pieces, func(a, b Piece) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	return pieces, partial, nil
}

// cutAtLaterTimelines ends each piece where a later timeline begins, which may leave it empty. A logical log goes on
// from its head, so that is the fate of what a streamer stored after its last head, and of a write that came late.
func cutAtLaterTimelines(pieces []Piece) {
	slices.SortFunc(pieces, func(a, b Piece) int { return cmp.Compare(b.Timeline, a.Timeline) })
	limit, earliest := lastPosition, lastPosition
	for i := range pieces {
		p := &pieces[i]
		if i > 0 && p.Timeline != pieces[i-1].Timeline {
			limit = earliest
		}
		if earliest = min(earliest, p.Start); p.End > limit {
			end := max(p.Start, limit)
			p.End, p.cutBytes, p.Time = end, p.End-end, time.Time{}
		}
	}
}

// withoutCovered drops the pieces that add nothing to those before them, as are left where a merge was interrupted.
func withoutCovered(pieces []Piece) (needed []Piece) {
	for _, p := range pieces {
		if p.End > p.Start && (len(needed) == 0 || p.End > needed[len(needed)-1].End) {
			needed = append(needed, p)
		}
	}
	return needed
}

// DamageError is the error for log that is not as it was stored.
type DamageError struct {
	History string
	// Piece has only its positions if it is missing.
	Piece Piece
	// How continues a sentence about the piece.
	How string
}

func (d DamageError) Error() string {
	if d.Piece.Name == "" {
		return fmt.Sprintf("the log from %s to %s %s from archive/%s", d.Piece.Start, d.Piece.End, d.How, d.History)
	}
	return fmt.Sprintf("archive/%s %s", d.Piece.key(d.History), d.How)
}

func errMissing(history string, from, to engine.Position) error {
	return fault.With(fault.Damaged, DamageError{history, Piece{Start: from, End: to}, "is missing"})
}

// readStored returns a piece as it is stored, if that fits its name.
func (a *Archive) readStored(ctx context.Context, history string, p Piece) ([]byte, error) {
	stored, err := a.get(ctx, p.key(history), 2*maxBlockBytes)
	if err == nil && !strings.Contains(p.Name, "-"+storedSum(stored)+".") {
		return nil, fault.With(fault.Damaged, DamageError{history, p, "does not match the SHA-256 in its name"})
	}
	return stored, err
}

func isGone(err error) bool { return errors.Is(err, store.ErrNotFound) }

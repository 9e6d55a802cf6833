package wal

import (
	"hash/crc32"
	"slices"
	"time"
)

// Offsets in a record's header.
const (
	infoOffset        = 16
	managerOffset     = 17
	checksumOffset    = 20
	recordHeaderBytes = 24
)

// Resource managers, and their kinds of record.
const (
	transactionManager = 1
	commit             = 0x00
	prepare            = 0x10
	commitPrepared     = 0x30
	abortPrepared      = 0x40

	tablespaceManager = 5
	createTablespace  = 0x00
)

// postgresEpoch is 2000-01-01, in microseconds since 1970.
const postgresEpoch = 946_684_800_000_000

// Record is one record of the log.
type Record struct {
	// End is where the server counts the record to end: after its padding.
	Start, End uint64
	// Committed is set for a commit, and for each step of a two-phase one, which a client relies on alike.
	Committed time.Time
	// InPlace is set for a CREATE TABLESPACE. These edits make it put the tablespace inside the data directory. Replayed
	// as it is, the record would use the source's path, where the source may keep its own files.
	InPlace []Edit
}

// Edit replaces bytes of the log, within one page.
type Edit struct {
	At    uint64
	Bytes []byte
}

// keep adds to the head of a record as much as is needed to read it.
func keep(head, more []byte) []byte {
	const forCommit, forTablespace = 64, 2048
	room := min(max(forCommit-len(head), 0), len(more))
	head, more = append(head, more[:room]...), more[room:]
	if len(head) > managerOffset && head[managerOffset] == tablespaceManager {
		head = append(head, more[:min(forTablespace-len(head), len(more))]...)
	}
	return head
}

func (s *Scanner) record() Record {
	r := Record{Start: s.start, End: s.position}
	const kindMask, oidBytes, preparedAtOffset = 0x70, 4, 16
	switch manager, kind := s.head[managerOffset], s.head[infoOffset]&kindMask; {
	case manager == transactionManager && (kind == commit || kind == commitPrepared || kind == abortPrepared):
		r.Committed = timeAt(s.head, mainData(s.head))
	case manager == transactionManager && kind == prepare:
		r.Committed = timeAt(s.head, mainData(s.head)+preparedAtOffset)
	case manager == tablespaceManager && kind == createTablespace:
		if length, path := int(order.Uint32(s.head)), mainData(s.head)+oidBytes; path < length && length <= len(s.head) {
			r.InPlace = s.emptyPath(slices.Clone(s.head[:length]), path)
		}
	}
	return r
}

func timeAt(head []byte, offset int) time.Time {
	const timeBytes = 8
	if offset+timeBytes > len(head) {
		return time.Time{}
	}
	return time.UnixMicro(postgresEpoch + int64(order.Uint64(head[offset:]))).UTC()
}

// mainData returns the offset of the data in a record that refers to no page. If there is none, that is its end.
func mainData(head []byte) int {
	const shortData, longData, origin, topTransaction = 255, 254, 253, 252
	for at := recordHeaderBytes; at < len(head); {
		switch head[at] {
		case shortData:
			return at + 2
		case longData:
			return at + 5
		case origin:
			at += 3
		case topTransaction:
			at += 5
		default:
			return len(head)
		}
	}
	return len(head)
}

// Castagnoli is the table of the checksum of records, and of the control file.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *Scanner) emptyPath(record []byte, path int) []Edit {
	record[path] = 0
	sum := crc32.Update(crc32.Checksum(record[recordHeaderBytes:], Castagnoli), Castagnoli, record[:checksumOffset])
	return []Edit{{s.positionOf(checksumOffset), order.AppendUint32(nil, sum)}, {s.positionOf(path), []byte{0}}}
}

// positionOf is for a record that is shorter than a page.
func (s *Scanner) positionOf(offset int) uint64 {
	at := s.start + uint64(offset)
	if at/PageBytes > s.start/PageBytes {
		return at + s.headerBytes
	}
	return at
}

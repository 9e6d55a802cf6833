// Package wal finds the records in PostgreSQL's write-ahead log. It reads their headers, the time of a commit and the
// path of a new tablespace, which are laid out alike in versions 14 to 18. Checking a record is left to the server.
package wal

import (
	"encoding/binary"
	"fmt"
)

// PageBytes is the only wal_block_size that is understood.
const PageBytes = 8192

const (
	shortHeaderBytes = 24
	longHeaderBytes  = 40
	// The magic number of a page rises with each version. This is PostgreSQL 14's.
	oldestMagic = 0xD10D

	continuesRecord = 0x1
	hasLongHeader   = 0x2
)

var order = binary.LittleEndian

// Scanner is a writer that takes the log in parts of any length.
type Scanner struct {
	visit              func(Record)
	position, boundary uint64

	pageHeader  [shortHeaderBytes]byte
	headerBytes uint64
	// skip counts the bytes to pass over: the rest of a long header, or of an unused page.
	skip uint64

	// start is that of the record being read, or zero if it began before the scan did.
	start uint64
	// left counts its bytes that are still to come, with their padding. It is zero until its length is known.
	left uint64
	// head holds its first bytes.
	head []byte
}

// NewScanner returns a scanner that begins at the start of a page.
func NewScanner(from uint64, visit func(Record)) *Scanner {
	return &Scanner{visit: visit, position: from, boundary: from}
}

// Position returns the end of what has been written.
func (s *Scanner) Position() uint64 { return s.position }

// Boundary returns the last position that is not inside a record.
func (s *Scanner) Boundary() uint64 { return s.boundary }

func (s *Scanner) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		offset := s.position % PageBytes
		part := rest[:min(uint64(len(rest)), PageBytes-offset)]
		var used int
		var err error
		switch {
		case s.skip > 0:
			used = s.pass(part)
		case offset < shortHeaderBytes:
			used, err = s.readPageHeader(part, offset)
		default:
			used, err = s.readRecord(part)
		}
		if err != nil {
			return len(data) - len(rest), err
		}
		rest = rest[used:]
	}
	return len(data), nil
}

func (s *Scanner) pass(part []byte) int {
	used := min(s.skip, uint64(len(part)))
	s.skip, s.position = s.skip-used, s.position+used
	if s.position%PageBytes == 0 {
		s.boundary = s.position
	}
	return int(used)
}

func (s *Scanner) readPageHeader(part []byte, offset uint64) (int, error) {
	used := copy(s.pageHeader[offset:], part)
	if s.position += uint64(used); s.position%PageBytes < shortHeaderBytes {
		return used, nil
	}
	magic, flags := order.Uint16(s.pageHeader[:]), order.Uint16(s.pageHeader[2:])
	page := s.position - shortHeaderBytes
	switch {
	case magic == 0 && s.left == 0: // the rest of a segment after a switch
		s.skip = PageBytes - shortHeaderBytes
		return used, nil
	case magic < oldestMagic || order.Uint64(s.pageHeader[8:]) != page:
		return used, fmt.Errorf("the page at %X/%X is not the write-ahead log of that position", page>>32, uint32(page))
	case flags&continuesRecord == 0: // a record that a crash cut short is given up
		s.left, s.head = 0, s.head[:0]
	case s.left == 0:
		s.start, s.left = 0, padded(order.Uint32(s.pageHeader[16:]))
	}
	if s.headerBytes = shortHeaderBytes; flags&hasLongHeader != 0 {
		s.headerBytes, s.skip = longHeaderBytes, longHeaderBytes-shortHeaderBytes
	}
	return used, nil
}

func (s *Scanner) readRecord(part []byte) (int, error) {
	if s.left == 0 {
		return s.readLength(part)
	}
	part = part[:min(s.left, uint64(len(part)))]
	s.left, s.position = s.left-uint64(len(part)), s.position+uint64(len(part))
	if s.start != 0 {
		s.head = keep(s.head, part)
	}
	if s.left == 0 {
		if s.start != 0 {
			s.visit(s.record())
		}
		s.boundary, s.head = s.position, s.head[:0]
	}
	return len(part), nil
}

// readLength reads a record's first field, which never crosses a page.
func (s *Scanner) readLength(part []byte) (int, error) {
	const lengthBytes = 4
	used := min(lengthBytes-len(s.head), len(part))
	s.head, s.position = append(s.head, part[:used]...), s.position+uint64(used)
	if len(s.head) < lengthBytes {
		return used, nil
	}
	s.start = s.position - lengthBytes
	switch length := order.Uint32(s.head); {
	case length == 0: // the rest of the page after a switch
		s.skip, s.head = PageBytes-s.position%PageBytes, s.head[:0]
	case length < recordHeaderBytes:
		return used, fmt.Errorf("the record at %X/%X has a length of %d", s.start>>32, uint32(s.start), length)
	default:
		s.left = padded(length) - lengthBytes
	}
	return used, nil
}

func padded(length uint32) uint64 { return (uint64(length) + 7) &^ 7 }

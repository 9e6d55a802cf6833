package binlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
)

const (
	// Magic begins a file of events.
	Magic = "\xfebin"
	// HeaderBytes begin each event.
	HeaderBytes = replication.EventHeaderSize

	// These are offsets in the header.
	typeAt, sizeAt, endAt, flagsAt = 4, 9, 13, 17
)

// ErrMalformed marks bytes that no server would have written.
var ErrMalformed = errors.New("the binary log is malformed")

// Event is an event, or at least its header.
type Event []byte

func (e Event) is(types ...replication.EventType) bool {
	return slices.Contains(types, replication.EventType(e[typeAt]))
}

// Bytes returns the size of the whole event.
func (e Event) Bytes() int64 { return int64(binary.LittleEndian.Uint32(e[sizeAt:])) }

// End returns where it ends in the server's file.
func (e Event) End() int64 { return int64(binary.LittleEndian.Uint32(e[endAt:])) }

// IsFormat says whether it describes the events that follow.
func (e Event) IsFormat() bool { return e.is(replication.FORMAT_DESCRIPTION_EVENT) }

// IsRotate says whether it names the server's next file.
func (e Event) IsRotate() bool { return e.is(replication.ROTATE_EVENT) }

// IsHeartbeat says whether it only keeps a connection alive, and is in no file.
func (e Event) IsHeartbeat() bool {
	return e.is(replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2)
}

// BeginsTransaction says whether it has a GTID.
func (e Event) BeginsTransaction() bool {
	return e.is(replication.GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT)
}

// Format is a whole event for which IsFormat holds.
type Format Event

// ParseFormat returns a copy, marked like a file that a server still writes to. mysqlbinlog then takes a transaction
// that is cut off for the end. The checksum does not cover that mark.
func ParseFormat(e Event) (Format, error) {
	const leastBytes = HeaderBytes + 62
	if len(e) < leastBytes || !e.IsFormat() || e.Bytes() != int64(len(e)) {
		return nil, fmt.Errorf("%w: it lacks its format description", ErrMalformed)
	}
	f := Format(slices.Clone(e))
	f[flagsAt] |= byte(replication.LOG_EVENT_BINLOG_IN_USE_F)
	return f, nil
}

// checksumBytes is zero before the first format, as a stream asks for that.
func (f Format) checksumBytes() int {
	if f != nil && replication.BinlogChecksum(f[len(f)-1-crc32.Size]) == replication.BINLOG_CHECKSUM_ALG_CRC32 {
		return crc32.Size
	}
	return 0
}

func (f Format) body(e Event) []byte {
	return e[HeaderBytes:max(len(e)-f.checksumBytes(), HeaderBytes)]
}

// FileName returns the name in an event for which IsRotate holds.
func (f Format) FileName(e Event) string {
	const nameAt = 8
	if body := f.body(e); len(body) > nameAt {
		return string(body[nameAt:])
	}
	return ""
}

// Transaction is what its first event says of one.
type Transaction struct {
	GTID
	// Committed is the time on the server where it began, which its replicas keep.
	Committed time.Time
	// Bytes is the size of all its events.
	Bytes int64
}

// Transaction reads a whole event for which BeginsTransaction holds.
func (f Format) Transaction(e Event) (t Transaction, err error) {
	defer func() {
		if recover() != nil { // the library trusts the lengths that it reads
			err = fmt.Errorf("%w: a GTID is cut short", ErrMalformed)
		}
	}()
	var decoded replication.GtidTaggedLogEvent
	if e.is(replication.GTID_EVENT) {
		err = decoded.GTIDEvent.Decode(slices.Clip(f.body(e)))
	} else {
		err = decoded.Decode(slices.Clip(f.body(e)))
	}
	t.Bytes = int64(decoded.TransactionLength)
	if err != nil || t.Bytes <= int64(len(e)) || decoded.GNO < 1 {
		return t, fmt.Errorf("%w, or is from before MySQL 8.0: a transaction does not tell its length", ErrMalformed)
	}
	t.GTID = GTID{uuid.UUID(decoded.SID), decoded.Tag, decoded.GNO}
	t.Committed = time.UnixMicro(int64(cmp.Or(decoded.OriginalCommitTimestamp, decoded.ImmediateCommitTimestamp))).UTC()
	return t, nil
}

// FileStart returns the beginning of a relay log, which says that no transaction came before.
func (f Format) FileStart() []byte {
	return slices.Concat([]byte(Magic), f, f.event(replication.PREVIOUS_GTIDS_EVENT, NewSet().Encode()))
}

// EndMarker is the GTID of FileEnd, which no server gives to a transaction.
var EndMarker = GTID{server: uuid.Max, number: 1}

// FileEnd returns a transaction that an applier can be told to stop before. It is whole, since from 8.4 on the server cuts an
// unfinished one off a relay log.
func (f Format) FileEnd() []byte {
	const flagBytes, clockBytes, statementHeaderBytes = 1, 17, 14
	number := binary.LittleEndian.AppendUint64(nil, uint64(EndMarker.number))
	return slices.Concat(
		f.event(replication.GTID_EVENT, slices.Concat(make([]byte, flagBytes), EndMarker.server[:], number, make([]byte, clockBytes))),
		f.event(replication.QUERY_EVENT, append(make([]byte, statementHeaderBytes), "DO 0"...)))
}

func (f Format) event(kind replication.EventType, body []byte) []byte {
	e := append(make([]byte, HeaderBytes), body...)
	e[typeAt] = byte(kind)
	copy(e[typeAt+1:sizeAt], f[typeAt+1:sizeAt]) // the server's ID
	binary.LittleEndian.PutUint32(e[sizeAt:], uint32(len(e)+f.checksumBytes()))
	if f.checksumBytes() > 0 {
		e = binary.LittleEndian.AppendUint32(e, crc32.ChecksumIEEE(e))
	}
	return e
}

// Statement is SQL that the log has as text.
type Statement struct {
	// Database is the default one.
	Database, SQL string
}

func (f Format) statement(e Event) (Statement, error) {
	const databaseBytesAt, variablesBytesAt, variablesAt = 8, 11, 13
	body := f.body(e)
	if len(body) >= variablesAt {
		databaseAt := variablesAt + int(binary.LittleEndian.Uint16(body[variablesBytesAt:]))
		if end := databaseAt + int(body[databaseBytesAt]); end < len(body) {
			return Statement{string(body[databaseAt:end]), string(body[end+1:])}, nil
		}
	}
	return Statement{}, fmt.Errorf("%w: a statement is cut short", ErrMalformed)
}

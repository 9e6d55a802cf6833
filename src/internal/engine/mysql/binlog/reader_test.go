package binlog

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The logs here are made up. src/cmd/holdfast tests those that real servers write.

var (
	source = uuid.MustParse("11111111-2222-3333-4444-555555555555")
	noon   = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
)

func formatWithChecksums() Format {
	const bodyBytes = 100
	body := make([]byte, bodyBytes)
	body[bodyBytes-5] = byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
	return Format(make([]byte, HeaderBytes+bodyBytes)).event(replication.FORMAT_DESCRIPTION_EVENT, body)
}

// transaction is committed that many seconds after noon.
func transaction(f Format, number int64, sql string) []byte {
	const databaseBytesAt, clockBytes = 8, 16
	fixed := make([]byte, 13)
	fixed[databaseBytesAt] = byte(len("shop"))
	statement := f.event(replication.QUERY_EVENT, slices.Concat(fixed, []byte("shop\x00"+sql)))
	le := binary.LittleEndian
	committed := le.AppendUint64(nil, uint64(noon.UnixMicro()+number*1e6))[:7]
	first := func(length int) []byte {
		return f.event(replication.GTID_EVENT, slices.Concat([]byte{0}, source[:], le.AppendUint64(nil, uint64(number)),
			[]byte{replication.LogicalTimestampTypeCode}, make([]byte, clockBytes), committed, []byte{byte(length)}, make([]byte, 4)))
	}
	return append(first(len(first(0))+len(statement)), statement...)
}

func TestAReaderCopiesOrSkipsWholeTransactions(t *testing.T) {
	f := formatWithChecksums()
	second := transaction(f, 2, "DROP TABLE t")
	r := NewReader(bytes.NewReader(slices.Concat(f, transaction(f, 1, "DO 1"), f, second)), nil)
	_, err := r.Next()
	require.NoError(t, err)
	next, err := r.Next()
	require.NoError(t, err)
	assert.Equal(t, source.String()+":2", next.String())
	assert.Equal(t, noon.Add(2*time.Second), next.Committed)
	assert.Equal(t, 2, r.Formats)

	var copied bytes.Buffer
	var statements []Statement
	require.NoError(t, r.Copy(&copied, func(s Statement) { statements = append(statements, s) }))
	assert.Equal(t, second, copied.Bytes())
	assert.Equal(t, []Statement{{"shop", "DROP TABLE t"}}, statements)
	_, err = r.Next()
	assert.Equal(t, io.EOF, err)
}

func TestALogThatEndsWithinATransactionSaysSo(t *testing.T) {
	f := formatWithChecksums()
	whole := transaction(f, 1, "DROP TABLE t")
	for end := 1; end < len(whole); end++ {
		r := NewReader(bytes.NewReader(whole[:end]), f)
		_, err := r.Next()
		if err == nil {
			err = r.Copy(io.Discard, func(Statement) {})
		}
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, end)
	}
}

func TestSetsTellTagsApart(t *testing.T) {
	all, err := ParseSet(source.String() + ":1-5:billing:1,\n" + uuid.Max.String() + ":1")
	require.NoError(t, err)
	assert.True(t, all.Has(GTID{server: source, number: 5}))
	assert.False(t, all.Has(GTID{server: source, number: 6}))
	for some, want := range map[string]bool{"": true, source.String() + ":billing:1": true, source.String() + ":billing:2": false} {
		set, err := ParseSet(some)
		require.NoError(t, err)
		assert.Equal(t, want, all.Includes(set), some)
	}
}

// FuzzReader checks that a transaction which is read without an error is as long as it says.
func FuzzReader(f *testing.F) {
	format := formatWithChecksums()
	f.Add([]byte(slices.Concat(format, transaction(format, 1, "BEGIN"), format, transaction(format, 2, "DROP TABLE t"))))
	f.Fuzz(func(t *testing.T, log []byte) {
		for r := NewReader(bytes.NewReader(log), nil); ; {
			var copied bytes.Buffer
			next, err := r.Next()
			if err != nil || r.Copy(&copied, func(Statement) {}) != nil {
				return
			}
			require.EqualValues(t, next.Bytes, copied.Len())
		}
	})
}

package copyformat

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func message(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))) + body
}

// capture returns what is stored of a server's answer, its sums, and what the driver gets to see.
func capture(answer io.Reader) (stored string, sums []engine.RowSum, passed []byte, err error) {
	w, to := NewWire(answer), &strings.Builder{}
	sums, err = w.Capture([]Table{{Before: "<", After: ">"}}, to, func() (err error) {
		passed, err = io.ReadAll(w)
		return err
	})
	return to.String(), sums, passed, err
}

func TestRowsAreTakenFromTheStreamAndAllElseIsPassedOn(t *testing.T) {
	long := strings.Repeat("x", ReadBuffer) + "\n"
	begin, notice, done := message(copyOutResponse, ""), message('N', "notice"), message(copyDoneMessage, "")
	stored, sums, passed, err := capture(strings.NewReader(
		begin + message(copyDataMessage, "a\n") + notice + message(copyDataMessage, long) + done))
	require.NoError(t, err)
	var want engine.RowSum
	want.AddRow([]byte("a\n"))
	want.AddRow([]byte(long))
	assert.Equal(t, []engine.RowSum{want}, sums)
	assert.Equal(t, "<a\n"+long+">", stored)
	assert.Equal(t, begin+notice+done, string(passed))
}

// FuzzWire holds that the result does not depend on how the bytes arrive.
func FuzzWire(f *testing.F) {
	f.Add(message(copyOutResponse, "") + message(copyDataMessage, "a\n") + message(copyDataMessage, "b\n") + message(copyDoneMessage, ""))
	f.Add(message(copyDataMessage, "stray"))
	f.Fuzz(func(t *testing.T, answer string) {
		stored, sums, _, err := capture(strings.NewReader(answer))
		slowStored, slowSums, _, slowErr := capture(iotest.OneByteReader(strings.NewReader(answer)))
		require.Equal(t, err == nil, slowErr == nil)
		require.Equal(t, stored, slowStored)
		require.Equal(t, sums, slowSums)
	})
}

// FuzzBinaryToText holds that any value gives an error, or one line for each row.
func FuzzBinaryToText(f *testing.F) {
	types := slices.Sorted(maps.Keys(binaryTypes))
	for i := range types {
		f.Add(uint8(i), []byte("\x00\x01\x00\x00\x00\x00\x00\x02\x00\x0a"))
		f.Add(uint8(i), []byte("\x00\x00\x00\x00\x00\x00\x00\x01"))
	}
	f.Fuzz(func(t *testing.T, kind uint8, value []byte) {
		rows := slices.Concat(binaryHeader, binary.BigEndian.AppendUint32([]byte{0, 1}, uint32(len(value))), value, binaryTrailer)
		var sum engine.RowSum
		var text bytes.Buffer
		if BinaryToText(bytes.NewReader(rows), []string{types[int(kind)%len(types)]}, &sum, &text) == nil {
			require.Equal(t, int64(1), sum.Rows)
			require.Equal(t, 1, bytes.Count(text.Bytes(), []byte("\n")))
		}
	})
}

package wal_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const segmentBytes = 1 << 20

var dumpedRecord = regexp.MustCompile(`(?m)^rmgr: .* lsn: 0/([0-9A-F]+), prev \S+ desc: (?:(?:COMMIT|COMMIT_PREPARED \d+:) (\S+ \S+) UTC)?`)

func TestTheScannerFindsTheRecordsAndCommitsThatPgWaldumpFinds(t *testing.T) {
	for _, major := range []int{14, 18} {
		pg := testenv.StartPostgres(t, major, testenv.WithInitdb("--wal-segsize=1"), testenv.WithSetting("wal_level", "logical"),
			testenv.WithSetting("wal_keep_size", "1GB"))
		position := func() uint64 {
			at, err := strconv.ParseUint(pg.Query(t, "postgres", "SELECT pg_current_wal_lsn() - '0/0'")[0][0], 10, 64)
			require.NoError(t, err)
			return at
		}
		// The scan begins inside a record that is longer than a segment.
		from := position()/segmentBytes*segmentBytes + segmentBytes
		for _, sql := range []string{
			"SELECT pg_logical_emit_message(true, 'test', repeat('x', 2500000))",
			"CREATE TABLE notes AS SELECT g, repeat(md5(g::text), g % 50) FROM generate_series(1, 2000) g", "SELECT pg_switch_wal()",
			"BEGIN; SAVEPOINT s; DELETE FROM notes WHERE g < 9; COMMIT", "BEGIN; TRUNCATE notes; ROLLBACK", "DROP TABLE notes", "CHECKPOINT",
		} {
			pg.Exec(t, "postgres", sql)
		}
		to, dir := position(), filepath.Join(pg.DataDir, "pg_wal")
		var log []byte
		for at := from; at < to; at += segmentBytes {
			segment, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("%08X%016X", 1, at/segmentBytes)))
			require.NoError(t, err)
			log = append(log, segment...)
		}

		var want, got []string
		dump := pg.Run(t, []string{"TZ=UTC"}, filepath.Join(pg.Bin, "pg_waldump"),
			"--path", dir, "--start", fmt.Sprintf("0/%X", from), "--end", fmt.Sprintf("0/%X", to))
		for _, match := range dumpedRecord.FindAllStringSubmatch(dump, -1) {
			want = append(want, strings.TrimLeft(match[1], "0")+" "+match[2])
		}
		scanner := wal.NewScanner(from, func(r wal.Record) {
			var committed string
			if !r.Committed.IsZero() {
				committed = r.Committed.Format(time.DateTime + ".000000")
			}
			got = append(got, fmt.Sprintf("%X %s", r.Start, committed))
		})
		random := rand.New(rand.NewPCG(1, uint64(major)))
		for rest := bytes.NewBuffer(log[:to-from]); rest.Len() > 0; {
			_, err := scanner.Write(rest.Next(1 + random.IntN(1<<random.IntN(15))))
			require.NoError(t, err)
		}
		require.Greater(t, len(want), 2000)
		assert.Equal(t, want, got)
		assert.Equal(t, to, scanner.Boundary())

		_, err := wal.NewScanner(from+segmentBytes, func(wal.Record) {}).Write(log)
		assert.ErrorContains(t, err, "not the write-ahead log of that position")
	}
}

func FuzzScanner(f *testing.F) {
	const from = segmentBytes
	pageHeader := []byte{0x18, 0xD1, 0, 0, 1, 0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
	for _, manager := range []byte{1, 5} {
		record := append(make([]byte, 24), 255, 14, 1, 2, 3, 4, '/', 'p', 'a', 't', 'h', 0, 0, 0, 0, 0)
		record[0], record[17] = byte(len(record)), manager
		f.Add(append(pageHeader[:24:24], record...), 3)
	}
	f.Fuzz(func(t *testing.T, log []byte, cut int) {
		scan := func(parts ...[]byte) (records []wal.Record) {
			scanner := wal.NewScanner(from, func(r wal.Record) {
				require.Less(t, r.Start, r.End)
				require.LessOrEqual(t, r.End, uint64(from+len(log)))
				records = append(records, r)
			})
			for _, part := range parts {
				if _, err := scanner.Write(part); err != nil {
					break
				}
			}
			return records
		}
		cut = min(max(cut, 0), len(log))
		require.Equal(t, scan(log), scan(log[:cut], log[cut:]))
	})
}

func TestAHistoryFileGivesEachTimelineItsStart(t *testing.T) {
	timelines, err := wal.ParseHistory(4, "1\t0/3000158\tno recovery target specified\n\n# a remark\n3\t1/A0\tbefore 2000-01-01\n")
	require.NoError(t, err)
	assert.Equal(t, []wal.Timeline{{ID: 1}, {ID: 3, Start: 0x3000158}, {ID: 4, Start: 1<<32 | 0xA0}}, timelines)
	_, err = wal.ParseHistory(2, "<html>")
	assert.ErrorContains(t, err, "00000002.history is malformed")
}

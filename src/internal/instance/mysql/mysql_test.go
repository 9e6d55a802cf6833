package mysql

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	uuidA = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	uuidB = "8a94f357-aab4-11df-86ab-c80aa9429562"
)

func TestPositionCountsEachTransactionOnce(t *testing.T) {
	for _, c := range []struct {
		sets  []string
		count uint64
	}{
		{[]string{"", ""}, 0},
		{[]string{uuidA + ":1-5:8,\n" + uuidB + ":1"}, 7},
		{[]string{uuidA + ":1-5", strings.ToUpper(uuidA) + ":4-9"}, 9},
		{[]string{uuidA + ":1-2:tag:1-3:_other:7"}, 6},
		{[]string{uuidA + ":6#41:7#42", uuidA + ":1-6"}, 7},
	} {
		set, err := parseGTIDs(c.sets...)
		require.NoError(t, err)
		assert.Equal(t, c.count+1, set.position(), c.sets)
	}
	_, err := parseGTIDs(uuidA + ":5-1")
	assert.ErrorContains(t, err, "not a set of GTIDs")
}

func TestOverlappingRangesCountAsTheirUnion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers, texts := map[int]bool{}, []string{uuidB + ":1-3"}
		for _, first := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "firsts") {
			last := rapid.IntRange(first, first+8).Draw(t, "last")
			texts = append(texts, fmt.Sprintf("%s:%d-%d", uuidA, first, last))
			for n := first; n <= last; n++ {
				numbers[n] = true
			}
		}
		set, err := parseGTIDs(texts...)
		require.NoError(t, err)
		assert.EqualValues(t, len(numbers), set.from(uuidA))
	})
}

func TestNoParameterOverridesAManagedSetting(t *testing.T) {
	for name := range managed("db-0") {
		name = strings.TrimPrefix(name, "loose_")
		for _, spelling := range []string{name, "loose_" + name, "skip_" +
			name, strings.ToUpper(name), strings.ReplaceAll(name, "_", "-")} {
			assert.NotContains(t, optionFile("db-0", contract.Config{Parameters: map[string]string{spelling: "tampered"}}),
				"tampered", spelling)
		}
	}
}

func TestParametersOverrideSizesAndStayOnTheirLine(t *testing.T) {
	text := optionFile("db-0", contract.Config{MemoryBytes: 4 << 30, Parameters: map[string]string{
		"temptable_max_ram": "1G", "init_connect": "SET @a = \"#\"\nsync_binlog = 0",
	}})
	assert.Contains(t, text, "\ntemptable_max_ram = \"1G\"\n")
	assert.Contains(t, text, "\ninnodb_buffer_pool_size = \"2415919104\"\n")
	assert.Contains(t, text, `init_connect = "SET @a = \"#\"\nsync_binlog = 0"`)
}

func TestBinaryLogsKeepToTheirShareOfTheVolume(t *testing.T) {
	files := logFiles{{"1", 10}, {"2", 10}, {"3", 10}, {"4", 10}, {"5", 4}}
	for limit, oldest := range map[int64]int{44: 0, 43: 1, 24: 2, 23: 3, 0: 3} {
		assert.Equal(t, oldest, files.oldestWithin(limit), limit)
	}
	assert.EqualValues(t, 11, files.after("4", 3))
	assert.Zero(t, files.after("", 4))
}

func TestTheAppliersErrorsGiveNoRowToAStatus(t *testing.T) {
	const cause = "Could not execute Write_rows event on table app.users; Duplicate entry 'ann@example.com' for key 'email'"
	status := replicaStatus{applyFailure: applyFailureOf(map[string]string{"Last_SQL_Errno": "1062", "Last_SQL_Error": cause})}
	assert.Equal(t, "the applier stopped with error 1062, which the pod's log has in full", status.cannotCatchUp(0))
	assert.Empty(t, applyFailureOf(map[string]string{"Last_SQL_Errno": "0"}))

	var passedOn strings.Builder
	log := serverLog{to: &passedOn}
	log.writeLine([]byte("2026-03-01T02:00:00Z 9 [ERROR] [MY-010584] [Repl] Replica SQL for channel '': " + cause + "\n"))
	log.writeLine([]byte("2026-03-01T02:00:01Z 0 [ERROR] [MY-012592] [InnoDB] Operating system error number 28\n"))
	assert.Equal(t, "Operating system error number 28", log.firstFailure())
	assert.Contains(t, passedOn.String(), cause)
}

func TestOnlyCommitsThatMakeNoProgressAreFreedAndEverMoreRarely(t *testing.T) {
	var s stall
	var due []int
	for second := range 40 {
		acknowledged := fmt.Sprint(min(second, 20))
		if s.due(time.Unix(int64(second), 0), second >= 10, acknowledged) {
			due = append(due, second)
		}
	}
	assert.Equal(t, []int{21, 22, 24, 28, 36}, due)
}

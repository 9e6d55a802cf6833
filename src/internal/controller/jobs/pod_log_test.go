package jobs

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

func TestOnlyAWaitThatIsNotOverIsReadFromALog(t *testing.T) {
	const (
		first  = `{"level":"WARN","msg":"waiting for pid 1","database":"app","lockWait":"ongoing"}` + "\n"
		second = `{"level":"WARN","msg":"waiting for pid 2","database":"app","lockWait":"ongoing"}` + "\n"
		over   = `{"level":"INFO","msg":"no longer waiting","database":"app","lockWait":"over"}` + "\n"
		others = `{"level":"INFO","msg":"progress","percent":5}` + "\nplain text\n" + `{"level":"WARN","msg":"cut sho`
	)
	for tail, want := range map[string]string{
		others: "", first + others: "waiting for pid 1", first + over + others: "", first + over + second: "waiting for pid 2",
	} {
		assert.Equal(t, want, lockWaitIn([]byte(tail)), tail)
	}
}

func TestTheLastStageAndTheLastStreamStatusAreReadFromALog(t *testing.T) {
	const tail = `{"msg":"progress","stage":"unpack the base","percent":100}
{"msg":"status","stream":{"slot":"first","heldBytes":1}}
{"msg":"progress","stage":"replay the log","percent":40}
{"msg":"status","stream":{"slot":"second","heldBytes":2}}
plain text
{"msg":"status","stream":{"slot":"cut sho`
	assert.Equal(t, "replay the log, 40%", progressIn([]byte(tail)))
	assert.Equal(t, &report.Stream{Slot: "second", HeldBytes: 2}, streamStatusIn([]byte(tail)))
	assert.Nil(t, streamStatusIn([]byte(`{"msg":"streaming"}`)))
}

package jobs

import (
	"testing"

	"github.com/stretchr/testify/assert"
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

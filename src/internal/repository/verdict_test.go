package repository

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

var verdicts = map[string]Verdict{
	"verified":    {Method: ByRestore, Result: Passed, Reason: "RowsMatch"},
	"incomplete":  {Method: ByRestore, Result: Passed, Reason: fault.Incomplete},
	"partly":      {Method: ByRestore, Result: Passed, Reason: fault.MissingExtension, UntestedTables: 1},
	"checksum":    {Method: ByChecksum, Result: Passed, Reason: "ChecksumOnly"},
	"damaged":     {Method: ByChecksum, Result: Failed, Reason: fault.Damaged},
	"undecodable": {Method: ByRestore, Result: Failed, Reason: fault.Damaged, ChecksumsMatch: true},
	"mismatch":    {Method: ByRestore, Result: Failed, Reason: fault.Mismatch},
	"rejected":    {Method: ByRestore, Result: Failed, Reason: "RestoreFailed"},
}

func afterVerdicts(history string) Backup {
	var b Backup
	for name := range strings.FieldsSeq(history) {
		v, _ := verdicts[name].after(b.Verdict)
		b.Verdict = &v
	}
	return b
}

func TestWhichVerdictStands(t *testing.T) {
	for history, want := range map[string]string{
		"verified checksum":                     "verified",
		"verified rejected":                     "verified",
		"verified partly":                       "verified",
		"verified incomplete":                   "incomplete",
		"verified damaged":                      "damaged",
		"verified damaged damaged checksum":     "verified",
		"incomplete damaged checksum":           "incomplete",
		"incomplete verified":                   "verified",
		"checksum partly":                       "partly",
		"damaged checksum":                      "checksum",
		"rejected checksum":                     "rejected",
		"rejected damaged checksum":             "rejected",
		"rejected incomplete":                   "incomplete",
		"rejected partly":                       "partly",
		"checksum mismatch damaged checksum":    "mismatch",
		"mismatch rejected partly":              "mismatch",
		"mismatch verified":                     "verified",
		"checksum undecodable checksum":         "undecodable",
		"undecodable damaged checksum checksum": "undecodable",
	} {
		got := *afterVerdicts(history).Verdict
		got.BeforeDamage, got.PassedBefore, got.VerifiedBefore = nil, false, false
		assert.Equal(t, verdicts[want], got, history)
	}
}

func TestAVerdictRemembersThatTheBackupHasPassed(t *testing.T) {
	assert.False(t, afterVerdicts("mismatch damaged checksum").mayRestore())
	assert.True(t, afterVerdicts("checksum damaged mismatch mismatch").mayRestore())
	assert.True(t, afterVerdicts("verified incomplete damaged").Verdict.VerifiedBefore)
	assert.False(t, afterVerdicts("incomplete").Verified())
	assert.False(t, afterVerdicts("partly").Verified())
}

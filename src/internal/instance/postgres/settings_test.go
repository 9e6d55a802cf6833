package postgres

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

func TestParametersOverrideSizesButCannotWeakenACommit(t *testing.T) {
	record := failover.New([]string{"db-0", "db-1", "db-2"})
	d := &Driver{name: "db-0", mode: mode{role: failover.Primary, record: record}, config: contract.Config{
		MemoryBytes: 4 << 30, StorageBytes: 50 << 30,
		Parameters: map[string]string{
			"work_mem": "1MB", "Synchronous_Commit": "off", "synchronous_standby_names": "",
			"search_path": "a'\nfsync = off", "x = 1\nfsync": "off",
		},
	}}
	lines := strings.Split(d.settings(), "\n")
	assert.Subset(t, lines, []string{
		"shared_buffers = '1024MB'", "max_slot_wal_keep_size = '10240MB'", "work_mem = '1MB'",
		"default_text_search_config = 'pg_catalog.english'",
		`synchronous_standby_names = 'ANY 1 ("db-1@1", "db-2@1")'`, `search_path = 'a''\nfsync = off'`,
	})
	for _, line := range lines {
		assert.NotRegexp(t, `^(?i)(fsync|synchronous_commit)`, line)
	}
}

func TestALargerVolumeIsTakenUpWithoutRunningTheServer(t *testing.T) {
	t.Setenv("PATH", "")
	config := contract.Config{StorageBytes: 5 << 30, Parameters: map[string]string{"max_connections": "20"}}
	d := &Driver{name: "db-0", config: config, needsMinimums: true}
	config.StorageBytes = 50 << 30
	require.NoError(t, d.Configure(t.Context(), config))
	assert.Contains(t, d.settings(), "max_slot_wal_keep_size = '10240MB'")
	assert.True(t, d.needsMinimums, "parameters that did not start are not tried again")
}

func TestAServerIsClosedAndFollowsNobodyUntilTold(t *testing.T) {
	d := &Driver{name: "db-0"}
	assert.NotContains(t, d.settings(), "primary_conninfo")
	assert.NotContains(t, d.mode.hbaConf(false), "host all")
}

func TestOnlyTheReceiverCanSayThatAReplicaCannotCatchUp(t *testing.T) {
	var shown strings.Builder
	log := newServerLog(&shown)
	say := func(text string) {
		for line := range strings.Lines(text) {
			log.writeLine([]byte(line))
		}
	}
	const walRemoved = "2026-01-02 03:04:05.678 UTC [42] walreceiver FATAL:  requested WAL segment 01 has already been removed\n"

	say("2026-01-02 03:04:05.678 UTC [41] client backend app@app ERROR:  has already been removed\n\t" + walRemoved)
	assert.Empty(t, log.cannotCatchUp())

	shown.Reset()
	say(walRemoved + walRemoved + "\tits second line\n")
	assert.Contains(t, log.cannotCatchUp(), "has already been removed")
	assert.Equal(t, walRemoved, shown.String(), "and says it once")
}

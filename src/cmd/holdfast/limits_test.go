package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWorkersAndHeapFollowTheLimits(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		limits limits
		jobs   int
		heap   int64
	}{
		"a large node":           {limits{64, unlimited}, 4, unlimited},
		"one CPU":                {limits{1, unlimited}, 2, unlimited},
		"the CPUs bind":          {limits{3, 1024 * mib}, 3, 768 * mib},
		"the memory binds":       {limits{64, 128 * mib}, 2, 96 * mib},
		"just short of a worker": {limits{64, 188 * mib}, 3, 141 * mib},
		"room for all":           {limits{64, 192 * mib}, 4, 144 * mib},
		"too little for any":     {limits{64, 32 * mib}, 1, 24 * mib},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.jobs, c.limits.jobs())
			assert.Equal(t, c.heap, c.limits.heap())
		})
	}
}

func TestABaseUsesEveryCoreThatThereIsMemoryFor(t *testing.T) {
	assert.Equal(t, 12, limits{12, unlimited}.compressors())
	assert.Equal(t, 6, limits{12, 256 << 20}.compressors())
}

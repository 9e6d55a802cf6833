package heap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheMemoryLimitFollowsTheLiveHeapUpToTheCeiling(t *testing.T) {
	for live, want := range map[int64]int64{10 << 20: 150 << 20, 300 << 20: 360 << 20, 450 << 20: 512 << 20} {
		assert.Equal(t, want, memoryLimit(live, live, 150<<20, 512<<20))
	}
	assert.EqualValues(t, 432<<20, memoryLimit(400<<20, 1<<20, 150<<20, 512<<20), "a long row")
}

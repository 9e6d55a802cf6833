package startup

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// minMemoryLimit is how far the runtime may grow before it trades CPU for memory.
const minMemoryLimit = 150 << 20

// LimitHeap keeps a large cache from being doubled by garbage, as it would be by default. A fixed
// limit would have the collector spin once a fleet outgrew it. GOMEMLIMIT remains the ceiling.
func LimitHeap(ctx context.Context) {
	ceiling := debug.SetMemoryLimit(-1)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	wait.Until(func() {
		metrics.Read(live)
		debug.SetMemoryLimit(memoryLimit(int64(live[0].Value.Uint64()), ceiling))
	}, time.Second, ctx.Done())
}

// memoryLimit leaves a quarter on top of the live heap, for garbage and the runtime's own needs.
func memoryLimit(live, ceiling int64) int64 {
	return min(max(minMemoryLimit, live+live/4), ceiling)
}

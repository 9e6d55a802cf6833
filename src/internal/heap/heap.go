// Package heap keeps garbage from doubling a large heap, as it would by default.
package heap

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Limit has the runtime trade CPU for memory beyond floor, until ctx ends. The limit follows the live heap, as a fixed
// one would have the collector spin once that outgrew it. GOMEMLIMIT remains the ceiling.
func Limit(ctx context.Context, floor int64) {
	ceiling := debug.SetMemoryLimit(-1)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		metrics.Read(live)
		debug.SetMemoryLimit(memoryLimit(int64(live[0].Value.Uint64()), floor, ceiling))
	}
}

// memoryLimit leaves a quarter on top of the live heap, for garbage and the runtime's own needs.
func memoryLimit(live, floor, ceiling int64) int64 {
	return min(max(floor, live+live/4), ceiling)
}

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
	sizes := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		metrics.Read(sizes)
		debug.SetMemoryLimit(memoryLimit(int64(sizes[0].Value.Uint64()), int64(sizes[1].Value.Uint64()), floor, ceiling))
	}
}

// memoryLimit leaves a fifth on top of the live heap, for garbage and the runtime's own needs. It leaves less on top of
// buffers, as a collection costs only as much as there are pointers to scan.
func memoryLimit(live, scanned, floor, ceiling int64) int64 {
	const leastRoom = 32 << 20
	return min(max(floor, live+min(live/5, max(scanned, leastRoom))), ceiling)
}

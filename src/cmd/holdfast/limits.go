package main

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/holdfast-db/holdfast/src/internal/heap"
)

const (
	// baseMemory is for the program itself, and for the vendor's tools that it runs.
	baseMemory = 64 << 20
	// workerMemory is for one connection's buffers, its compressor, and one part of an upload.
	workerMemory = 32 << 20
	// maxDefaultJobs is modest, as the server has other clients.
	maxDefaultJobs = 4
	// maxCompressors is more than one connection can keep busy.
	maxCompressors = 16

	unlimited = math.MaxInt64
)

// limits are what the process's container may use.
type limits struct {
	cpus   int
	memory int64
}

// ownLimits leaves the cgroup's CPU limit to the runtime. A memory limit that cannot be read counts as none.
func ownLimits() limits {
	l := limits{cpus: runtime.GOMAXPROCS(0), memory: unlimited}
	if bytes, err := memlimit.FromCgroup(); err == nil && bytes > 0 {
		l.memory = int64(min(bytes, unlimited))
	}
	return l
}

// jobs is how many workers to run unless told. Even one CPU gets two, as each often waits for the server
// or the store. Buffers belong to workers, so this bounds them too.
func (l limits) jobs() int { return l.workers(maxDefaultJobs) }

// compressors is how many workers store a base. They share one connection, so they add no load to the server.
func (l limits) compressors() int { return l.workers(maxCompressors) }

func (l limits) workers(most int) int {
	byCPU := min(max(l.cpus, 2), most)
	byMemory := max((l.memory-baseMemory)/workerMemory, 1)
	return int(min(int64(byCPU), byMemory))
}

// heap is where the garbage collector should keep the program. The rest is for its children.
func (l limits) heap() int64 {
	if l.memory == unlimited {
		return unlimited
	}
	return l.memory / 4 * 3
}

func limitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(ownLimits().heap())
	}
	// MySQL's driver leaves five times a long row's size as garbage.
	const floor = 192 << 20
	go heap.Limit(context.Background(), floor)
}

// collectRegularly keeps a long run as small as a short one, until ctx ends. The heap is mostly buffers, and
// the runtime would let a trickle of garbage double it. A lower GOGC would slow a driver that allocates for each row.
func collectRegularly(ctx context.Context) {
	for tick := time.Tick(2 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			runtime.GC()
		}
	}
}

//go:build bench

// Package bench times the built programs against the stock tools, as docs/performance.md describes.
// A wrong result fails a case; a missed target is only reported.
package bench

import (
	"cmp"
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

var (
	scale    = flag.Float64("scale", 1, "the share of the full data; below 1, the figures mean nothing")
	runCount = flag.Int("runs", 5, "how many runs a median is taken of")
)

func TestMain(m *testing.M) { testenv.Main(m) }

func scaled(n int) int { return max(int(math.Round(float64(n)**scale)), 1) }

func runs() int { return max(*runCount, 1) }

// median takes the greater of two in the middle.
func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

package metrics

import (
	"strconv"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// ofWarnings counts the warnings of a status by their reason.
func ofWarnings[R resource](name string, warnings func(R) []v1alpha1.Problem) family[R] {
	desc := describe(name, "How many warnings of that reason the status lists.", "reason", "needs_attention")
	return family[R]{desc: desc, each: func(r R, send sender) {
		counts := map[string]float64{}
		for _, w := range warnings(r) {
			counts[w.Reason]++
		}
		for reason, count := range counts {
			send(count, reason, strconv.FormatBool(fault.NeedsAttention(fault.Reason(reason))))
		}
	}}
}

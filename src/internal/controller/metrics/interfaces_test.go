package metrics

import (
	"regexp"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// described takes the name and the labels from a description's text, as it has no other way to tell them.
var described = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: (\{.*\})\}$`)

// A further label counts as a change, as it breaks a query that joins on all labels.
func TestTheMetricsOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	kinds := []Kind{Databases, DatabaseBackups(nil), DatabaseRestores, DatabaseCopies, AppInstances}
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		for _, c := range []prometheus.Collector{&collector{kinds: kinds}, reconcileErrors, reconcileSuccess} {
			c.Describe(descriptions)
		}
	}()
	var lines []string
	for description := range descriptions {
		match := described.FindStringSubmatch(description.String())
		require.NotNil(t, match, description.String())
		lines = append(lines, match[1]+match[2])
	}
	testenv.KeepsInterface(t, "metrics", lines)
}

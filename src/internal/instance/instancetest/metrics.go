// Package instancetest helps the tests of both engines' drivers.
package instancetest

import (
	"context"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/instance"
)

// Measure returns a server's samples by their series, as in name{label="value"}. A series that comes twice fails the test.
func Measure(ctx context.Context, t require.TestingT, admin instance.Admin) map[string]float64 {
	metrics, err := admin.Measure(ctx)
	require.NoError(t, err)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics)
	families, err := registry.Gather()
	require.NoError(t, err)
	samples := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, label := range m.GetLabel() {
				labels = append(labels, fmt.Sprintf("%s=%q", label.GetName(), label.GetValue()))
			}
			series := strings.TrimSuffix(family.GetName()+"{"+strings.Join(labels, ",")+"}", "{}")
			samples[series] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue()
		}
	}
	return samples
}

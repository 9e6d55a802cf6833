package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// These two belong to the process. A status cannot hold them: it would change with every reconcile, and the
// error may be that it cannot be written.
var (
	reconcileErrors = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "holdfast_reconcile_errors_total",
		Help: "Passes of this replica that ended in an error.",
	}, []string{"kind", "reason"})
	reconcileSuccess = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "holdfast_reconcile_last_success_timestamp_seconds",
		Help: "When this replica last ended a pass without an error.",
	}, []string{"kind"})
)

// ReconcileFailed counts a reconcile that ended in an error.
func ReconcileFailed(kind, reason string) { reconcileErrors.WithLabelValues(kind, reason).Inc() }

// ReconcileSucceeded notes that a reconcile has just ended well.
func ReconcileSucceeded(kind string) { reconcileSuccess.WithLabelValues(kind).SetToCurrentTime() }

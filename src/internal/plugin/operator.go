package plugin

import (
	"cmp"
	"context"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// leaseLooks is how often a lease that seems to have run out is read. That outlasts several renewals, so that neither
// this machine's clock nor a change of leader passes for an operator that has stopped.
const leaseLooks = 5

// noteStoppedOperators gives a problem to each resource whose operator does not run, as its status cannot.
func (c *Cluster) noteStoppedOperators(ctx context.Context, o *Overview) {
	stopped := map[string]bool{}
	for _, s := range o.states() {
		if _, known := stopped[s.lease]; !known && s.lease != "" {
			runs, err := c.operatorRuns(ctx, s.lease)
			if stopped[s.lease] = !runs && err == nil; err != nil {
				c.log.Warn("cannot tell whether the operator runs: " + err.Error())
			}
		}
		if stopped[s.lease] {
			namespace, _, _ := strings.Cut(s.lease, "/")
			s.problem(OperatorSilent, "no operator is running, so this status may be out of date, and nothing fails over; "+
				"see its Deployment in namespace "+namespace)
			o.Healthy = false
		}
	}
}

// operatorRuns reports whether the lease of that namespace/name is being renewed.
func (c *Cluster) operatorRuns(ctx context.Context, lease string) (bool, error) {
	namespace, name, _ := strings.Cut(lease, "/")
	var first *metav1.MicroTime
	for look := 0; look < leaseLooks && (look == 0 || sleepOnePoll(ctx)); look++ {
		var read coordinationv1.Lease
		err := c.coordination.Get().Namespace(namespace).Resource("leases").Name(name).Timeout(requestTimeout).Do(ctx).Into(&read)
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		if err != nil {
			return false, explain(ctx, err)
		}
		renewed := cmp.Or(read.Spec.RenewTime, &metav1.MicroTime{})
		first = cmp.Or(first, renewed)
		fresh := time.Since(renewed.Time).Abs() < time.Duration(ptr.Deref(read.Spec.LeaseDurationSeconds, 0))*time.Second
		if ptr.Deref(read.Spec.HolderIdentity, "") != "" && (fresh || !renewed.Equal(first)) {
			return true, nil
		}
	}
	return false, ctx.Err()
}

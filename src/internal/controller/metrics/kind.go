package metrics

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

var (
	condition = describe("holdfast_resource_condition",
		"1 for the status that a condition has, and 0 for the other two.", "type", "status")
	conditionReason = describe("holdfast_resource_condition_info",
		"Always 1. Gives the reason of a condition.", "type", "reason")
)

// Kind says what is exported of each resource of one kind.
type Kind struct {
	name    string
	empty   client.Object
	descs   []*prometheus.Desc
	collect func(context.Context, client.Reader, chan<- prometheus.Metric) error
}

type resource interface {
	client.Object
	GetConditions() []metav1.Condition
}

// family has any number of series a resource, which differ in labels of their own.
type family[R resource] struct {
	desc description
	each func(R, sender)
}

type sender func(value float64, labels ...string)

// gauge has one series a resource. value returns false if the resource has none, which is not the same as zero.
func gauge[R resource](name, help string, value func(R) (float64, bool)) family[R] {
	return family[R]{desc: describe(name, help), each: func(r R, send sender) {
		if v, ok := value(r); ok {
			send(v)
		}
	}}
}

// newKind exports the conditions of each resource, and the families.
func newKind[R resource](name string, empty R, emptyList client.ObjectList, families ...family[R]) Kind {
	kind := Kind{name: name, empty: empty}
	for _, f := range families {
		kind.descs = append(kind.descs, f.desc.Desc)
	}
	kind.collect = func(ctx context.Context, cache client.Reader, out chan<- prometheus.Metric) error {
		list := emptyList.DeepCopyObject().(client.ObjectList)
		if err := cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		pairs := labelPairs{}
		return meta.EachListItem(list, func(item runtime.Object) error {
			r := item.(R)
			s := series{out: out, pairs: pairs, identity: []string{name, r.GetNamespace(), r.GetName()}}
			s.sendConditions(r.GetConditions())
			for _, f := range families {
				f.each(r, func(value float64, labels ...string) { s.send(f.desc, value, labels...) })
			}
			return nil
		})
	}
	return kind
}

// sendConditions always gives Ready, so that a resource which no reconcile has reached can be alerted on.
func (s series) sendConditions(list []metav1.Condition) {
	if meta.FindStatusCondition(list, v1alpha1.ReadyCondition) == nil {
		list = append(slices.Clone(list),
			metav1.Condition{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionUnknown, Reason: "NotReconciled"})
	}
	for _, c := range list {
		for _, status := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
			s.send(condition, oneIf(c.Status == status), c.Type, string(status))
		}
		s.send(conditionReason, 1, c.Type, c.Reason)
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func timestamp(t *metav1.Time) (float64, bool) {
	if t.IsZero() {
		return 0, false
	}
	return float64(t.Unix()), true
}

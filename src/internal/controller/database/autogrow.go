package database

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/src/internal/controller"
)

const mebibyte, gibibyte = 1 << 20, 1 << 30

// wantedStorage returns the size that every volume is to have, and announces it if autoGrow has just raised it.
// The claims are the only record of how far they have grown, so that the spec is never written.
func (s reconcileState) wantedStorage() (resource.Quantity, []controller.Event) {
	size := s.Spec.Storage
	raise := func(to *resource.Quantity) {
		if to != nil && to.Cmp(size) > 0 {
			size = *to
		}
	}
	// A new member must hold what the others do, also once autoGrow is gone.
	raise(s.Status.Storage)
	if s.Spec.AutoGrow == nil {
		return size, nil
	}
	limit := s.Spec.AutoGrow.Limit
	capped := func(q *resource.Quantity) *resource.Quantity {
		if q.Cmp(limit) > 0 {
			return &limit
		}
		return q
	}
	for _, claim := range s.objects.Claims {
		raise(capped(claim.Spec.Resources.Requests.Storage()))
	}
	member, needed := s.fullestMember()
	if member == "" || capped(needed).Cmp(size) <= 0 {
		return size, nil
	}
	size = *capped(needed)
	event := controller.Event{Reason: "AutoGrowing",
		Message: fmt.Sprintf("less than a quarter is free on the volume of %s, so all grow to %s", member, &size)}
	if size.Equal(limit) {
		event.Warning, event.Reason = true, "GrowthLimitReached"
		event.Message += "; that is autoGrow.limit, so raise it or delete data before they are full"
	}
	return size, []controller.Event{event}
}

// fullestMember returns the member that needs the largest volume, and that size. It adds half, as some clouds let a
// disk grow only once in six hours. It goes by the file system, so a claim is not raised again until that has grown.
func (s reconcileState) fullestMember() (member string, needed *resource.Quantity) {
	if s.observed == nil {
		return "", nil
	}
	var most int64
	for _, name := range slices.Sorted(maps.Keys(s.objects.Claims)) {
		claim, status := s.objects.Claims[name], s.observed.Answers[name].Status
		// A directory on a node's disk has the size of that disk, and no claim changes it.
		size := max(claim.Spec.Resources.Requests.Storage().Value(), claim.Status.Capacity.Storage().Value())
		if inUse(claim) && status.IsLowOnSpace() && status.TotalBytes <= size+size/10 && status.TotalBytes > most {
			member, most = name, status.TotalBytes
		}
	}
	unit := int64(gibibyte)
	if most < gibibyte {
		unit = 16 * mebibyte
	}
	return member, resource.NewQuantity((most+most/2+unit-1)/unit*unit, resource.BinarySI)
}

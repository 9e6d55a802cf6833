package metrics

import "github.com/holdfast-db/holdfast/src/api/v1alpha1"

// DatabaseCopies exports each DatabaseCopy.
var DatabaseCopies = newKind(v1alpha1.DatabaseCopyKind, &v1alpha1.DatabaseCopy{}, &v1alpha1.DatabaseCopyList{},
	gauge("holdfast_copy_last_timestamp_seconds", "When the last copy was put in place.",
		func(c *v1alpha1.DatabaseCopy) (float64, bool) { return timestamp(c.Status.LastCopyTime) }),
	gauge("holdfast_copy_due_timestamp_seconds", "When the copy that has yet to succeed was called for, or else the next is scheduled.",
		func(c *v1alpha1.DatabaseCopy) (float64, bool) {
			if pending := c.Status.Pending; pending != nil {
				return timestamp(&pending.Since)
			}
			return timestamp(c.Status.NextCopyTime)
		}))

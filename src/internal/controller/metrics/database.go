package metrics

import "github.com/holdfast-db/holdfast/src/api/v1alpha1"

// Databases exports each Database and its members.
var Databases = newKind(v1alpha1.DatabaseKind, &v1alpha1.Database{}, &v1alpha1.DatabaseList{},
	gauge("holdfast_database_wanted_members", "The members that the spec asks for, the primary included. 0 while it is paused.",
		func(d *v1alpha1.Database) (float64, bool) {
			return float64(d.Spec.Replicas) * oneIf(!isPaused(d)), true
		}),
	gauge("holdfast_database_paused", "1 while the Database is paused, and otherwise 0.",
		func(d *v1alpha1.Database) (float64, bool) { return oneIf(isPaused(d)), true }),
	gauge("holdfast_database_volume_limit_bytes", "The size up to which the volumes grow by themselves. Absent without autoGrow.", growthLimit),
	gauge("holdfast_database_ready_members", "The members that are ready, the primary included.",
		func(d *v1alpha1.Database) (float64, bool) { return float64(d.Status.ReadyReplicas), true }),
	gauge("holdfast_database_has_primary", "1 while a member takes writes, and otherwise 0. Absent until the Database has had a primary, "+
		"and while it is paused or resuming.",
		hasPrimary),
	family[*v1alpha1.Database]{
		desc: describe("holdfast_database_member_info", "Always 1. Gives the role of a member.", "member", "role"),
		each: func(d *v1alpha1.Database, send sender) {
			for _, m := range d.Status.Members {
				send(1, m.Name, m.Role)
			}
		},
	},
	ofMembers("holdfast_database_member_ready", "1 while the member is ready, and otherwise 0.",
		func(m v1alpha1.MemberStatus) (float64, bool) { return oneIf(m.Ready), true }),
	ofMembers("holdfast_database_member_lag_bytes", "How much of the primary's log the member lacks.",
		func(m v1alpha1.MemberStatus) (float64, bool) { return float64(m.LagBytes), hasLag(m) }),
	ofMembers("holdfast_database_member_lag_seconds", "How long recent commits took to be applied on the member.",
		func(m v1alpha1.MemberStatus) (float64, bool) { return float64(m.LagSeconds), hasLag(m) }),
	ofMembers("holdfast_database_member_volume_free_bytes", "Free space on the member's volume.",
		func(m v1alpha1.MemberStatus) (float64, bool) { return float64(m.FreeBytes), m.TotalBytes > 0 }),
	ofMembers("holdfast_database_member_volume_size_bytes", "Size of the member's volume.",
		func(m v1alpha1.MemberStatus) (float64, bool) { return float64(m.TotalBytes), m.TotalBytes > 0 }),
)

// hasPrimary also goes by the version, which only a primary reports, and which outlasts it.
func hasPrimary(d *v1alpha1.Database) (float64, bool) {
	creating := d.Status.Phase == "" || d.Status.Phase == v1alpha1.DatabaseCreating
	stopped := isPaused(d) || d.Status.Phase == v1alpha1.DatabaseResuming
	return oneIf(d.Status.Primary != ""), !stopped && (!creating || d.Status.Version != "")
}

func isPaused(d *v1alpha1.Database) bool { return d.Status.Phase == v1alpha1.DatabasePaused }

func growthLimit(d *v1alpha1.Database) (float64, bool) {
	if d.Spec.AutoGrow == nil {
		return 0, false
	}
	return float64(d.Spec.AutoGrow.Limit.Value()), true
}

// hasLag holds for a primary too, so that promoting a replica ends its alert at once.
func hasLag(m v1alpha1.MemberStatus) bool {
	return m.Role == v1alpha1.MemberReplica || m.Role == v1alpha1.MemberPrimary
}

func ofMembers(name, help string, value func(v1alpha1.MemberStatus) (float64, bool)) family[*v1alpha1.Database] {
	return family[*v1alpha1.Database]{desc: describe(name, help, "member"), each: func(d *v1alpha1.Database, send sender) {
		for _, m := range d.Status.Members {
			if v, ok := value(m); ok {
				send(v, m.Name)
			}
		}
	}}
}

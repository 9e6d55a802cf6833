package health

import (
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const applyingReason = "ApplyingSpec"

// OfDeclarations says how far the agents have come with the users, the databases and tls.required.
func OfDeclarations(c cluster.Cluster, observed supervisor.Observation) (f Findings) {
	want, have := c.Declarations(), observed.Declared(c)
	if have != nil {
		for _, p := range have.Problems {
			f.Problems = append(f.Problems, controller.Problemf(p.Reason, "%s", p.Message))
		}
	}
	lacksLogin := func(r contract.Roles) bool { return !slices.Contains(have.Logins, r.Own) }
	if want.Revision != "" && (have == nil || len(have.Problems) == 0 && slices.ContainsFunc(want.Accounts(), lacksLogin)) {
		f.Work = append(f.Work, controller.Problemf(applyingReason, "the primary is setting up the declared users and databases"))
	}
	for _, a := range observed.Answers {
		if a.Status.Ready && a.Status.Settings.RequireTLS != c.Spec.TLS.Required {
			f.Work = append(f.Work, controller.Problemf(applyingReason, "the members are taking up tls.required"))
			break
		}
	}
	return f
}

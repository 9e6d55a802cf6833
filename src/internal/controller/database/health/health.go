// Package health turns what the supervisor has observed into a Database's phase, members and conditions. It does no I/O.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Reasons of conditions, besides the phases and the obstacles of pods.
const (
	servingReason    = "Serving"
	settledReason    = "Settled"
	memberDown       = "MemberDown"
	noQuorum         = "NoQuorum"
	volumeNearlyFull = "VolumeNearlyFull"
	claimDeleted     = "ClaimDeleted"
	RecordMissing    = "RecordMissing"
	recordUnreadable = "RecordUnreadable"
)

// nearlyFullPercent is the share of a volume that must be free.
const nearlyFullPercent = 10

// goOnAlone ends the message of a Database that has too few members. It works whether or not one has been elected.
const goOnAlone = ", or to go on with one member, set replicas to 1 and give the annotation " +
	v1alpha1.AcceptDataLossAnnotation + " a new value; that deletes the other members' claims"

// assessment is a Database, and what is known of its members.
type assessment struct {
	cluster.Cluster
	supervisor.Observation
	now     time.Time
	objects cluster.Objects
	members []member
}

// Assess fills in the status, and returns the conditions.
func Assess(c cluster.Cluster, objects cluster.Objects, observed supervisor.Observation, now time.Time) []metav1.Condition {
	// The supervisor has yet to see a record that was just made, fixed or lost, and wakes the reconciler then.
	if (objects.Record == nil) != (observed.Record == nil) {
		return nil
	}
	a := assessment{Cluster: c, Observation: observed, now: now, objects: objects}
	a.members = seq.Map(objects.Members, a.member)
	a.fillStatus()
	if c.Status.Phase == v1alpha1.DatabasePaused {
		c.Status.Phase = v1alpha1.DatabaseResuming // unless it is found to be paused still
	}
	switch {
	case observed.Record == nil:
		return a.withoutRecord()
	case c.Paused(observed.State):
		return a.whilePaused()
	case observed.Serving():
		return a.withFailure(a.whileServing())
	case observed.Record.Paused || observed.Record.Fallback != nil:
		a.Status.Phase = v1alpha1.DatabaseUpgrading
		return append(InProgress(a.Status.Phase, observed.Plan.Activity),
			controller.False(v1alpha1.ReadyCondition, string(a.Status.Phase), observed.Plan.Activity), controller.Healthy())
	}
	return a.withFailure(a.withoutPrimary())
}

// withFailure reports settings that were refused or rolled back. The Database stays Ready with its earlier ones.
func (a assessment) withFailure(list []metav1.Condition) []metav1.Condition {
	failure := a.State.Failure
	if failure == nil {
		return list
	}
	if a.Status.Phase == v1alpha1.DatabaseHealthy {
		a.Status.Phase = v1alpha1.DatabaseDegraded
	}
	meta.RemoveStatusCondition(&list, v1alpha1.ReconcilingCondition)
	if !meta.IsStatusConditionTrue(list, v1alpha1.DegradedCondition) {
		meta.SetStatusCondition(&list, controller.Degraded(&failure.Problem))
	}
	return append(list, controller.True(v1alpha1.StalledCondition, failure.Reason, failure.Message))
}

func (a assessment) fillStatus() {
	status := &a.Status
	status.Members, status.ReadyReplicas, status.Primary, status.Promote = nil, 0, "", nil
	for _, m := range a.members {
		status.Members = append(status.Members, m.MemberStatus)
		if m.Ready {
			status.ReadyReplicas++
		}
	}
	if a.Serving() {
		status.Primary = a.Record.Primary
		status.Version = cmp.Or(a.Answers[status.Primary].Status.Version, status.Version)
	}
	if a.Record != nil && a.Record.Promote != "" {
		status.Promote = &v1alpha1.PromoteStatus{Request: a.Record.Promote, Failure: a.Record.PromoteFailure}
	}
}

func (a assessment) withoutRecord() []metav1.Condition {
	a.Status.Phase = v1alpha1.DatabaseStalled
	p := controller.Problemf(RecordMissing, "there are volumes, but ConfigMap %s, which says who is primary, is missing; "+
		"put it back, or set the annotation %s to elect a primary from the volumes", a.Names().Record(), v1alpha1.AcceptDataLossAnnotation)
	if a.Unreadable != "" {
		p = controller.Problemf(recordUnreadable,
			"ConfigMap %s cannot be used: %s; undo the edit or the downgrade, or delete it and set the annotation %s",
			a.Names().Record(), a.Unreadable, v1alpha1.AcceptDataLossAnnotation)
	}
	return []metav1.Condition{
		controller.False(v1alpha1.ReadyCondition, p.Reason, p.Message),
		controller.True(v1alpha1.StalledCondition, p.Reason, p.Message),
		controller.False(v1alpha1.ProgressingCondition, p.Reason, p.Message),
		controller.Degraded(p),
	}
}

func (a assessment) whileServing() []metav1.Condition {
	problem := cmp.Or(a.commitsWait(), a.memberProblem(), a.volumeProblem())
	list := []metav1.Condition{
		controller.True(v1alpha1.ReadyCondition, servingReason,
			fmt.Sprintf("%s is the primary, and %d of %d members are ready", a.Record.Primary, a.Status.ReadyReplicas, len(a.members))),
		controller.Degraded(problem),
	}
	phase := v1alpha1.DatabaseHealthy
	switch canary, activity := a.State.Canary, a.Plan.Activity; {
	case activity != "":
		if phase = v1alpha1.DatabaseUpdating; canary != nil && canary.Major || a.State.ExtraMember && a.State.Failure == nil {
			phase = v1alpha1.DatabaseUpgrading
		}
		list = append(list, InProgress(phase, activity)...)
	case !a.Record.Settled(a.Intent(a.State)) || len(a.namesOf(func(m member) bool { return m.Joining })) > 0:
		phase = a.phaseUnless(v1alpha1.DatabaseScaling,
			v1alpha1.DatabaseCreating, v1alpha1.DatabaseResuming, v1alpha1.DatabaseUpdating, v1alpha1.DatabaseUpgrading)
		list = append(list, InProgress(phase, fmt.Sprintf("working towards %d ready members", a.Spec.Replicas))...)
	default:
		list = append(list, controller.False(v1alpha1.ProgressingCondition, settledReason, "the members are as the spec asks"))
	}
	if problem != nil {
		phase = v1alpha1.DatabaseDegraded
	}
	a.Status.Phase = phase
	return list
}

func (a assessment) withoutPrimary() []metav1.Condition {
	problem, lacking := cmp.Or(a.memberProblem(), a.volumeProblem()), a.missingQuorum()
	joining := a.namesOf(func(m member) bool { return m.Joining })
	starting := len(joining) == len(a.members) && (lacking == nil || len(a.Reports()) < len(a.members) && problem == nil)

	var phase v1alpha1.DatabasePhase
	var ready metav1.Condition
	switch {
	case !a.Record.HasHadPrimary || starting:
		phase = a.phaseUnless(v1alpha1.DatabaseCreating, v1alpha1.DatabaseResuming)
		ready = controller.Unknown(v1alpha1.ReadyCondition, string(phase), "the members are starting")
		if problem != nil {
			ready = controller.False(v1alpha1.ReadyCondition, problem.Reason, problem.Message)
		}
	case lacking != nil:
		if problem != nil {
			lacking.Message = problem.Message + "; " + lacking.Message
		}
		phase, problem = v1alpha1.DatabaseUnavailable, lacking
		ready = controller.False(v1alpha1.ReadyCondition, lacking.Reason, lacking.Message)
	case a.Record.Successor != "":
		phase = v1alpha1.DatabaseSwitchingOver
		ready = controller.False(v1alpha1.ReadyCondition, string(phase), a.Record.Primary+" is handing over to "+a.Record.Successor)
	default:
		phase = a.phaseUnless(v1alpha1.DatabaseFailingOver, v1alpha1.DatabaseSwitchingOver, v1alpha1.DatabaseResuming)
		ready = controller.False(v1alpha1.ReadyCondition, string(phase), a.electionStage())
	}
	a.Status.Phase = phase
	return append(InProgress(phase, ready.Message), ready, controller.Degraded(problem))
}

func (a assessment) electionStage() string {
	switch {
	case a.Record.Electing:
		return "a primary is being elected"
	case a.Record.Established:
		return fmt.Sprintf("primary %s has stopped or is out of reach", a.Record.Primary)
	}
	return fmt.Sprintf("%s was elected, and admits clients once enough replicas have caught up", a.Record.Primary)
}

// missingQuorum says why no election can end, or why its winner cannot admit clients, if that is so.
func (a assessment) missingQuorum() *v1alpha1.Problem {
	if _, led := a.Leader(); led {
		return a.missingReplicas()
	}
	quorum := a.Record.Quorum
	present := a.namesOf(func(m member) bool { return quorum.Has(m.Name) && len(a.Answers[m.Name].Status.History) > 0 })
	if a.Record.Forced || len(present) >= quorum.Needed() {
		return nil
	}
	p := controller.Problemf(noQuorum, "an election needs the votes of %d of %s, and %d can vote; bring the others back",
		quorum.Needed(), strings.Join(quorum.Voters, ", "), len(present))
	if len(a.members) > 1 {
		p.Message += goOnAlone + ", and commits that only they hold are lost"
	}
	return p
}

// missingReplicas gives the replicas that answer a while to follow a new primary.
func (a assessment) missingReplicas() *v1alpha1.Problem {
	leader, _ := a.Leader()
	sync := a.Record.Sync
	replicas := sync.Replicas(a.Record.Primary)
	answering := a.namesOf(func(m member) bool { return slices.Contains(replicas, m.Name) && m.Role != v1alpha1.MemberUnreachable })
	if leader.Holding(replicas, 0) >= sync.W || len(answering) >= sync.W && a.UnchangedFor < supervisor.StuckAfter {
		return nil
	}
	return controller.Problemf(noQuorum, "%s was elected, but admits no client until %d of %s follow it; bring them back"+goOnAlone,
		a.Record.Primary, sync.W, strings.Join(replicas, ", "))
}

func (a assessment) commitsWait() *v1alpha1.Problem {
	leader, _ := a.Leader()
	sync := a.Record.Sync
	if following := leader.Holding(sync.Voters, 0); following < sync.W {
		return controller.Problemf(noQuorum, "commits wait, as each needs %d of %s, and %d follow the primary; bring them back"+goOnAlone,
			sync.W, strings.Join(sync.Replicas(a.Record.Primary), ", "), following)
	}
	return nil
}

// memberProblem joins the members' messages, under the first reason that is more specific than MemberDown.
func (a assessment) memberProblem() *v1alpha1.Problem {
	troubled := seq.Filter(a.members, func(m member) bool { return m.problem != nil })
	if len(troubled) == 0 {
		return nil
	}
	specific := seq.Find(troubled, func(m member) bool { return m.problem.Reason != memberDown })
	messages := seq.Map(troubled, func(m member) string { return m.problem.Message })
	return controller.Problemf(cmp.Or(specific.problem, troubled[0].problem).Reason, "%s", strings.Join(messages, "; "))
}

func (a assessment) volumeProblem() *v1alpha1.Problem {
	if deleted := a.namesOf(func(m member) bool {
		return a.objects.Claims[m.Name] != nil && cluster.Deleting(a.objects.Claims[m.Name])
	}); len(deleted) > 0 {
		return controller.Problemf(claimDeleted, "the claim of %s is being deleted, and goes with the pod; "+
			"that is replaced once the other members can do without it, so take a backup now if there are none",
			strings.Join(deleted, ", "))
	}
	if full := a.namesOf(func(m member) bool { return m.FreeBytes < m.TotalBytes/100*nearlyFullPercent }); len(full) > 0 {
		field := "storage"
		if a.Spec.AutoGrow != nil {
			field = "autoGrow.limit"
		}
		return controller.Problemf(volumeNearlyFull, "less than %d%% is free on the volume of %s; delete data, or raise %s",
			nearlyFullPercent, strings.Join(full, ", "), field)
	}
	return nil
}

func (a assessment) namesOf(test func(member) bool) []string {
	return seq.Map(seq.Filter(a.members, test), func(m member) string { return m.Name })
}

// phaseUnless returns next, unless the present phase is one of keep: the last stage of those looks like next.
func (a assessment) phaseUnless(next v1alpha1.DatabasePhase, keep ...v1alpha1.DatabasePhase) v1alpha1.DatabasePhase {
	if phase := cmp.Or(a.Status.Phase, v1alpha1.DatabaseCreating); slices.Contains(keep, phase) {
		return phase
	}
	return next
}

func InProgress(phase v1alpha1.DatabasePhase, message string) []metav1.Condition {
	return controller.InProgress(string(phase), message)
}

package database

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// Reasons of conditions, besides the phases and the obstacles of pods.
const (
	servingReason    = "Serving"
	settledReason    = "Settled"
	memberDown       = "MemberDown"
	noQuorum         = "NoQuorum"
	volumeNearlyFull = "VolumeNearlyFull"
	claimDeleted     = "ClaimDeleted"
	recordMissing    = "RecordMissing"
	recordUnreadable = "RecordUnreadable"
)

// nearlyFullPercent is the share of a volume that must be free.
const nearlyFullPercent = 10

// assessment is a Database, and what is known of its members.
type assessment struct {
	subject
	observation
	held    stock
	members []member
}

// assess fills in the status, and returns the conditions.
func (s subject) assess(held stock, seen observation) []metav1.Condition {
	// The supervisor has yet to see a record that was just made, mended or lost, and wakes the reconciler then.
	if (held.record == nil) != (seen.record == nil) {
		return nil
	}
	s.state = seen.state
	a := assessment{subject: s, observation: seen, held: held}
	for _, name := range s.members(held.size) {
		a.members = append(a.members, s.member(name, held, seen))
	}
	a.describe()
	switch {
	case seen.record == nil:
		return a.withoutRecord()
	case seen.serving():
		return a.withFailure(a.whileServing())
	case seen.record.Paused || seen.record.Fallback != nil:
		a.Status.Phase = v1alpha1.DatabaseUpgrading
		return append(underWay(a.Status.Phase, seen.plan.Activity),
			controller.False(v1alpha1.ReadyCondition, string(a.Status.Phase), seen.plan.Activity), controller.Healthy())
	}
	return a.withFailure(a.withoutPrimary())
}

// withFailure tells of settings that were refused or given up. The Database stays Ready with its earlier ones.
func (a assessment) withFailure(list []metav1.Condition) []metav1.Condition {
	failure := a.subject.state.Failure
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

func (a assessment) describe() {
	status := &a.Status
	status.Members, status.ReadyReplicas, status.Primary, status.Promote = nil, 0, "", nil
	for _, m := range a.members {
		status.Members = append(status.Members, m.MemberStatus)
		if m.Ready {
			status.ReadyReplicas++
		}
	}
	if a.serving() {
		status.Primary = a.record.Primary
		status.Version = cmp.Or(a.answers[status.Primary].status.Version, status.Version)
	}
	if a.record != nil && a.record.Promote != "" {
		status.Promote = &v1alpha1.PromoteStatus{Request: a.record.Promote, Failure: a.record.PromoteFailure}
	}
}

func (a assessment) withoutRecord() []metav1.Condition {
	a.Status.Phase = v1alpha1.DatabaseStalled
	p := controller.Problemf(recordMissing, "there are volumes, but ConfigMap %s, which says who is primary, is missing; put it back, or set the annotation %s to elect a primary from the volumes",
		a.names().Record(), v1alpha1.AcceptDataLossAnnotation)
	if a.unreadable != "" {
		p = controller.Problemf(recordUnreadable, "ConfigMap %s cannot be used: %s; undo the edit or the downgrade, or delete it and set the annotation %s",
			a.names().Record(), a.unreadable, v1alpha1.AcceptDataLossAnnotation)
	}
	return []metav1.Condition{
		controller.False(v1alpha1.ReadyCondition, p.Reason, p.Message),
		controller.True(v1alpha1.StalledCondition, p.Reason, p.Message),
		controller.False(v1alpha1.ProgressingCondition, p.Reason, p.Message),
		controller.Degraded(p),
	}
}

func (a assessment) whileServing() []metav1.Condition {
	trouble := cmp.Or(a.commitsWait(), a.memberTrouble(), a.volumeTrouble())
	list := []metav1.Condition{
		controller.True(v1alpha1.ReadyCondition, servingReason,
			fmt.Sprintf("%s is the primary, and %d of %d members are ready", a.record.Primary, a.Status.ReadyReplicas, len(a.members))),
		controller.Degraded(trouble),
	}
	phase := v1alpha1.DatabaseHealthy
	switch trial, activity := a.subject.state.Canary, a.observation.plan.Activity; {
	case activity != "":
		if phase = v1alpha1.DatabaseUpdating; trial != nil && trial.Major || a.subject.state.Spare && a.subject.state.Failure == nil {
			phase = v1alpha1.DatabaseUpgrading
		}
		list = append(list, underWay(phase, activity)...)
	case !a.record.Settled(a.intent()) || len(a.namesOf(func(m member) bool { return m.Joining })) > 0:
		phase = a.stillOr(v1alpha1.DatabaseCreating, a.stillOr(v1alpha1.DatabaseUpdating, a.stillOr(v1alpha1.DatabaseUpgrading, v1alpha1.DatabaseScaling)))
		list = append(list, underWay(phase, fmt.Sprintf("working towards %d ready members", a.Spec.Replicas))...)
	default:
		list = append(list, controller.False(v1alpha1.ProgressingCondition, settledReason, "the members are as the spec asks"))
	}
	if trouble != nil {
		phase = v1alpha1.DatabaseDegraded
	}
	a.Status.Phase = phase
	return list
}

func (a assessment) withoutPrimary() []metav1.Condition {
	trouble, lacking := cmp.Or(a.memberTrouble(), a.volumeTrouble()), a.quorumLacking()
	joining := a.namesOf(func(m member) bool { return m.Joining })
	starting := len(joining) == len(a.members) && (lacking == nil || len(a.reports()) < len(a.members) && trouble == nil)

	var phase v1alpha1.DatabasePhase
	var ready metav1.Condition
	switch {
	case !a.record.HasHadPrimary || starting:
		phase = v1alpha1.DatabaseCreating
		ready = controller.Unknown(v1alpha1.ReadyCondition, string(phase), "the members are starting")
		if trouble != nil {
			ready = controller.False(v1alpha1.ReadyCondition, trouble.Reason, trouble.Message)
		}
	case lacking != nil:
		if trouble != nil {
			lacking.Message = trouble.Message + "; " + lacking.Message
		}
		phase, trouble = v1alpha1.DatabaseUnavailable, lacking
		ready = controller.False(v1alpha1.ReadyCondition, lacking.Reason, lacking.Message)
	case a.record.Successor != "":
		phase = v1alpha1.DatabaseSwitchingOver
		ready = controller.False(v1alpha1.ReadyCondition, string(phase), a.record.Primary+" is handing over to "+a.record.Successor)
	default:
		phase = a.stillOr(v1alpha1.DatabaseSwitchingOver, v1alpha1.DatabaseFailingOver)
		ready = controller.False(v1alpha1.ReadyCondition, string(phase), a.electionStage())
	}
	a.Status.Phase = phase
	return append(underWay(phase, ready.Message), ready, controller.Degraded(trouble))
}

func (a assessment) electionStage() string {
	switch {
	case a.record.Electing:
		return "a primary is being elected"
	case a.record.Established:
		return fmt.Sprintf("primary %s has stopped or is out of reach", a.record.Primary)
	}
	return fmt.Sprintf("%s was elected, and admits clients once enough replicas have caught up", a.record.Primary)
}

// quorumLacking says why no election can end, if that is so.
func (a assessment) quorumLacking() *v1alpha1.Problem {
	quorum := a.record.Quorum
	present := a.namesOf(func(m member) bool { return quorum.Has(m.Name) && len(a.answers[m.Name].status.Lineage) > 0 })
	if _, led := a.leader(); led || a.record.Forced || len(present) >= quorum.Needed() {
		return nil
	}
	p := controller.Problemf(noQuorum, "an election needs the votes of %d of %s, and %d can vote; bring the others back",
		quorum.Needed(), strings.Join(quorum.Voters, ", "), len(present))
	if len(a.members) > 1 {
		p.Message += fmt.Sprintf(", or give the annotation %s a new value to go on without commits that only they hold", v1alpha1.AcceptDataLossAnnotation)
	}
	return p
}

func (a assessment) commitsWait() *v1alpha1.Problem {
	leader, _ := a.leader()
	sync := a.record.Sync
	if following := leader.Holding(sync.Voters, 0); following < sync.W {
		return controller.Problemf(noQuorum, "commits wait, as each needs %d of %s, and %d follow the primary; bring the replicas back",
			sync.W, strings.Join(sync.Replicas(a.record.Primary), ", "), following)
	}
	return nil
}

// memberTrouble has the most telling reason, and all the messages.
func (a assessment) memberTrouble() *v1alpha1.Problem {
	reason, messages := memberDown, []string(nil)
	for _, m := range a.members {
		if m.trouble == nil {
			continue
		}
		messages = append(messages, m.trouble.Message)
		if reason == memberDown {
			reason = m.trouble.Reason
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return controller.Problemf(reason, "%s", strings.Join(messages, "; "))
}

func (a assessment) volumeTrouble() *v1alpha1.Problem {
	if deleted := a.namesOf(func(m member) bool { return a.held.claims[m.Name] != nil && going(a.held.claims[m.Name]) }); len(deleted) > 0 {
		return controller.Problemf(claimDeleted, "the claim of %s is being deleted, and goes with the pod; that is replaced once the other members can do without it, so take a backup now if there are none",
			strings.Join(deleted, ", "))
	}
	if full := a.namesOf(func(m member) bool { return m.FreeBytes < m.TotalBytes/100*nearlyFullPercent }); len(full) > 0 {
		return controller.Problemf(volumeNearlyFull, "less than %d%% is free on the volume of %s; delete data, or raise storage", nearlyFullPercent, strings.Join(full, ", "))
	}
	return nil
}

func (a assessment) namesOf(test func(member) bool) (names []string) {
	for _, m := range a.members {
		if test(m) {
			names = append(names, m.Name)
		}
	}
	return names
}

// stillOr keeps a phase whose last stage looks like another.
func (a assessment) stillOr(phase, otherwise v1alpha1.DatabasePhase) v1alpha1.DatabasePhase {
	if cmp.Or(a.Status.Phase, v1alpha1.DatabaseCreating) == phase {
		return phase
	}
	return otherwise
}

func underWay(phase v1alpha1.DatabasePhase, message string) []metav1.Condition {
	return []metav1.Condition{
		controller.True(v1alpha1.ProgressingCondition, string(phase), message),
		controller.True(v1alpha1.ReconcilingCondition, string(phase), message),
	}
}

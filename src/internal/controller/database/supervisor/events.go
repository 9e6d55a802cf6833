package supervisor

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// recordEvents relates each event to the record's version, or two elections would be counted as one series.
func (s *supervisor) recordEvents(ctx context.Context, list ...controller.Event) {
	for _, e := range list {
		log.FromContext(ctx).Info(e.Message, "reason", e.Reason)
		e.Send(s.manager.recorder, s.Database, s.stored)
	}
}

func failoverEvents(before, after failover.Record) (list []controller.Event) {
	add := func(warning bool, reason, format string, args ...any) {
		list = append(list, controller.Event{Warning: warning, Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	if after.AcceptLoss != before.AcceptLoss && (after.Forced || before.Electing) {
		add(true, "DataLossAccepted", "the election may end without a quorum, as %s was set", v1alpha1.AcceptDataLossAnnotation)
	}
	switch {
	case after.Origin != before.Origin || after.Paused:
	case after.Epoch > before.Epoch && after.Successor != "":
		add(false, "ElectionStarted", "epoch %d: %s is handing over to %s", after.Epoch, before.Primary, after.Successor)
	case after.Epoch > before.Epoch:
		add(true, "ElectionStarted", "epoch %d: primary %s has stopped or is out of reach", after.Epoch, before.Primary)
	case before.Electing && !after.Electing:
		add(false, "PrimaryElected", "epoch %d: %s is the primary", after.Epoch, after.Primary)
	}
	if after.PromoteFailure != "" && (after.Promote != before.Promote || after.PromoteFailure != before.PromoteFailure) {
		add(true, "PromoteFailed", "%s", after.PromoteFailure)
	}
	return list
}

func rolloutEvents(before, after rollout.State, backup freshbackup.Outcome) (list []controller.Event) {
	was, is := before.Canary, after.Canary
	switch {
	case after.Failure != nil && before.Failure == nil:
		return []controller.Event{{Warning: true, Reason: after.Failure.Reason, Message: after.Failure.Message}}
	case was == nil && is != nil:
		return []controller.Event{{Reason: "RolloutStarted", Message: "trying the new settings, of version " + is.Settings.Version}}
	case was != nil && is == nil && controller.Digest(after.Settings) == controller.Digest(was.Settings):
		return []controller.Event{{Reason: "TrialPassed",
			Message: fmt.Sprintf("the new settings, of version %s, work on %s", was.Settings.Version, was.Member)}}
	case was != nil && is != nil && was.Stage == rollout.BackingUp && is.Stage != was.Stage:
		if backup.Backups == "" {
			return []controller.Event{{Warning: true, Reason: "NoBackup",
				Message: "upgrading without a backup, as no DatabaseBackup names this Database"}}
		}
		return []controller.Event{{Reason: "BackupTaken", Message: "took " + backup.Backups + " before the upgrade"}}
	}
	return nil
}

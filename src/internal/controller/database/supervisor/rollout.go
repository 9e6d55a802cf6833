package supervisor

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// observeRollout returns an observation as package rollout takes it.
func (s *supervisor) observeRollout(
	observed Observation, pods map[string]*corev1.Pod, backups []v1alpha1.DatabaseBackup, now time.Time,
) rollout.Observation {
	input := rollout.Observation{
		Want: rollout.SettingsOf(s.Spec), Retry: s.Annotations[v1alpha1.RetryAnnotation],
		Settled: observed.Serving() && observed.Record.Settled(s.Intent(observed.State)), UnchangedFor: observed.UnchangedFor,
	}
	protocol := s.RuntimeConfig(s.stored, observed.State).Protocol()
	if slices.ContainsFunc(backups, func(b v1alpha1.DatabaseBackup) bool { return b.Settings().PointInTime != nil }) {
		protocol = max(protocol, contract.ArchiveProtocol)
	}
	for _, name := range observed.Record.Members {
		m := rollout.Member{Name: name}
		if pod := pods[name]; pod != nil {
			m.PodDigest, m.PodData = pod.Annotations[cluster.SettingsAnnotation], pod.Annotations[cluster.DataAnnotation]
			m.PodReady = !cluster.Deleting(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			})
			m.Status = observed.Answers[name].Status
			m.AgentTooOld = m.Role != "" && m.Protocol < protocol
			m.Terminating = m.Terminating || cluster.Deleting(pod)
			if obstacle := cluster.PodProblem(pod, now); obstacle != nil && !m.Terminating && m.Role == "" && !cluster.LacksPinnedImage(pod) {
				m.PodProblem = obstacle.Message
			}
		}
		input.Members = append(input.Members, m)
	}
	return input
}

// BackupRequest is set while a major upgrade waits for its backup.
func BackupRequest(c cluster.Cluster, state rollout.State) string {
	if t := state.Canary; t == nil || t.Stage != rollout.BackingUp {
		return ""
	}
	return fmt.Sprintf("upgrade-%.8s-%d", c.UID, state.Upgrades)
}

// backups returns the DatabaseBackups that name the Database. They are the cache's own, and must not be changed.
// A namespace may hold thousands, so they are listed only for a major upgrade, or for an agent too old for an archive.
func (s *supervisor) backups(ctx context.Context, observed Observation) ([]v1alpha1.DatabaseBackup, error) {
	needed := BackupRequest(s.Cluster, observed.State) != ""
	for _, answer := range observed.Answers {
		needed = needed || answer.Status.Role != "" && answer.Status.Protocol < contract.ArchiveProtocol
	}
	if !needed || !s.manager.scope.Has(v1alpha1.DatabaseBackupKind) {
		return nil, nil
	}
	var list v1alpha1.DatabaseBackupList
	err := s.manager.cache.List(ctx, &list, client.InNamespace(s.Namespace), client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(b v1alpha1.DatabaseBackup) bool {
		return string(b.Spec.ClusterRef) != s.Name || cluster.Deleting(&b)
	}), err
}

// backupOutcome says how far the backups are that a major upgrade has asked for.
func backupOutcome(request string, backups []v1alpha1.DatabaseBackup, listErr error) freshbackup.Outcome {
	switch {
	case request == "":
		return freshbackup.Outcome{}
	case listErr != nil:
		return freshbackup.Outcome{Waiting: "waiting for the DatabaseBackups to be listed"}
	}
	return freshbackup.Of(request, backups...)
}

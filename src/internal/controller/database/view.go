package database

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
)

// view returns an observation as package rollout takes it.
func (s subject) view(seen observation, pods map[string]*corev1.Pod, now time.Time) rollout.View {
	v := rollout.View{
		Want: rollout.SettingsOf(s.Spec), Retry: s.Annotations[v1alpha1.RetryAnnotation],
		Settled: seen.serving() && seen.record.Settled(s.intent()), Steady: seen.steady,
	}
	for _, name := range seen.record.Members {
		m := rollout.Member{Name: name}
		if pod := pods[name]; pod != nil {
			m.PodDigest, m.PodData = pod.Annotations[settingsAnnotation], pod.Annotations[dataAnnotation]
			m.PodReady = !going(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			})
			m.Status = seen.answers[name].status
			m.Leaving = m.Leaving || going(pod)
			if obstacle := obstacleOf(pod, now); obstacle != nil && !m.Leaving && m.Role == "" {
				m.Obstacle = obstacle.Message
			}
		}
		v.Members = append(v.Members, m)
	}
	return v
}

// backupRequest is set while a major upgrade waits for its backup.
func (s subject) backupRequest() string {
	if t := s.state.Canary; t == nil || t.Stage != rollout.BackingUp {
		return ""
	}
	return fmt.Sprintf("upgrade-%.8s-%d", s.UID, s.state.Upgrades)
}

// backupOutcome asks all DatabaseBackups that name the Database.
func (v *supervisor) backupOutcome(ctx context.Context) (freshbackup.Outcome, error) {
	request := v.backupRequest()
	if request == "" || !v.all.scope.Has(v1alpha1.DatabaseBackupKind) {
		return freshbackup.Outcome{}, nil
	}
	var list v1alpha1.DatabaseBackupList
	if err := v.all.cache.List(ctx, &list, client.InNamespace(v.Namespace)); err != nil {
		return freshbackup.Outcome{Waiting: "waiting for the DatabaseBackups to be listed"}, err
	}
	asked := slices.DeleteFunc(list.Items, func(b v1alpha1.DatabaseBackup) bool { return string(b.Spec.ClusterRef) != v.Name || going(&b) })
	return freshbackup.Of(request, asked...), nil
}

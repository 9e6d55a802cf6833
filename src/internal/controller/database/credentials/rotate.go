package credentials

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rotation"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Reasons of conditions and events.
const (
	rotatingCredentials = "RotatingCredentials"
	credentialsRotated  = "CredentialsRotated"
	passwordsNotSet     = "PasswordsNotSet"
)

const (
	// refreshAnnotation is changed on a pod to have the kubelet refresh its Secrets now, and not within a minute.
	refreshAnnotation = "holdfast.dev/refresh-secrets"
	// refreshInterval is how soon that is repeated, as the kubelet may not have heard of the change yet.
	refreshInterval = 3 * time.Second
)

func (s *Secrets) rotationIntent() rotation.Intent {
	want := rotation.Intent{
		Config:   contract.Config{Engine: s.Spec.Engine, Owner: string(s.Spec.Owner)},
		Declared: s.Declarations().Accounts(),
		Request:  s.Annotations[v1alpha1.RotateCredentialsAnnotation],
	}
	if every := s.Spec.Credentials.RotateEvery; every != nil {
		want.Every = every.Duration
	}
	return want
}

// Rotate takes a rotation as far as it can go, and adds it to the result. The Secret for applications must
// have been applied: they need the password in use before the previous one may end.
func (s *Secrets) Rotate(ctx context.Context, supervisors *supervisor.Manager, objects cluster.Objects,
	observed *supervisor.Observation, result *controller.Result) error {
	s.describeCredentials()
	if observed == nil || s.Paused(objects.State) {
		return nil
	}
	observation, err := s.observeRotation(ctx, *observed)
	if err != nil {
		return err
	}
	before := s.ring
	var activity string
	if s.ring, activity = rotation.Step(before, s.rotationIntent(), observation, s.now); s.ring.Digest != before.Digest {
		// This fails if the Secret has changed since it was read.
		s.stored.Data = s.ring.Data()
		if err := s.client.Update(ctx, s.stored); err != nil {
			return fmt.Errorf("write Secret %s: %w", s.stored.Name, err)
		}
		supervisors.Supervise(s.Database, s.AgentAuth())
		if err := s.applyLogins(ctx); err != nil {
			return err
		}
		s.describeCredentials()
	}
	if before.Staged && !s.ring.Staged {
		result.Events = append(result.Events, controller.Event{
			Reason: credentialsRotated, Message: "Secret " + s.Names().App() +
				" has a new password; the previous one works until the next rotation",
		})
	}
	s.noteRotation(&result.Conditions, activity, observation)

	behind := s.ring.Behind(observation)
	// An agent that stays behind is busy, as with a clone, and the kubelet has refreshed its mount by now.
	if len(behind) == 0 || s.ring.Digest == before.Digest && observed.UnchangedFor >= supervisor.StuckAfter {
		return nil
	}
	result.RequeueAfter = min(result.RequeueAfter, refreshInterval)
	return s.refreshSecrets(ctx, objects, behind)
}

func (s *Secrets) observeRotation(ctx context.Context, observed supervisor.Observation) (rotation.Observation, error) {
	observation := rotation.Observation{Serving: observed.Serving()}
	if observed.Record == nil {
		return observation, nil
	}
	observation.W = observed.Record.Sync.W
	if declared := observed.Declared(s.Cluster); declared != nil {
		observation.Declared = declared.Generation
	}
	for _, name := range slices.Sorted(maps.Keys(observed.Answers)) {
		if a := observed.Answers[name]; a.Failure == "" {
			observation.Members = append(observation.Members, rotation.Member{
				CredentialsStatus: a.Status.Credentials, Name: name,
				Primary: name == observed.Record.Primary, Voter: observed.Record.Sync.Has(name), Ready: a.Status.Ready,
			})
		}
	}
	var pods corev1.PodList
	if err := s.client.List(ctx, &pods, client.InNamespace(s.Namespace)); err != nil {
		return observation, fmt.Errorf("list pods: %w", err)
	}
	for _, pod := range pods.Items {
		if s.hasLogin(&pod) {
			observation.Jobs = append(observation.Jobs, rotation.Job{Name: pod.Name, Created: pod.CreationTimestamp.Time})
		}
	}
	slices.SortFunc(observation.Jobs, func(a, b rotation.Job) int { return strings.Compare(a.Name, b.Name) })
	return observation, nil
}

// hasLogin recognises a running Job's pod by its mount: members mount the whole Secret, and a Job only some of its keys.
// So do a streamer and a pooler, but they read them again for each connection.
func (s *Secrets) hasLogin(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	streams := owner != nil && owner.Kind == "ReplicaSet"
	return !controller.PodEnded(pod) && !streams && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Secret != nil && v.Secret.SecretName == s.Names().Credentials() && len(v.Secret.Items) > 0
	})
}

func (s *Secrets) refreshSecrets(ctx context.Context, objects cluster.Objects, members []string) error {
	stamp := s.now.UTC().Truncate(refreshInterval).Format(time.RFC3339)
	for _, member := range members {
		pod := objects.Pods[member]
		if pod == nil || pod.Annotations[refreshAnnotation] == stamp {
			continue
		}
		touched := pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&touched.ObjectMeta, refreshAnnotation, stamp)
		if err := s.client.Patch(ctx, touched, client.MergeFrom(pod)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("annotate pod %s: %w", member, err)
		}
	}
	return nil
}

func (s *Secrets) describeCredentials() {
	status := &v1alpha1.CredentialsStatus{
		Revision: s.revisionOf(s.appSecret()),
		Request:  s.ring.Request,
	}
	if s.ring.Rotated {
		status.LastRotationTime = &metav1.Time{Time: s.ring.Since}
	}
	if due := s.ring.NextDue(s.rotationIntent()); !due.IsZero() {
		status.NextRotationTime = &metav1.Time{Time: due.Truncate(time.Second)}
	}
	s.Status.Credentials = status
}

// noteRotation reports a rotation only where the conditions report nothing else. It is routine, so it is not Reconciling.
func (s *Secrets) noteRotation(conditions *[]metav1.Condition, activity string, observation rotation.Observation) {
	if activity != "" && meta.IsStatusConditionFalse(*conditions, v1alpha1.ProgressingCondition) {
		meta.SetStatusCondition(conditions,
			controller.True(v1alpha1.ProgressingCondition, rotatingCredentials, "rotating the credentials: "+activity))
	}
	failed := slices.IndexFunc(observation.Members, func(m rotation.Member) bool { return m.Failure != "" })
	if failed >= 0 && meta.IsStatusConditionFalse(*conditions, v1alpha1.DegradedCondition) {
		m := observation.Members[failed]
		meta.SetStatusCondition(conditions, controller.Degraded(controller.Problemf(passwordsNotSet,
			"%s keeps the passwords that it had, and tries again until the cause is gone: %s", m.Name, m.Failure)))
		if s.Status.Phase == v1alpha1.DatabaseHealthy {
			s.Status.Phase = v1alpha1.DatabaseDegraded
		}
	}
}

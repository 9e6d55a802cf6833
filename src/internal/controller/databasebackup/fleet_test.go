package databasebackup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestChecksAreCappedAndQueuedAndNoneHoldsUpAnother(t *testing.T) {
	first := newFixture(t)
	first.clearJobs()
	first.StartOperator(t, 1)
	t.Cleanup(func() { first.StartOperator(t, controllertest.HighCheckLimit) })

	stuck := first.apply(toBucket).NextJob(jobs.RoleCheck)
	inLine := func(name string) *fixture {
		s := first.beside(name).apply(toBucket)
		s.NoNewJob(jobs.RoleCheck)
		assert.Contains(t, s.Resource().Status.Summary, "waiting for other checks")
		return s
	}
	deleted, failing, abandoning, last := inLine("deleted"), inLine("failing"), inLine("abandoning"), inLine("last")
	require.NoError(t, first.Delete(t.Context(), deleted.Resource()))

	first.SetMain(stuck, controllertest.Unpullable)
	check := failing.NextJob(jobs.RoleCheck)
	abandoning.NoNewJob(jobs.RoleCheck)

	failing.Finish(check, controllertest.Failed(fault.Unreachable, "no such host"))
	check = abandoning.NextJob(jobs.RoleCheck)
	last.NoNewJob(jobs.RoleCheck)

	require.NoError(t, first.Delete(t.Context(), abandoning.Resource()))
	require.NoError(t, first.Delete(t.Context(), check, controllertest.InBackground), "as the garbage collector would")
	last.NextJob(jobs.RoleCheck)
}

func TestANewResourceCostsOneWriteAnObject(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Suspend = true })
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonSuspended)
	var writes []string
	for _, r := range s.writes() {
		_, path, _ := strings.Cut(r.Path, s.Key.Namespace+"/")
		writes = append(writes, fmt.Sprint(r.Method, " ", path))
	}
	assert.Equal(t, []string{"POST persistentvolumeclaims", "POST cronjobs", "PATCH databasebackups/orders/status"}, writes)
}

func TestUnrelatedPodsAndJobsAreNotCached(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	spec := s.cronJob().Spec.JobTemplate.Spec.Template.Spec
	meta := metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "unrelated", Labels: map[string]string{"app": "shop"}}
	unrelated := []client.Object{
		&corev1.Pod{ObjectMeta: meta, Spec: spec},
		&batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: spec}}},
	}
	for _, obj := range unrelated {
		require.NoError(t, s.Create(t.Context(), obj))
	}

	// A watch keeps order, so a cache that has this later Job and its pod has been offered those.
	run := s.fire()
	s.SetMain(run, controllertest.Unpullable)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, controller.ImagePullBackOff)
	require.NoError(t, s.Cache.Get(t.Context(), client.ObjectKeyFromObject(run), run))
	for _, obj := range unrelated {
		assert.True(t, apierrors.IsNotFound(s.Cache.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)), "%T", obj)
	}
}

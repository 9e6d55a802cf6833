package databaserestore

import (
	"testing"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

func TestARestoreOnADeadNodeIsTriedAgain(t *testing.T) {
	s := newFixture(t).apply(fromBucket)
	pod := s.Schedule(s.restoring(), controllertest.Running)
	s.SkipAhead(t, 20*time.Second)
	require.NoError(t, s.Delete(t.Context(), pod))
	assert.False(t, conditions.IsStalled(s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.NodeLost)))
	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	s.NextJob(jobs.RoleRestore)
	s.AwaitGone(pod)
}

package controller

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestAnErrorBecomesConditionsAndARequeue(t *testing.T) {
	terminating := apierrors.NewForbidden(schema.GroupResource{}, "job", errors.New("going"))
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	for _, c := range []struct {
		err     error
		want    string
		retried bool
	}{
		{nil, "Ready=True/Fine", false},
		{errors.New("down"), "Ready=False/ReconcileFailed Degraded=True/ReconcileFailed Reconciling=True/ProgressingWithRetry", true},
		{fault.Errorf(NameTaken, "taken"), "Ready=False/NameTaken Degraded=True/NameTaken Reconciling=True/ProgressingWithRetry", true},
		{Stall(fault.Errorf("Typo", "typo")), "Ready=False/Typo Degraded=True/Typo Stalled=True/Typo", false},
		{apierrors.NewInvalid(schema.GroupKind{}, "job", nil),
			"Ready=False/InvalidSpec Degraded=True/InvalidSpec Stalled=True/InvalidSpec", false},
		{apierrors.NewConflict(schema.GroupResource{}, "job", errors.New("stale")), "", false},
		{terminating, "", false},
	} {
		if c.err != nil {
			c.err = fmt.Errorf("apply: %w", c.err)
		}
		result, retry := resolveError(Result{Conditions: []metav1.Condition{True(v1alpha1.ReadyCondition, "Fine", "")}}, c.err)
		var got []string
		for _, condition := range result.Conditions {
			got = append(got, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason))
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.err)
		assert.Equal(t, c.retried, retry != nil, c.err)
		assert.Equal(t, apierrors.IsConflict(c.err), result.RequeueAfter > 0, c.err)
	}
}

func TestChildNamesAreValidDistinctAndStable(t *testing.T) {
	assert.Equal(t, "orders-backups", ChildName("orders", "-backups", 63))
	assert.Equal(t, "aaaaaaaaa-907b8ddddb", ChildName(strings.Repeat("a", 60), "", 20))

	seen := map[string]bool{}
	for length := 1; length < 253; length++ {
		for _, pattern := range []string{"a.", "ab.", "a--"} {
			name := strings.Repeat(pattern, 130)[:length] + "z"
			child := ChildName(name, "-backups", 52)
			assert.LessOrEqual(t, len(child), 52)
			assert.Empty(t, validation.IsDNS1123Subdomain(child))
			assert.False(t, length > 2 && seen[child], child)
			seen[child] = true
		}
	}
}

func TestALongMessageKeepsItsRemedy(t *testing.T) {
	got := truncateMiddle("cause "+strings.Repeat("é", 900)+" remedy", maxEventBytes)
	assert.LessOrEqual(t, len(got), maxEventBytes)
	assert.True(t, utf8.ValidString(got))
	assert.Regexp(t, "^cause é+…é+ remedy$", got)
}

func TestWhenAFinalizerGivesUp(t *testing.T) {
	deleted := metav1.Now()
	for _, c := range []struct {
		force     string
		namespace *metav1.Time
		waited    time.Duration
		want      string
	}{
		{"false", nil, DeletionLimit - time.Second, "^$"},
		{"false", nil, DeletionLimit, "10 minutes.*access denied"},
		{"false", &deleted, 0, "namespace"},
		{"true", nil, 0, "force-delete"},
	} {
		b := &v1alpha1.DatabaseBackup{}
		b.DeletionTimestamp, b.Status.Summary = &deleted, "StoreFailed: access denied"
		b.Annotations = map[string]string{v1alpha1.ForceDeleteAnnotation: c.force}
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: c.namespace}}
		assert.Regexp(t, c.want, whyGiveUp(b, namespace, deleted.Add(c.waited)))
	}
}

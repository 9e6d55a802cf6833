package plugin

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestAPromotionIsJudgedByItsOwnRequest(t *testing.T) {
	const request = "db-1@now"
	for name, c := range map[string]struct {
		annotation, primary string
		handled             v1alpha1.PromoteStatus
		age                 time.Duration
		want                waitState
		cause               string
	}{
		"an earlier refusal":     {handled: v1alpha1.PromoteStatus{Request: "db-1@then", Failure: "it lags"}},
		"primary, but not asked": {primary: "db-1"},
		"no operator":            {age: time.Minute, want: blocked(operatorSilent)},
		"under way":              {handled: v1alpha1.PromoteStatus{Request: request}, want: waitState{message: "switching over to db-1"}},
		"done":                   {handled: v1alpha1.PromoteStatus{Request: request}, primary: "db-1", want: waitState{done: true}},
		"refused": {handled: v1alpha1.PromoteStatus{Request: request, Failure: "it lags"},
			cause: "db-1 was not promoted: it lags"},
		"overtaken": {annotation: "db-2@later", cause: "db-2@later"},
	} {
		db := &v1alpha1.Database{Status: v1alpha1.DatabaseStatus{Primary: c.primary, Promote: &c.handled}}
		db.Annotations = map[string]string{v1alpha1.PromoteAnnotation: cmp.Or(c.annotation, request)}
		p := &Promotion{Member: "db-1", Request: request}

		got, err := p.observe(db, c.age)

		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.want.done, p.Promoted, name)
		if c.cause == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.cause, name)
		}
	}
}

func TestOnlyAMemberCanBePromoted(t *testing.T) {
	db := &v1alpha1.Database{Status: v1alpha1.DatabaseStatus{Members: []v1alpha1.MemberStatus{{Name: "db-0"}, {Name: "db-1"}}}}
	assert.NoError(t, checkMember(db, "db-1"))
	assert.ErrorContains(t, checkMember(db, "1"), "it has db-0, db-1")
}

func TestADegradedDatabaseMakesAnOverviewUnhealthy(t *testing.T) {
	db := v1alpha1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
	db.Status.Conditions = []metav1.Condition{controller.True(v1alpha1.DegradedCondition, "MemberDown", "db-2 is down")}

	o := overview([]v1alpha1.Database{db}, nil, nil, nil, nil, now)

	assert.Equal(t, Unhealthy, fault.Of(o.Err()))
	assert.ErrorContains(t, o.Err(), "Database shop/db")
}

func TestARestoreToASecretNeedsNoConnectionInTheBackup(t *testing.T) {
	b := &v1alpha1.DatabaseBackup{Spec: v1alpha1.DatabaseBackupSpec{ClusterRef: "db"}}
	for _, engine := range []string{"postgres", "mysql"} {
		b.Status.Server = &v1alpha1.Server{Flavor: engine}
		target, err := new(Cluster).Target(t.Context(), b, "other")
		assert.NoError(t, err)
		assert.Equal(t, &v1alpha1.Connection{Engine: engine, SecretName: "other"}, target)
	}
}

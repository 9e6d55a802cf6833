package plugin

import (
	"bytes"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestAUserOfOneNamespaceLearnsThatNoOperatorRuns(t *testing.T) {
	t.Parallel()
	env := kubeenv.New(t)
	admin := kubeenv.Start(t, env)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	kubeenv.CreateNamespace(t, admin, "shop")
	inShop := metav1.ObjectMeta{Namespace: "shop", Name: "orders"}
	b := &v1alpha1.DatabaseBackup{ObjectMeta: inShop, Spec: v1alpha1.DatabaseBackupSpec{ClusterRef: "orders", Schedule: "@daily"}}
	require.NoError(t, admin.Create(t.Context(), b))
	require.NoError(t, admin.Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: inShop,
		RoleRef:  rbacv1.RoleRef{Kind: "ClusterRole", Name: "holdfast-view"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "ann"}},
	}))
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = "ann"
	var log bytes.Buffer
	c := &Cluster{Namespace: "shop", log: slog.New(slog.NewTextHandler(&log, nil))}
	require.NoError(t, c.makeClients(config))
	status := func(lease string) (o Overview) {
		b.Status.OperatorLease = lease
		require.NoError(t, admin.Status().Update(t.Context(), b))
		kubeenv.EventuallyWithT(t, func(collect *assert.CollectT) {
			var err error
			o, err = c.Overview(t.Context(), "")
			assert.NoError(collect, err)
		})
		return o
	}

	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "holdfast-system", Name: "holdfast-operator"},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("pod"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(600))}}
	require.NoError(t, admin.Create(t.Context(), lease))
	own := client.ObjectKeyFromObject(lease).String()
	assert.True(t, status(own).Healthy)

	lease.Spec.RenewTime.Time = lease.Spec.RenewTime.Add(-time.Hour)
	require.NoError(t, admin.Update(t.Context(), lease))
	o := status(own)
	assert.False(t, o.Healthy)
	assert.Equal(t, Unhealthy, fault.Of(o.Err()))
	assert.Contains(t, fmt.Sprint(o.Backups[0].Problems), "no operator is running")

	assert.True(t, status("elsewhere/private").Healthy)
	assert.Contains(t, log.String(), "cannot tell whether the operator runs")
}

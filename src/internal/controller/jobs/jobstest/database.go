// Package jobstest plays the Databases that Jobs connect to.
package jobstest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// PlayDatabase gives a Database of three members that status, for tests that run without its
// controller. It makes the Database if need be. Ready is True if there is a primary.
func PlayDatabase(t *testing.T, c client.Client, namespace, name string, status v1alpha1.DatabaseStatus) *v1alpha1.Database {
	t.Helper()
	return play(t, c, newDatabase(namespace, name, "postgres", "16"), status)
}

// PlayMySQL is PlayDatabase for a Database of MySQL.
func PlayMySQL(t *testing.T, c client.Client, namespace, name string, status v1alpha1.DatabaseStatus) *v1alpha1.Database {
	t.Helper()
	return play(t, c, newDatabase(namespace, name, "mysql", "8.4"), status)
}

func newDatabase(namespace, name, engine, version string) *v1alpha1.Database {
	return &v1alpha1.Database{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.DatabaseSpec{Engine: engine, Version: version, Replicas: 3, Storage: resource.MustParse("1Gi")},
	}
}

func play(t *testing.T, c client.Client, db *v1alpha1.Database, status v1alpha1.DatabaseStatus) *v1alpha1.Database {
	t.Helper()
	require.NoError(t, client.IgnoreAlreadyExists(c.Create(t.Context(), db)))
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(db), db))
	ready := metav1.Condition{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionFalse, Reason: "Played",
		LastTransitionTime: metav1.Now()}
	if status.Primary != "" {
		ready.Status = metav1.ConditionTrue
	}
	db.Status = status
	db.Status.Conditions = []metav1.Condition{ready}
	require.NoError(t, c.Status().Update(t.Context(), db))
	return db
}

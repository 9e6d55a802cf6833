package jobs

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Reasons why a Job cannot use the Database of a clusterRef.
const (
	DatabaseNotFound = "DatabaseNotFound"
	DatabaseNotReady = "DatabaseNotReady"
	// DatabaseBootstrapping has yet to get its data.
	DatabaseBootstrapping = "DatabaseBootstrapping"
	DatabasePaused        = "DatabasePaused"
	// DatabaseKindOff is the only one of these that waiting does not fix.
	DatabaseKindOff = "DatabaseKindOff"
)

// DatabaseConnection returns an account's way to the primary of the Database of that name. The engine is "" while there
// is no such Database.
func DatabaseConnection(account contract.Account, namespace string, name v1alpha1.ObjectName, engine string) endpoint.Connection {
	names := controller.DatabaseNames(name)
	c := Connection(&v1alpha1.Connection{
		Engine:     engine,
		SecretName: v1alpha1.ObjectName(names.Credentials()),
		Keys: &v1alpha1.ConnectionKeys{Username: v1alpha1.Key(account.UsernameKey()),
			Password: v1alpha1.Key(account.PasswordKey())},
		Host: names.ReadWrite() + "." + namespace + ".svc",
		Port: controller.EngineOf(engine).Port,
		TLS:  &v1alpha1.TLS{Mode: "verify-full", CA: &v1alpha1.CA{ConfigMapName: v1alpha1.ObjectName(names.CA())}},
	})
	c.Secret.Key = account.PasswordKey()
	return c
}

// StreamLogin returns the way to a Database for a Job that has a DatabaseConnection too.
func StreamLogin(namespace string, name v1alpha1.ObjectName, engine string) *endpoint.Connection {
	c := DatabaseConnection(contract.StreamAccount, namespace, name, engine)
	c.Secret.Dir += "-" + string(contract.StreamAccount)
	return &c
}

// Origin is the same for Databases whose files have the same application's database and owner.
func Origin(db *v1alpha1.Database) string {
	return controller.Digest([]v1alpha1.SQLName{db.Spec.Database, db.Spec.Owner})
}

// Databases follows the Databases that clusterRefs name.
type Databases struct {
	Reader client.Reader
	Scope  controller.Scope
}

// Find returns the Database if it exists, and unless it is Ready, why a Job cannot use it now. For no
// name it returns neither.
func (d Databases) Find(
	ctx context.Context, namespace string, name v1alpha1.ObjectName,
) (*v1alpha1.Database, *v1alpha1.Problem, error) {
	if name == "" {
		return nil, nil, nil
	}
	if !d.Scope.Has(v1alpha1.DatabaseKind) {
		return nil, controller.Problemf(DatabaseKindOff,
			"this operator has Database switched off; set the chart's kinds.database, or use connection instead of clusterRef"), nil
	}
	db := &v1alpha1.Database{}
	switch exists, err := controller.Get(ctx, d.Reader, client.ObjectKey{Namespace: namespace, Name: string(name)}, db); {
	case err != nil:
		return nil, nil, err
	case !exists:
		return nil, controller.Problemf(DatabaseNotFound, "waiting for Database %s, which is not in this namespace", name), nil
	case db.Bootstrapping():
		return db, controller.Problemf(DatabaseBootstrapping, "waiting for Database %s to finish its bootstrap", name), nil
	case db.Status.Phase == v1alpha1.DatabasePaused:
		return db, controller.Problemf(DatabasePaused, "waiting for Database %s, which is paused", name), nil
	case !isReady(db):
		return db, controller.Problemf(DatabaseNotReady, "waiting for Database %s to be Ready", name), nil
	}
	return db, nil, nil
}

// WatchReferenced wakes the users of a Database when it comes or goes, and when its readiness, its pause or its bootstrap changes.
func (d Databases) WatchReferenced(b *builder.Builder, users handler.MapFunc) {
	controller.WatchReferenced(b, d.Scope, &v1alpha1.Database{}, func(db *v1alpha1.Database) string {
		if db.Bootstrapping() {
			return fmt.Sprintln(isReady(db), db.Status.Bootstrap.ID, db.Status.Primary, db.AwaitsFiles(), len(db.Status.Users))
		}
		return fmt.Sprintln(isReady(db), db.Status.Phase == v1alpha1.DatabasePaused)
	}, users)
}

func isReady(db *v1alpha1.Database) bool {
	return meta.IsStatusConditionTrue(db.Status.Conditions, v1alpha1.ReadyCondition)
}

package databasebackup

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func (s subject) connection() endpoint.Connection {
	if s.Spec.ClusterRef == "" {
		return jobs.Connection(s.Spec.Connection)
	}
	var engine string
	if s.database != nil {
		engine = s.database.Spec.Engine
	}
	return jobs.BackupAccount.Connection(s.Namespace, s.Spec.ClusterRef, engine)
}

// awaited says why the promise waits for the Database. One that has been checked and has existed ever
// since is not waited for, so that a failover leaves Ready alone.
func (s subject) awaited() *v1alpha1.Problem {
	if s.outage == nil || s.outage.Reason != jobs.DatabaseNotReady || !s.checkPassed() {
		return s.outage
	}
	if was := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ReadyCondition); was != nil &&
		(was.Reason == jobs.DatabaseNotFound || was.Reason == jobs.DatabaseNotReady || was.Reason == jobs.DatabaseBootstrapping) {
		return s.outage
	}
	return nil
}

// kindOff returns the one outage that needs a person.
func (s subject) kindOff() *v1alpha1.Problem {
	if s.outage != nil && s.outage.Reason == jobs.DatabaseKindOff {
		return s.outage
	}
	return nil
}

// metFailover reports whether a repeated check failed only because the Database has no primary just now.
func (s subject) metFailover(check jobs.Ending) bool {
	return s.outage != nil && s.checkPassed() && jobs.FailedFor(check.Failure, fault.Unreachable)
}

// backupsOf returns the DatabaseBackups that refer to a Database.
func (r *reconciler) backupsOf(ctx context.Context, db client.Object) []reconcile.Request {
	return controller.Users(ctx, r.cache, &v1alpha1.DatabaseBackupList{}, db.GetNamespace(), func(b *v1alpha1.DatabaseBackup) bool {
		return string(b.Spec.ClusterRef) == db.GetName()
	})
}

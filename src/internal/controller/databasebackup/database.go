package databasebackup

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// connection takes the account that serves on a Database.
func (s reconcileState) connection(account contract.Account) endpoint.Connection {
	if s.Spec.ClusterRef == "" {
		return jobs.Connection(s.Spec.Connection)
	}
	return jobs.DatabaseConnection(account, s.Namespace, s.Spec.ClusterRef, s.databaseEngine())
}

func (s reconcileState) databaseEngine() string {
	if s.database == nil {
		return ""
	}
	return s.database.Spec.Engine
}

// awaitedDatabase says why backups wait for the Database. A Database that has been checked and has existed ever
// since is not waited for, so that a failover leaves Ready alone.
func (s reconcileState) awaitedDatabase() *v1alpha1.Problem {
	if !jobs.FailedFor(s.databaseUnusable, jobs.DatabaseNotReady) || !s.checkPassed() || s.Status.DatabasePaused {
		return s.databaseUnusable
	}
	if was := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ReadyCondition); was != nil &&
		(was.Reason == jobs.DatabaseNotFound || was.Reason == jobs.DatabaseNotReady || was.Reason == jobs.DatabaseBootstrapping) {
		return s.databaseUnusable
	}
	return nil
}

// recordPause lets a pause last until the Database serves again. The streamer's lag counts from then.
func (s reconcileState) recordPause() {
	status := &s.Status
	paused := jobs.FailedFor(s.databaseUnusable, jobs.DatabasePaused) || status.DatabasePaused && s.database != nil &&
		s.database.Status.Phase == v1alpha1.DatabaseResuming && s.databaseUnusable != nil
	if status.DatabasePaused && !paused && status.Streamer != nil {
		status.Streamer.Since = *controller.Timestamp(s.now)
	}
	status.DatabasePaused = paused
}

// databaseKindOff returns the problem that the operator has the Database kind switched off, or nil.
func (s reconcileState) databaseKindOff() *v1alpha1.Problem {
	if jobs.FailedFor(s.databaseUnusable, jobs.DatabaseKindOff) {
		return s.databaseUnusable
	}
	return nil
}

// failedDuringFailover reports whether a repeated check failed only because the Database has no primary just now.
func (s reconcileState) failedDuringFailover(check jobs.EndedJob) bool {
	return s.databaseUnusable != nil && s.checkPassed() && jobs.FailedFor(check.Failure, fault.Unreachable)
}

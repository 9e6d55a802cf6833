package databasebackup

import (
	"cmp"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/schedule"
)

// reconcileState is a DatabaseBackup with all that one reconcile has read. Its methods are the
// controller's decisions and builders: they read no clock and call no server.
type reconcileState struct {
	*v1alpha1.DatabaseBackup
	config Config
	now    time.Time
	// schedule is nil if the spec's is invalid.
	schedule *schedule.Schedule
	// classMissing says why the class cannot be read. No child is then made or changed.
	classMissing *v1alpha1.Problem
	// database is that of clusterRef, if it exists.
	database *v1alpha1.Database
	// databaseUnusable says why no Job can use it now. It is nil if one can.
	databaseUnusable *v1alpha1.Problem
	externalRequests externalRequests
}

func (s reconcileState) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.DatabaseBackupKind, Object: s.DatabaseBackup}
}

// inputsDigest is a digest of all that a check depends on. Holdfast's own image is left out, so that
// upgrading the operator checks nothing again.
func (s reconcileState) inputsDigest() string {
	destination, verify := s.Spec.Destination, s.Spec.Verify
	verify.Recheck = nil
	destination.Volume = &v1alpha1.Volume{ClaimName: v1alpha1.ObjectName(s.claimName())}
	return controller.Digest(v1alpha1.DatabaseBackupSpec{
		ClusterRef:       s.Spec.ClusterRef,
		Connection:       s.Spec.Connection,
		Databases:        s.Spec.Databases,
		ExcludeTableData: s.Spec.ExcludeTableData,
		Destination:      destination,
		Encryption:       s.Spec.Encryption,
		PointInTime:      s.Spec.PointInTime,
		Method:           s.Spec.Method,
		Verify:           verify,
		Pod:              s.config.Pods.Settings(s.Spec.Pod),
	})
}

// runImage is "" until the server's version is known.
func (s reconcileState) runImage() string {
	return cmp.Or(s.Spec.Pod.Image, s.config.Pods.StockImage(s.Status.Server))
}

// checkImage is the run's, or "" for Holdfast's own while it is in doubt which stock image is right.
func (s reconcileState) checkImage() string {
	last := s.Status.LastCheck
	if s.Spec.Pod.Image == "" && last != nil && last.Failure != nil {
		mayBeAnotherServer := last.Inputs != s.inputsDigest() && last.Failure.Reason == controller.ImagePullBackOff
		if last.Image == "" || mayBeAnotherServer {
			return ""
		}
	}
	return s.runImage()
}

// claimName is "" for a bucket.
func (s reconcileState) claimName() string { return jobs.ClaimName(s.Spec.Destination, s.Name) }

func (s reconcileState) repository() string {
	return jobs.Location(s.Spec.Destination, s.Namespace, s.Name)
}

func (s reconcileState) cronJobName() string { return controller.ChildName(s.Name, "", maxCronJobName) }

// activeJob returns a Job of that role that has not ended, preferring one that cannot start.
func (s reconcileState) activeJob(role string) *v1alpha1.JobStatus {
	var found *v1alpha1.JobStatus
	for i, j := range s.Status.Jobs {
		if j.Role == role && !j.Ended && (found == nil || j.Obstacle != nil) {
			found = &s.Status.Jobs[i]
		}
	}
	return found
}

// checksEnabled reports whether checks are made. A suspended resource is checked only when asked for something.
func (s reconcileState) checksEnabled() bool {
	return !s.Spec.Suspend || s.Status.PendingCheck || s.Status.PendingRun != nil
}

package databasebackup

import (
	"cmp"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// subject is a DatabaseBackup at one moment. Its methods are the controller's decisions and
// builders: they read no clock and call no server.
type subject struct {
	*v1alpha1.DatabaseBackup
	config Config
	now    time.Time
	// schedule is nil if the spec's is invalid.
	schedule *schedule
	// database is that of clusterRef, if it exists.
	database *v1alpha1.Database
	// outage says why no Job can use it now. It is nil if one can.
	outage *v1alpha1.Problem
	demand demand
}

func (s subject) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.DatabaseBackupKind, Object: s.DatabaseBackup}
}

// inputs is a digest of all that a check vouches for. Holdfast's own image is left out, so that
// upgrading the operator checks nothing again.
func (s subject) inputs() string {
	destination := s.Spec.Destination
	destination.Volume = &v1alpha1.Volume{ClaimName: v1alpha1.ObjectName(s.claimName())}
	return controller.Digest(v1alpha1.DatabaseBackupSpec{
		ClusterRef:       s.Spec.ClusterRef,
		Connection:       s.Spec.Connection,
		Databases:        s.Spec.Databases,
		ExcludeTableData: s.Spec.ExcludeTableData,
		Destination:      destination,
		Encryption:       s.Spec.Encryption,
		Verify:           s.Spec.Verify,
		Pod:              s.config.Pods.Settings(s.Spec.Pod),
	})
}

// runImage is "" until the server's version is known.
func (s subject) runImage() string {
	return cmp.Or(s.Spec.Pod.Image, s.config.Pods.StockImage(s.Status.Server))
}

// checkImage is the run's, or "" for Holdfast's own while it is in doubt which stock image is right.
func (s subject) checkImage() string {
	last := s.Status.LastCheck
	if s.Spec.Pod.Image == "" && last != nil && last.Failure != nil {
		mayBeAnotherServer := last.Inputs != s.inputs() && last.Failure.Reason == controller.ImagePullBackOff
		if last.Image == "" || mayBeAnotherServer {
			return ""
		}
	}
	return s.runImage()
}

// claimName is "" for a bucket.
func (s subject) claimName() string { return jobs.ClaimName(s.Spec.Destination, s.Name) }

func (s subject) repository() string { return jobs.Location(s.Spec.Destination, s.Namespace, s.Name) }

func (s subject) cronJobName() string { return controller.ChildName(s.Name, "", maxCronJobName) }

// active returns a Job of that role that has not ended, preferring one that cannot start.
func (s subject) active(role string) *v1alpha1.JobStatus {
	var found *v1alpha1.JobStatus
	for i, j := range s.Status.Jobs {
		if j.Role == role && !j.Ended && (found == nil || j.Obstacle != nil) {
			found = &s.Status.Jobs[i]
		}
	}
	return found
}

// checking reports whether checks are made. A suspended resource is checked only when asked for something.
func (s subject) checking() bool {
	return !s.Spec.Suspend || s.Status.PendingCheck || s.Status.PendingRun != nil
}

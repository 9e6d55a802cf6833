package databaserestore

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// nextJob returns a plan, or the restore once there is one. Its name follows from the last Job's
// alone, so that a spec which changes before the Job is seen starts no second one.
func (s reconcileState) nextJob(db *v1alpha1.Database) (*batchv1.Job, error) {
	restore, err := s.restore()
	if err != nil {
		return nil, err
	}
	if db != nil && s.isBootstrap() {
		restore = asBootstrap(restore, db)
	}
	task := s.attempt().Task(s.owner(), s.inputsDigest(), db, cmp.Or(s.Status.BackupID, s.Spec.From.BackupID), restore)
	if db != nil && s.isBootstrap() && db.AwaitsFiles() {
		s.intoFiles(&task, db)
	}
	return task.Job(jobs.Name(s.owner(), task.Role, jobs.NameOf(s.Status.LastJob)), s.pods)
}

func (s reconcileState) restore() (job.Restore, error) {
	key, err := idempotencyKey(s.DatabaseRestore)
	if err != nil {
		return job.Restore{}, err
	}
	from := s.Spec.From
	if from.At == "" && from.BackupID == "" && from.Before == nil && s.isBootstrap() {
		from.At = v1alpha1.Latest
	}
	return restoring.Restore(from, s.Spec.Databases, restorespec.Options{
		Key:        key,
		KeepNames:  usesBackupTarget(s.DatabaseRestore),
		Tables:     s.Spec.Tables,
		Replace:    s.Spec.IfExists == v1alpha1.IfExistsReplace,
		Disconnect: s.Spec.Disconnect,
		OwnAll:     s.Spec.Ownership == v1alpha1.OwnershipTarget,
		KeepGoing:  s.keepsGoing(),
		AcceptLoss: s.acceptsLoss(),
	})
}

func usesBackupTarget(r *v1alpha1.DatabaseRestore) bool {
	return r.Spec.ClusterRef == "" && r.Spec.Connection == nil
}

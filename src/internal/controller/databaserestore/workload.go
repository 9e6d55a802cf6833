package databaserestore

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

const (
	planTimeout    = 2 * time.Minute
	restoreTimeout = 48 * time.Hour
	// sessionWait is how long a restore Job waits for sessions that began after its plan. Then
	// the waiting is left to plans, which can name them in the status.
	sessionWait = time.Minute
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
	task := jobs.Task{
		Owner:    s.owner(),
		Role:     jobs.RolePlan,
		Command:  job.CommandPlanRestore,
		Inputs:   s.inputsDigest(),
		Image:    s.image(),
		Claim:    s.source.claim(),
		ReadOnly: true,
		Pod:      &s.source.pod,
		Spec: job.Spec{
			Connection: s.target(db),
			Repository: jobs.Repository(s.source.destination, s.source.namespace, s.source.name),
			BackupID:   cmp.Or(s.Status.BackupID, s.Spec.From.BackupID),
			Restore:    restore,
			Timeout:    planTimeout,
		},
	}
	if task.Image != "" {
		task.Role, task.Command, task.Spec.Timeout = jobs.RoleRestore, job.CommandRestore, restoreTimeout
		task.Scratch = s.scratch()
	}
	if db != nil && s.isBootstrap() && db.AwaitsFiles() {
		s.intoFiles(&task, db)
	}
	return task.Job(jobs.Name(s.owner(), task.Role, jobs.NameOf(s.Status.LastJob)), s.pods)
}

// scratch is nil unless the archive is replayed. It is made like that of the referenced DatabaseBackup's runs.
func (s reconcileState) scratch() *jobs.Scratch {
	plan, verify := s.Status.Plan, s.source.verify
	if plan.ReplayMajor == "" {
		return nil
	}
	size := max(plan.ReplayBytes, cmp.Or(verify.ScratchSize, &resource.Quantity{}).Value())
	return &jobs.Scratch{
		Size: *resource.NewQuantity(size, resource.BinarySI), StorageClassName: string(verify.StorageClassName),
		Image: cmp.Or(s.source.pod.Image, s.pods.StockImage(&v1alpha1.Server{Flavor: plan.Flavor, Major: plan.ReplayMajor})),
	}
}

// target takes the Database of clusterRef, if there is one.
func (s reconcileState) target(db *v1alpha1.Database) endpoint.Connection {
	if db == nil {
		return jobs.Connection(s.source.connection)
	}
	c := jobs.DatabaseConnection(contract.RestoreAccount, s.Namespace, s.source.clusterRef, db.Spec.Engine)
	c.Database = string(db.Spec.Database)
	return c
}

func (s reconcileState) restore() (job.Restore, error) {
	key, err := idempotencyKey(s.DatabaseRestore)
	out := job.Restore{
		Identities: jobs.Identities(s.Spec.From.IdentitySecretName),
		Options: restorespec.Options{
			Key:         key,
			KeepNames:   usesBackupTarget(s.DatabaseRestore),
			Tables:      s.Spec.Tables,
			Replace:     s.Spec.IfExists == v1alpha1.IfExistsReplace,
			Disconnect:  s.Spec.Disconnect,
			SessionWait: sessionWait,
			OwnAll:      s.Spec.Ownership == v1alpha1.OwnershipTarget,
			KeepGoing:   s.keepsGoing(),
			AcceptLoss:  s.acceptsLoss(),
		},
	}
	if before := s.Spec.From.Before; before != nil {
		out.Before = before.UTC()
	}
	switch from := s.Spec.From; {
	case from.At == v1alpha1.Latest || from.At == "" && from.BackupID == "" && from.Before == nil && s.isBootstrap():
		out.Latest = true
	case from.At != "" && err == nil:
		out.At, err = time.Parse(time.RFC3339, from.At)
	}
	for _, d := range s.Spec.Databases {
		out.Databases = append(out.Databases, restorespec.Rename(d))
	}
	return out, err
}

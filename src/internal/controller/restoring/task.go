package restoring

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	planTimeout    = 2 * time.Minute
	restoreTimeout = 48 * time.Hour
	// SessionWait is how long a restore Job waits for sessions that began after its plan. Then
	// the waiting is left to plans, which can name them in the status.
	SessionWait = time.Minute
)

// Restore returns what a Job is told of the backup to choose and of its databases.
func Restore(from v1alpha1.RestoreSource, databases []v1alpha1.RestoreDatabase, opts restorespec.Options) (out job.Restore, err error) {
	out = job.Restore{Options: opts, Identities: jobs.Identities(from.IdentitySecretName), Latest: from.At == v1alpha1.Latest}
	out.SessionWait = SessionWait
	out.Databases = seq.Map(databases, func(d v1alpha1.RestoreDatabase) restorespec.Rename { return restorespec.Rename(d) })
	if from.Before != nil {
		out.Before = from.Before.UTC()
	}
	if from.At != "" && !out.Latest {
		out.At, err = time.Parse(time.RFC3339, from.At)
	}
	return out, err
}

// ForOwnerOf gives the data to a Database's owner, unless it was a declared user's.
func ForOwnerOf(restore job.Restore, db *v1alpha1.Database) job.Restore {
	restore.NewOwner = string(db.Spec.Owner)
	restore.OtherOwners = seq.Map(db.Spec.Users, func(u v1alpha1.DatabaseUser) string { return string(u.Name) })
	return restore
}

// Attempt is one try at a restore.
type Attempt struct {
	*Source
	Pods controller.PodDefaults
	// Plan is nil until a plan Job has succeeded.
	Plan *v1alpha1.RestorePlan
}

// Image is that of the next Job: "" for Holdfast's own until a plan has named the tools.
func (a Attempt) Image() string {
	if a.Plan == nil || a.Plan.ToolsMajor == "" || a.Source == nil {
		return ""
	}
	return a.imageOf(a.Plan.ToolsMajor)
}

func (a Attempt) imageOf(major string) string {
	return cmp.Or(a.Pod.Image, a.Pods.StockImage(&v1alpha1.Server{Flavor: a.Plan.Flavor, Major: major}))
}

// Task returns a plan, or the restore once there is one. db is that of ClusterRef, if there is one.
func (a Attempt) Task(owner controller.Owner, inputs string, db *v1alpha1.Database, backupID string, restore job.Restore) jobs.Task {
	task := jobs.Task{
		Owner: owner, Role: jobs.RolePlan, Command: job.CommandPlanRestore, Inputs: inputs, Image: a.Image(),
		Claim: a.claim(), ReadOnly: true, Pod: &a.Pod,
		Spec: job.Spec{
			Connection: a.target(db), Repository: jobs.Repository(a.destination, a.namespace, a.name),
			BackupID: backupID, Restore: restore, Timeout: planTimeout,
		},
	}
	if task.Image != "" {
		task.Role, task.Command, task.Spec.Timeout, task.Scratch = jobs.RoleRestore, job.CommandRestore, restoreTimeout, a.scratch()
	}
	return task
}

// scratch is nil unless the archive is replayed. It is made like that of the referenced DatabaseBackup's runs.
func (a Attempt) scratch() *jobs.Scratch {
	if a.Plan.ReplayMajor == "" {
		return nil
	}
	size := max(a.Plan.ReplayBytes, cmp.Or(a.verify.ScratchSize, &resource.Quantity{}).Value())
	return &jobs.Scratch{
		Size: *resource.NewQuantity(size, resource.BinarySI), StorageClassName: string(a.verify.StorageClassName),
		Image: a.imageOf(a.Plan.ReplayMajor),
	}
}

func (a Attempt) target(db *v1alpha1.Database) endpoint.Connection {
	if db == nil {
		return jobs.Connection(a.Connection)
	}
	c := jobs.DatabaseConnection(contract.RestoreAccount, db.Namespace, a.ClusterRef, db.Spec.Engine)
	c.Database = string(db.Spec.Database)
	return c
}

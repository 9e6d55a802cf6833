package databasebackup

import (
	"cmp"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	maxCronJobName = 52
	defaultTimeout = 6 * time.Hour
	checkTimeout   = 2 * time.Minute
	jobHistory     = 3
	// maxDatabaseBytes keeps the arithmetic on a reported size from overflowing.
	maxDatabaseBytes = 1 << 56
)

// cronJob is suspended until the image is known, and while the Database is awaited. Once resumed, it
// makes up for a slot that it missed.
func (s reconcileState) cronJob() (*batchv1.CronJob, error) {
	template, err := s.runTask(false).Template(s.config.Pods)
	if err != nil {
		return nil, err
	}
	return &batchv1.CronJob{
		ObjectMeta: s.owner().ChildMeta(s.cronJobName()),
		Spec: batchv1.CronJobSpec{
			Schedule:                   s.schedule.Line,
			TimeZone:                   new(s.schedule.Zone.String()),
			Suspend:                    new(s.Spec.Suspend || s.runImage() == "" || s.awaitedDatabase() != nil),
			ConcurrencyPolicy:          batchv1.ForbidConcurrent,
			SuccessfulJobsHistoryLimit: new(int32(jobHistory)),
			FailedJobsHistoryLimit:     new(int32(jobHistory)),
			JobTemplate:                template,
		},
	}, nil
}

func (s reconcileState) checkJob() (*batchv1.Job, error) {
	task := s.runTask(false)
	task.Role, task.Command, task.Image, task.Scratch = jobs.RoleCheck, job.CommandCheck, s.checkImage(), nil
	task.Spec.Timeout = checkTimeout
	return task.Job(jobs.Name(s.owner(), jobs.RoleCheck, jobs.NameOf(s.Status.LastCheck), task.Inputs, task.Image), s.config.Pods)
}

func (s reconcileState) runTask(onDemand bool) jobs.Task {
	task := jobs.Task{
		Owner:   s.owner(),
		Role:    jobs.RoleRun,
		Command: job.CommandBackup,
		Inputs:  s.inputsDigest(),
		Image:   s.runImage(),
		Claim:   s.claimName(),
		Scratch: s.scratch(),
		Pod:     &s.Spec.Pod,
		Spec: job.Spec{
			Connection: s.connection(contract.BackupAccount),
			Repository: jobs.Repository(s.Spec.Destination, s.Namespace, s.Name),
			Backup:     s.backup(onDemand),
			Timeout:    s.runTimeout(),
		},
	}
	if task.Scratch != nil {
		task.Spec.Backup.ScratchBytes = task.Scratch.Size.Value()
	}
	return task
}

func (s reconcileState) runTimeout() time.Duration {
	if s.Spec.Timeout != nil {
		return s.Spec.Timeout.Duration
	}
	return defaultTimeout
}

func (s reconcileState) backup(onDemand bool) job.Backup {
	b := job.Backup{
		Databases:        s.Spec.Databases,
		ExcludeTableData: s.Spec.ExcludeTableData,
		OnDemand:         onDemand,
		Retention:        int(s.Spec.Retention),
		TimeZone:         s.schedule.Zone.String(),
		MaxAge:           s.schedule.LongestGap + s.schedule.Slack(),
		Verify:           strings.ToLower(string(cmp.Or(s.Spec.Verify.Mode, v1alpha1.VerifyAuto))),
		IgnoreObjects:    s.Spec.Verify.IgnoreObjects,
		SkipRecheck:      !ptr.Deref(s.Spec.Verify.Recheck, true),
		Adopt:            s.adopted(),
		PointInTime:      s.pointInTime(),
	}
	if s.Spec.MaxAge != nil {
		b.MaxAge = s.Spec.MaxAge.Duration
	}
	if s.Spec.Encryption != nil {
		b.Recipients = s.Spec.Encryption.Recipients
	}
	if k := s.Spec.Keep; k != nil {
		b.Keep = job.Keep{Daily: int(k.Daily), Weekly: int(k.Weekly), Monthly: int(k.Monthly), Yearly: int(k.Yearly)}
		if k.Within != nil {
			b.Keep.Within = k.Within.Duration
		}
	}
	b.Keep.IDs = seq.Map(s.Status.Spared, func(spared v1alpha1.SparedBackup) string { return spared.ID })
	return b
}

// adopted returns the identities of holdfast.dev/adopt.
func (s reconcileState) adopted() []string {
	identities := seq.Map(strings.Split(s.Annotations[v1alpha1.AdoptAnnotation], ","), strings.TrimSpace)
	return seq.Filter(identities, func(identity string) bool { return identity != "" })
}

// scratch has room for the databases to double, rounded up to a power of two so that the CronJob
// rarely changes.
func (s reconcileState) scratch() *jobs.Scratch {
	verify := s.Spec.Verify
	if verify.Mode == v1alpha1.VerifyChecksum {
		return nil
	}
	if verify.ScratchSize != nil {
		return &jobs.Scratch{Size: atLeastEmptyServer(*verify.ScratchSize), StorageClassName: string(verify.StorageClassName)}
	}
	var databases int64
	if s.Status.Server != nil {
		databases = min(s.Status.Server.Bytes, maxDatabaseBytes)
	}
	size := int64(2 << 30)
	for size < restorespec.ScratchBytesFor(2*databases) {
		size *= 2
	}
	if verify.Mode != v1alpha1.VerifyRestore {
		size = min(size, s.config.ScratchLimit)
	}
	return &jobs.Scratch{Size: atLeastEmptyServer(*resource.NewQuantity(size, resource.BinarySI)), StorageClassName: string(verify.StorageClassName)}
}

// atLeastEmptyServer keeps the kubelet from evicting a run whose scratch server has only just started.
func atLeastEmptyServer(size resource.Quantity) resource.Quantity {
	if least := resource.MustParse("256Mi"); size.Cmp(least) < 0 {
		return least
	}
	return size
}

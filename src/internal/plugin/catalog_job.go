package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// cleanupMargin is how long the Job of a plugin that was killed outlives its time limit, and then its end.
const cleanupMargin = time.Minute

// catalogJob is a short Job that lists, pins or unpins backups, as the user has no credentials for the repository.
type catalogJob struct {
	// command is one of job's that need no database.
	command  string
	backupID string
	timeout  time.Duration
}

// build derives the Job from that of a run. With a run's labels, network policies fit it, and
// the operator holds back its own Jobs on the same claim. Without a run's annotations, the operator
// does not count it as one of the resource's Jobs.
func (e catalogJob) build(owner *v1alpha1.DatabaseBackup, cronJob *batchv1.CronJob) (*batchv1.Job, error) {
	run := cronJob.Spec.JobTemplate.DeepCopy()
	template := run.Spec.Template
	if err := e.adapt(&template.Spec); err != nil {
		return nil, fault.Errorf(fault.Unsupported,
			"CronJob %s is not as this plugin knows it; use the plugin of the operator's version: %w", cronJob.Name, err)
	}
	role := labels.Set{v1alpha1.RoleLabel: e.command}
	template.Labels = labels.Merge(template.Labels, role)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			// The name is known beforehand, so that a Job whose creation was interrupted can be deleted.
			Name:   childName(owner.Name, e.command),
			Labels: labels.Merge(run.Labels, role),
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.DatabaseBackupKind, Name: owner.Name, UID: owner.UID,
			}},
		},
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(int32(0)),
			ActiveDeadlineSeconds:   new(int64((e.timeout + cleanupMargin) / time.Second)),
			TTLSecondsAfterFinished: new(int32(cleanupMargin / time.Second)),
			Template:                template,
		},
	}, nil
}

// childName returns a new name that fits a label's value.
func childName(owner, purpose string) string {
	return strings.TrimRight(owner[:min(len(owner), 40)], ".-") + "-" + purpose + "-" + randomSuffix()
}

// adapt turns the pod of a run into one that runs Holdfast's own image, and reaches the store alone.
func (e catalogJob) adapt(pod *corev1.PodSpec) error {
	i := slices.IndexFunc(pod.Containers, named(contract.MainContainer))
	if i < 0 {
		return fmt.Errorf("it has no container %s", contract.MainContainer)
	}
	main := &pod.Containers[i]
	repository, err := e.replaceSpec(main)
	if err != nil {
		return err
	}
	// A run in Holdfast's own image has no container that installs the program.
	if install := seq.Find(pod.InitContainers, named(contract.InstallContainer)); install.Name != "" {
		main.Image, main.ImagePullPolicy = install.Image, install.ImagePullPolicy
	}
	main.Command, main.Args = []string{job.ImageProgram}, []string{"job", e.command}
	pod.InitContainers = slices.DeleteFunc(pod.InitContainers, named(contract.InstallContainer, contract.ScratchContainer))

	needed := []string{job.TempDir, cmp.Or(repository.Secret, &endpoint.Mount{}).Dir, cmp.Or(repository.CA, &endpoint.Mount{}).Dir}
	main.VolumeMounts = slices.DeleteFunc(main.VolumeMounts, func(m corev1.VolumeMount) bool {
		return !slices.Contains(needed, m.MountPath) && !strings.HasPrefix(repository.URL, m.MountPath+"/")
	})
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool {
		return !slices.ContainsFunc(containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name })
		})
	})
	return nil
}

// replaceSpec replaces the Spec of a run with this Job's, and returns the repository.
func (e catalogJob) replaceSpec(main *corev1.Container) (job.Repository, error) {
	i := slices.IndexFunc(main.Env, func(v corev1.EnvVar) bool { return v.Name == job.SpecVariable })
	if i < 0 {
		return job.Repository{}, fmt.Errorf("it does not set %s", job.SpecVariable)
	}
	run, err := job.Decode(main.Env[i].Value)
	if err != nil {
		return job.Repository{}, err
	}
	spec := job.Spec{Repository: run.Repository, BackupID: e.backupID, Timeout: e.timeout, ReportLimit: run.ReportLimit}
	main.Env[i].Value, err = spec.Encode()
	return run.Repository, err
}

func named(names ...string) func(corev1.Container) bool {
	return func(c corev1.Container) bool { return slices.Contains(names, c.Name) }
}

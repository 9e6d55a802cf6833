package plugin

import (
	"cmp"
	"fmt"
	"path"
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

// catalogJob is a short Job that works on the repository, for which the user has no credentials.
type catalogJob struct {
	// command is one of job's that need no database.
	command  string
	backupID string
	report   job.Report
	timeout  time.Duration
	// replays and identitySecret are for job.CommandWait, whose pod an export is run in.
	replays        bool
	identitySecret string
}

// identities returns where the Secret with age keys is mounted, or nil.
func (e catalogJob) identities() *endpoint.Mount {
	if e.identitySecret == "" {
		return nil
	}
	return &endpoint.Mount{Kind: "Secret", Name: e.identitySecret, Dir: "/holdfast/mounts/export-identities"}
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
	purpose := e.command
	if purpose == job.CommandWait {
		purpose = job.CommandExport
	}
	role := labels.Set{v1alpha1.RoleLabel: purpose}
	template.Labels = labels.Merge(template.Labels, role)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			// The name is known beforehand, so that a Job whose creation was interrupted can be deleted.
			Name:   childName(owner.Name, purpose),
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

// adapt turns the pod of a run into one that reaches the store alone. Only that of an export keeps the vendor's tools.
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
	needed := []string{job.TempDir, cmp.Or(repository.Secret, &endpoint.Mount{}).Dir, cmp.Or(repository.CA, &endpoint.Mount{}).Dir}
	main.Args = []string{"job", e.command}
	if e.command == job.CommandWait {
		needed = append(needed, job.InstallDir)
	} else {
		useOwnImage(pod, main)
	}
	if e.replays {
		needed = append(needed, job.ScratchSocketDir)
	} else {
		pod.InitContainers = slices.DeleteFunc(pod.InitContainers, named(contract.ScratchContainer))
	}
	main.VolumeMounts = slices.DeleteFunc(main.VolumeMounts, func(m corev1.VolumeMount) bool {
		return !slices.Contains(needed, m.MountPath) && !strings.HasPrefix(repository.URL, m.MountPath+"/")
	})
	if m := e.identities(); m != nil {
		secret := &corev1.SecretVolumeSource{SecretName: m.Name, Optional: new(true), DefaultMode: new(int32(0o440))}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: path.Base(m.Dir), VolumeSource: corev1.VolumeSource{Secret: secret}})
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: path.Base(m.Dir), MountPath: m.Dir, ReadOnly: true})
	}
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool {
		return !slices.ContainsFunc(containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name })
		})
	})
	return nil
}

func useOwnImage(pod *corev1.PodSpec, main *corev1.Container) {
	// A run in Holdfast's own image has no container that installs the program.
	if install := seq.Find(pod.InitContainers, named(contract.InstallContainer)); install.Name != "" {
		main.Image, main.ImagePullPolicy = install.Image, install.ImagePullPolicy
	}
	main.Command = []string{job.ImageProgram}
	pod.InitContainers = slices.DeleteFunc(pod.InitContainers, named(contract.InstallContainer))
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
	spec := job.Spec{
		Repository: run.Repository, BackupID: e.backupID, Report: e.report, Restore: job.Restore{Identities: e.identities()},
		Timeout: e.timeout, ReportLimit: run.ReportLimit,
	}
	main.Env[i].Value, err = spec.Encode()
	return run.Repository, err
}

func named(name string) func(corev1.Container) bool {
	return func(c corev1.Container) bool { return c.Name == name }
}

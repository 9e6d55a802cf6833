// Package jobs builds, starts and judges the Jobs that run `holdfast job`, for every kind that has them.
package jobs

import (
	"cmp"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	instance "github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// RoleLabel says what a Job and its pod are for.
const RoleLabel = v1alpha1.RoleLabel

// Values of RoleLabel.
const (
	RoleCheck   = "check"
	RoleRun     = contract.RoleRun
	RoleStream  = "stream"
	RoleRelease = "release"
	RolePurge   = "purge"
	RolePlan    = "plan"
	RoleRestore = "restore"
)

// A Job carries its Task in annotations, as the CronJob and kubectl make Jobs too.
const (
	ownerUIDAnnotation = "holdfast.dev/owner-uid"
	inputsAnnotation   = "holdfast.dev/inputs"
	imageAnnotation    = "holdfast.dev/image"
	onDemandAnnotation = "holdfast.dev/on-demand"
)

const (
	// startAllowance is the time that a Job has on top of its timeout: to be scheduled, to pull its
	// images, and to write its report.
	startAllowance = 10 * time.Minute
	// injectedContainers is how many a service mesh may add. Each shortens the longest report.
	injectedContainers = 2
	// maxSpecBytes is a little under what Linux allows in one variable.
	maxSpecBytes = 131_000
	// mountMode lets the pod's fsGroup read. libpq refuses a key file that others can read.
	mountMode = 0o440
)

// Task is the work of one Job.
type Task struct {
	Owner controller.Owner
	Role  string
	// Command is one of job's commands.
	Command string
	// Inputs is a digest of the owner's settings, by which it tells a Job that is out of date.
	Inputs string
	// Image has the vendor's tools. It is "" for Holdfast's own.
	Image string
	Spec  job.Spec
	// Claim, if any, is mounted where Repository says.
	Claim string
	// ReadOnly applies to Claim.
	ReadOnly bool
	Scratch  *Scratch
	Pod      *v1alpha1.Pod
}

// Scratch is the volume of a scratch container.
type Scratch struct {
	Size resource.Quantity
	// StorageClassName is "" for the node's disk.
	StorageClassName string
	// Image is "" for the Task's.
	Image string
	// MemberClaim, if set, is a Database's volume. It is mounted where the member has it, and then Size may be zero.
	MemberClaim string
}

// memberVolume names Scratch.MemberClaim in the pod.
const memberVolume = "member"

// Job returns the Job of that name, owned by the task's owner.
func (t Task) Job(name string, defaults controller.PodDefaults) (*batchv1.Job, error) {
	template, err := t.Template(defaults)
	if err != nil {
		return nil, err
	}
	meta := t.Owner.ChildMeta(name)
	meta.Labels, meta.Annotations = template.Labels, template.Annotations
	return &batchv1.Job{ObjectMeta: meta, Spec: template.Spec}, nil
}

// Template returns the Job as a CronJob holds it.
func (t Task) Template(defaults controller.PodDefaults) (batchv1.JobTemplateSpec, error) {
	own := t.Meta()
	pod, err := t.PodTemplate(defaults)
	if err != nil {
		return batchv1.JobTemplateSpec{}, err
	}
	pod.Spec.RestartPolicy, pod.Annotations = corev1.RestartPolicyNever, labels.Merge(NoEvictionAnnotations(), pod.Annotations)
	return batchv1.JobTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels: own.Labels,
			Annotations: labels.Merge(own.Annotations, labels.Set{
				ownerUIDAnnotation: string(t.Owner.GetUID()),
				inputsAnnotation:   t.Inputs,
				imageAnnotation:    t.Image,
				onDemandAnnotation: strconv.FormatBool(t.Spec.Backup.OnDemand),
			}),
		},
		Spec: batchv1.JobSpec{
			// One pod a Job, so one report a Job. What to try again is for the owner to decide.
			BackoffLimit:          new(int32(0)),
			ActiveDeadlineSeconds: new(int64((t.Spec.Timeout + startAllowance) / time.Second)),
			Template:              pod,
		},
	}, nil
}

// Meta returns the labels and annotations that the task's pod has of its owner and its role.
func (t Task) Meta() metav1.ObjectMeta {
	own := t.Owner.RetainedMeta("")
	own.Labels[RoleLabel] = t.Role
	return own
}

// PodTemplate returns the pod that does the work, for a Job or a Deployment.
func (t Task) PodTemplate(defaults controller.PodDefaults) (corev1.PodTemplateSpec, error) {
	pod := defaults.NewPod(t.Meta(), t.Pod)
	main := pod.Container(controller.MainContainer, t.Image, "job", t.Command)
	for _, m := range mountsOf(t.Spec) {
		volume := optionalVolume(m)
		for _, c := range connectionsOf(t.Spec) {
			if m == c.Secret && m.Key != "" {
				// A Database keeps all its logins in one Secret, and a Job gets only its own.
				volume.Secret.Items = []corev1.KeyToPath{{Key: c.Keys.Username, Path: c.Keys.Username}, {Key: m.Key, Path: m.Key}}
			}
		}
		main.VolumeMounts = append(main.VolumeMounts, pod.MountReadOnly(path.Base(m.Dir), m.Dir, volume))
	}
	if t.Claim != "" {
		claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: t.Claim}}
		// The volume itself stays writable: a disk attached read-only would fail a scheduled run beside it.
		mount := pod.Mount("repository", volumeDir, claim)
		mount.ReadOnly = t.ReadOnly
		pod.Template.Labels[ClaimLabel] = controller.ChildName(t.Claim, "", controller.MaxNameLength)
		main.VolumeMounts = append(main.VolumeMounts, mount)
	}
	if t.Scratch != nil {
		main.VolumeMounts = append(main.VolumeMounts, t.Scratch.addTo(pod, t.Image))
	}

	t.Spec.ReportLimit = report.Limit(len(pod.Template.Spec.InitContainers) + 1 + injectedContainers)
	spec, err := t.Spec.Encode()
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	if len(spec) > maxSpecBytes {
		return corev1.PodTemplateSpec{}, controller.Stall(fault.Errorf(controller.InvalidSpec,
			"the rules and patterns take %d bytes, and a Job can be given %d; use wildcards to need fewer", len(spec), maxSpecBytes))
	}
	main.Env = append(main.Env, corev1.EnvVar{Name: job.SpecVariable, Value: spec})
	pod.AddMain(main)

	// The webhooks of EKS and Azure would otherwise mount the workload identity in every container.
	withoutIdentity := []string{controller.InstallContainer, controller.ScratchContainer}
	pod.Template.Annotations = labels.Merge(labels.Set{
		"eks.amazonaws.com/skip-containers":       strings.Join(withoutIdentity, ","),
		"azure.workload.identity/skip-containers": strings.Join(withoutIdentity, ";"),
	}, pod.Template.Annotations)
	return pod.Template, nil
}

// NoEvictionAnnotations returns the annotations that keep autoscalers from evicting a Job's pod, which is not tried again.
func NoEvictionAnnotations() labels.Set {
	return labels.Set{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}
}

func optionalVolume(m *endpoint.Mount) corev1.VolumeSource {
	if m.Kind == configMapKind {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: m.Name},
			Optional:             new(true),
		}}
	}
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName:  m.Name,
		Optional:    new(true),
		DefaultMode: new(int32(mountMode)),
	}}
}

// addTo returns the mount through which the main container reaches the scratch container. That one runs the source's
// functions, and so gets no credential.
func (s Scratch) addTo(pod *controller.Pod, image string) corev1.VolumeMount {
	socket := pod.Mount("scratch-socket", job.ScratchSocketDir, controller.EmptyDir())
	scratch := pod.Container(controller.ScratchContainer, cmp.Or(s.Image, image), "job", job.CommandScratch)
	scratch.VolumeMounts = append(scratch.VolumeMounts, socket, pod.Mount("scratch", job.ScratchDataDir, s.volume()))
	if s.MemberClaim == "" {
		s.reserve(&scratch.Resources)
	} else {
		claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.MemberClaim}}
		scratch.VolumeMounts = append(scratch.VolumeMounts, pod.Mount(memberVolume, instance.VolumeDir, claim))
	}
	pod.AddSidecar(scratch)
	return socket
}

func (s Scratch) volume() corev1.VolumeSource {
	if s.StorageClassName == "" {
		return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: &s.Size}}
	}
	return corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: controller.ClaimSpec(s.Size, s.StorageClassName)},
	}}
}

// reserve asks for the room that the volume may take on the node's disk, of which the scheduler knows nothing otherwise.
// What the user's resources say of that disk stands.
func (s Scratch) reserve(resources *corev1.ResourceRequirements) {
	_, requested := resources.Requests[corev1.ResourceEphemeralStorage]
	_, limited := resources.Limits[corev1.ResourceEphemeralStorage]
	if s.StorageClassName != "" || requested || limited {
		return
	}
	requests := corev1.ResourceList{corev1.ResourceEphemeralStorage: s.Size}
	maps.Copy(requests, resources.Requests)
	resources.Requests = requests
}

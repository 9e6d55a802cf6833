package controller

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

// Names of Holdfast's containers. The API refuses them for a sidecar.
const (
	MainContainer    = contract.MainContainer
	InstallContainer = contract.InstallContainer
	ScratchContainer = contract.ScratchContainer
)

const programVolume = "program"

// PodDefaults is what the operator's flags say about the pods that it makes.
type PodDefaults struct {
	// Image is Holdfast's own.
	Image      string
	PullPolicy corev1.PullPolicy
	// Repositories maps a server's flavor to the repository of its stock image.
	Repositories map[string]string
	// User is the uid, gid and fsGroup. Zero leaves them to the platform, as OpenShift demands.
	User int64
	// Pod has the settings that a resource leaves open.
	Pod v1alpha1.Pod
	// Proxy has the proxy variables of main containers.
	Proxy []corev1.EnvVar
}

// Overlay returns base with each field that own sets replaced whole. An empty list or map is set.
func Overlay(base, own v1alpha1.Pod) v1alpha1.Pod {
	for field, value := range reflect.ValueOf(own).Fields() {
		if !value.IsZero() {
			reflect.ValueOf(&base).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
	return base
}

// Settings returns a resource's settings with the defaults filled in. A proxy variable gives way to
// one of its name in either case, as programs read both.
func (d PodDefaults) Settings(own v1alpha1.Pod) v1alpha1.Pod {
	settings := Overlay(d.Pod, own)
	proxy := slices.DeleteFunc(slices.Clone(d.Proxy), func(e corev1.EnvVar) bool {
		return slices.ContainsFunc(settings.Env, func(user corev1.EnvVar) bool { return strings.EqualFold(user.Name, e.Name) })
	})
	settings.Env = slices.Concat(proxy, settings.Env)
	return *settings.DeepCopy()
}

// StockImage returns the image that matches server, or "" if there is none.
func (d PodDefaults) StockImage(server *v1alpha1.Server) string {
	if server == nil || server.Major == "" || d.Repositories[server.Flavor] == "" {
		return ""
	}
	return d.Repositories[server.Flavor] + ":" + server.Major
}

// Pod builds a pod template that passes restricted Pod Security, has a read-only root and holds no
// API token.
type Pod struct {
	Template corev1.PodTemplateSpec

	defaults PodDefaults
	settings *v1alpha1.Pod
}

// NewPod returns a pod with the user's settings and sidecars, the labels and annotations of own, and
// none of Holdfast's containers yet.
func (d PodDefaults) NewPod(own metav1.ObjectMeta, settings *v1alpha1.Pod) *Pod {
	settings = new(d.Settings(*settings))
	p := &Pod{defaults: d, settings: settings}
	p.Template.Labels = labels.Merge(settings.Labels, own.Labels)
	p.Template.Annotations = labels.Merge(settings.Annotations, own.Annotations)
	p.Template.Spec = corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              d.securityContext(settings.SecurityContext),
		ServiceAccountName:           settings.ServiceAccountName,
		NodeSelector:                 settings.NodeSelector,
		Tolerations:                  settings.Tolerations,
		Affinity:                     settings.Affinity,
		PriorityClassName:            settings.PriorityClassName,
		ImagePullSecrets:             settings.ImagePullSecrets,
	}
	for _, sidecar := range settings.Sidecars {
		p.AddSidecar(corev1.Container{
			Name:            sidecar.Name,
			Image:           sidecar.Image,
			Args:            sidecar.Args,
			Env:             sidecar.Env,
			Resources:       sidecar.Resources,
			StartupProbe:    sidecar.StartupProbe,
			SecurityContext: restricted(),
		})
	}
	return p
}

// Container returns a container that runs `holdfast args...` in image, or in Holdfast's own if image
// is "". It has a temporary directory to itself. The caller adds it to the pod.
func (p *Pod) Container(name, image string, args ...string) corev1.Container {
	c := p.ownImageContainer(name, args...)
	c.Env = []corev1.EnvVar{{Name: "HOME", Value: job.TempDir}}
	c.VolumeMounts = []corev1.VolumeMount{p.Mount(name+"-tmp", job.TempDir, EmptyDir())}
	if image != "" {
		c.Image, c.ImagePullPolicy, c.Command = image, "", []string{job.InstalledProgram}
		c.VolumeMounts = append(c.VolumeMounts, p.install())
	}
	return c
}

// AddMain adds the main container, which alone gets the user's variables.
func (p *Pod) AddMain(c corev1.Container) {
	own := slices.DeleteFunc(c.Env, func(e corev1.EnvVar) bool {
		return slices.ContainsFunc(p.settings.Env, func(user corev1.EnvVar) bool { return user.Name == e.Name })
	})
	c.Env = slices.Concat(own, p.settings.Env)
	p.Template.Spec.Containers = append(p.Template.Spec.Containers, c)
	p.Template.Annotations = labels.Merge(labels.Set{"kubectl.kubernetes.io/default-container": c.Name}, p.Template.Annotations)
}

// AddSidecar adds a container that starts before the main one, and is stopped when that ends.
func (p *Pod) AddSidecar(c corev1.Container) {
	c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	p.Template.Spec.InitContainers = append(p.Template.Spec.InitContainers, c)
}

// Mount adds a volume, unless the pod has one of that name, and returns its mount at dir.
func (p *Pod) Mount(name, dir string, source corev1.VolumeSource) corev1.VolumeMount {
	spec := &p.Template.Spec
	if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	return corev1.VolumeMount{Name: name, MountPath: dir}
}

// MountReadOnly is Mount for a container that must not write there.
func (p *Pod) MountReadOnly(name, dir string, source corev1.VolumeSource) corev1.VolumeMount {
	mount := p.Mount(name, dir, source)
	mount.ReadOnly = true
	return mount
}

// EmptyDir returns a volume on the node's disk that goes with its pod.
func EmptyDir() corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

// install has the program copied into the pod, once, and returns a read-only mount of it.
func (p *Pod) install() corev1.VolumeMount {
	mount := p.Mount(programVolume, job.InstallDir, EmptyDir())
	spec := &p.Template.Spec
	if len(spec.InitContainers) == 0 || spec.InitContainers[0].Name != InstallContainer {
		c := p.ownImageContainer(InstallContainer, "job", job.CommandInstall)
		c.VolumeMounts = []corev1.VolumeMount{mount}
		spec.InitContainers = slices.Insert(spec.InitContainers, 0, c)
	}
	mount.ReadOnly = true
	return mount
}

func (p *Pod) ownImageContainer(name string, args ...string) corev1.Container {
	modest := &corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("100m"),
		corev1.ResourceMemory: resource.MustParse("128Mi"),
	}}
	return corev1.Container{
		Name:                     name,
		Image:                    p.defaults.Image,
		ImagePullPolicy:          p.defaults.PullPolicy,
		Command:                  []string{job.ImageProgram},
		Args:                     args,
		Resources:                *cmp.Or(p.settings.Resources, modest).DeepCopy(),
		SecurityContext:          restricted(),
		TerminationMessagePath:   job.ReportPath,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// securityContext fills in what the user left open. The stock images start as root unless told a uid.
func (d PodDefaults) securityContext(user *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	c := cmp.Or(user, &corev1.PodSecurityContext{})
	c.RunAsNonRoot = cmp.Or(c.RunAsNonRoot, new(true))
	c.SeccompProfile = cmp.Or(c.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	c.FSGroupChangePolicy = cmp.Or(c.FSGroupChangePolicy, new(corev1.FSGroupChangeOnRootMismatch))
	if d.User != 0 {
		c.RunAsUser = cmp.Or(c.RunAsUser, new(d.User))
		c.RunAsGroup = cmp.Or(c.RunAsGroup, new(d.User))
		c.FSGroup = cmp.Or(c.FSGroup, new(d.User))
	}
	return c
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

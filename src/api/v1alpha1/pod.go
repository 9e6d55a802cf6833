package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Pod adjusts the pods that the operator makes for a resource.
type Pod struct {
	// Image replaces the stock image that matches the server. For a Job it needs the vendor's client tools; for a
	// Database, or to verify by restoring, also the server with the database's extensions.
	// +kubebuilder:validation:Pattern=`^\S+$`
	// +optional
	Image string `json:"image,omitempty"`
	// Resources apply to each of Holdfast's containers, or to the application's. By default a Job requests 100m and
	// 128Mi, and a member 100m and 256Mi, or 512Mi for mysql.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// Env is added to the main container alone.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(e, e.name != 'HOLDFAST_JOB')",message="HOLDFAST_JOB is set by the operator"
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`
	// SecurityContext overrides the defaults field by field. Those of Jobs and members pass restricted Pod Security.
	// +optional
	SecurityContext *corev1.PodSecurityContext `json:"securityContext,omitempty"`
	// ServiceAccountName gives the pod a workload identity. Its API token is never mounted.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// NodeSelector keeps the pod to nodes with these labels.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Tolerations let the pod run on tainted nodes.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Affinity places the pod. For a Database it replaces the default, which spreads the members over nodes and zones.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// Labels are added to the pod. They cannot replace Holdfast's own.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are added to the pod.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// PriorityClassName is the pod's priority class.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// ImagePullSecrets are used for all of the pod's images.
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// Sidecars, such as a database proxy, start before the main container and stop after it.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=4
	// +optional
	Sidecars []Sidecar `json:"sidecars,omitempty"`
}

// Sidecar is a further container, as restricted as Holdfast's own.
type Sidecar struct {
	// Name is the container's name. The names holdfast, install and scratch are reserved.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!(self in ['holdfast', 'install', 'scratch'])",message="the names holdfast, install and scratch are taken"
	Name string `json:"name"`
	// Image is the container's image. It runs with a read-only root and no capabilities.
	// +kubebuilder:validation:Pattern=`^\S+$`
	Image string `json:"image"`
	// Args replace the image's arguments.
	// +optional
	Args []string `json:"args,omitempty"`
	// Env has the container's variables.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`
	// Resources are the container's requests and limits. By default it has none.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// StartupProbe holds the main container back until the sidecar is ready, as a proxy must be before the first connection.
	// +optional
	StartupProbe *corev1.Probe `json:"startupProbe,omitempty"`
}

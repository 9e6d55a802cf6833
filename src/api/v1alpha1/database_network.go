package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Pooler is PgBouncer in front of the primary.
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !has(self.pod.serviceAccountName)",message="pod.serviceAccountName cannot be set, as the pooler needs no identity"
type Pooler struct {
	// Mode says how long a client keeps a connection to the server: for one Transaction, or for its whole Session.
	// +kubebuilder:default=Transaction
	// +optional
	Mode PoolMode `json:"mode,omitempty"`
	// Replicas is the number of pods.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	Replicas int32 `json:"replicas,omitempty"`
	// PoolSize is the most connections that one pod opens to the server, for each user and database.
	// +kubebuilder:default=20
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	PoolSize int32 `json:"poolSize,omitempty"`
	// Pod adjusts the pooler's pods. Its image needs pgbouncer 1.18 or later on its PATH, and defaults to the chart's pooler.image.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// PoolMode is PgBouncer's pool_mode.
// +kubebuilder:validation:Enum=Transaction;Session
type PoolMode string

// The modes.
const (
	PoolTransaction PoolMode = "Transaction"
	PoolSession     PoolMode = "Session"
)

// ExternalService leads to the primary from outside the cluster.
// +kubebuilder:validation:XValidation:rule="!has(self.sourceRanges) || size(self.sourceRanges) == 0 || self.type == 'LoadBalancer'",fieldPath=".sourceRanges",message="only a LoadBalancer can have them"
type ExternalService struct {
	// Type is LoadBalancer, NodePort or ClusterIP.
	// +kubebuilder:default=LoadBalancer
	// +kubebuilder:validation:Enum=LoadBalancer;NodePort;ClusterIP
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`
	// Annotations are put on the Service, such as those that choose an internal load balancer.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// SourceRanges are the only networks that the load balancer admits, such as 203.0.113.0/24. By default it admits all.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:Pattern=`^[0-9a-fA-F.:]+/[0-9]{1,3}$`
	// +optional
	SourceRanges []string `json:"sourceRanges,omitempty"`
}

// ServerTLS says which certificate a Database's servers present, and whether clients must use it.
type ServerTLS struct {
	// Required refuses clients that connect without TLS.
	// +optional
	Required bool `json:"required,omitempty"`
	// ExtraNames are further DNS names or IP addresses that the certificate is valid for.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^(([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*|[0-9a-f]*:[0-9a-f:]+)$`
	// +optional
	ExtraNames []string `json:"extraNames,omitempty"`
	// SecretName names a Secret with tls.crt, tls.key and ca.crt, which the servers present in place of Holdfast's own
	// certificate. It must be valid for the Services and the members.
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
}

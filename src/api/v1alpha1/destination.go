package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Destination is a bucket or a volume. A resource's repository is the folder <namespace>/<name> in it.
// +kubebuilder:validation:XValidation:rule="!(has(self.url) && has(self.volume))",message="give url or volume, not both"
// +kubebuilder:validation:XValidation:rule="has(self.url) || !(has(self.endpoint) || has(self.region) || has(self.pathStyle) || has(self.ca) || has(self.secretName))",message="endpoint, region, pathStyle, ca and secretName need url"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || self.url.startsWith('s3://') || !(has(self.region) || has(self.pathStyle))",message="region and pathStyle are for s3:// only"
type Destination struct {
	// URL is s3://bucket, gs://bucket or azblob://container, with or without a /prefix.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(s3|gs|azblob)://[a-zA-Z0-9][-._a-zA-Z0-9]*(/[^?#]*)?$')",message="must be s3://bucket, gs://bucket or azblob://container, with or without a /prefix, and with no credentials, port or query"
	// +optional
	URL string `json:"url,omitempty"`
	// Endpoint is the address of a store that is not at its cloud's usual one, such as an S3-compatible store.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+(/[^@?# ]*)?$')",message="must be an http:// or https:// URL, with no credentials or query"
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
	// Region is the S3 bucket's region. It defaults to the Secret's AWS_REGION, or else to the one in the endpoint's
	// name, or else to us-east-1.
	// +optional
	Region string `json:"region,omitempty"`
	// PathStyle puts the bucket's name in the path of a request, not in its host name.
	// +optional
	PathStyle bool `json:"pathStyle,omitempty"`
	// CA has the PEM certificates of a private authority that signed the store's certificate.
	// +optional
	CA *CA `json:"ca,omitempty"`
	// SecretName names a Secret with the store's keys: for S3, AWS_ACCESS_KEY_ID and
	// AWS_SECRET_ACCESS_KEY. Without it, the workload identity of pod.serviceAccountName is used.
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
	// Volume keeps the backups on a claim, in place of url. The operator deletes only a claim that it made, and only
	// under deletionPolicy Delete.
	// +optional
	Volume *Volume `json:"volume,omitempty"`
}

// Volume is a claim that exists, or one for the operator to make. The operator deletes only a claim
// that it made, and only under deletionPolicy Delete.
// +kubebuilder:validation:XValidation:rule="!has(self.claimName) || !(has(self.size) || has(self.storageClassName))",message="size and storageClassName do not apply to an existing claimName"
type Volume struct {
	// ClaimName names a claim that exists. By default the operator makes <name>-backups.
	// +optional
	ClaimName ObjectName `json:"claimName,omitempty"`
	// Size is the size of the claim that the operator makes. It defaults to 10Gi. Raising it grows the claim.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity('0'))",message="must be more than zero"
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// StorageClassName is the class of the claim that the operator makes. It defaults to the cluster's default.
	// +optional
	StorageClassName ObjectName `json:"storageClassName,omitempty"`
}

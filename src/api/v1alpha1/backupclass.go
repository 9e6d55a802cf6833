package v1alpha1

import (
	"cmp"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BackupClassKind is the kind of a BackupClass.
const BackupClassKind = "BackupClass"

// BackupClass holds the settings that many DatabaseBackups share. It applies only to those that name it in className.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Destination",type=string,JSONPath=".spec.destination.url"
// +kubebuilder:printcolumn:name="Window",type=string,JSONPath=".spec.pointInTime.window"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type BackupClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has fields of a DatabaseBackup. One that the DatabaseBackup sets itself wins whole. The Secrets, ConfigMaps and
	// claims that it names are looked for in the DatabaseBackup's namespace.
	Spec BackupSettings `json:"spec"`
}

// BackupClassList is a list of BackupClasses.
// +kubebuilder:object:root=true
type BackupClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BackupClass `json:"items"`
}

// BackupSettings are the fields of a DatabaseBackup that a BackupClass can give.
type BackupSettings struct {
	// Destination is the bucket or volume in which each DatabaseBackup gets the folder <namespace>/<name>.
	// +optional
	Destination Destination `json:"destination,omitzero"`
	// Encryption encrypts new backups with age.
	// +optional
	Encryption *Encryption `json:"encryption,omitempty"`
	// Keep says which good backups are kept in addition to each DatabaseBackup's retention.
	// +optional
	Keep *Keep `json:"keep,omitempty"`
	// Verify says how each backup is verified.
	// +optional
	Verify Verify `json:"verify,omitzero"`
	// PointInTime archives each server's log, so that any moment of a window can be restored.
	// +optional
	PointInTime *PointInTime `json:"pointInTime,omitempty"`
	// TimeZone is the IANA zone of each schedule and of keep's days.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// Pod adjusts the pods of the Jobs. A field that is not set comes from the chart's jobs.pod.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// WithClass returns the spec with the class's value in each field that it leaves open.
func (s DatabaseBackupSpec) WithClass(class BackupSettings) DatabaseBackupSpec {
	s.Destination, s.TimeZone = cmp.Or(s.Destination, class.Destination), cmp.Or(s.TimeZone, class.TimeZone)
	s.Encryption, s.Keep = cmp.Or(s.Encryption, class.Encryption), cmp.Or(s.Keep, class.Keep)
	s.PointInTime = cmp.Or(s.PointInTime, class.PointInTime)
	if reflect.ValueOf(s.Verify).IsZero() {
		s.Verify = class.Verify
	}
	if reflect.ValueOf(s.Pod).IsZero() {
		s.Pod = class.Pod
	}
	return s
}

// Settings returns the fields that a class can give.
func (s DatabaseBackupSpec) Settings() BackupSettings {
	return BackupSettings{s.Destination, s.Encryption, s.Keep, s.Verify, s.PointInTime, s.TimeZone, s.Pod}
}

// Settings returns those in force, with what the class gave when the operator last read it.
func (b *DatabaseBackup) Settings() BackupSettings {
	if b.Spec.ClassName == "" || b.Status.Settings == nil {
		return b.Spec.Settings()
	}
	return b.Spec.WithClass(*b.Status.Settings).Settings()
}

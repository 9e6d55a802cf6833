// Package v1alpha1 holds the types of the holdfast.dev/v1alpha1 API.
//
// +kubebuilder:object:generate=true
// +groupName=holdfast.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "holdfast.dev", Version: "v1alpha1"}

// AddToScheme registers every kind in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &DatabaseBackup{}, &DatabaseBackupList{}, &DatabaseRestore{}, &DatabaseRestoreList{})
	scheme.AddKnownTypes(GroupVersion, &Database{}, &DatabaseList{}, &AppInstance{}, &AppInstanceList{})
	scheme.AddKnownTypes(GroupVersion, &BackupClass{}, &BackupClassList{}, &DatabaseCopy{}, &DatabaseCopyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

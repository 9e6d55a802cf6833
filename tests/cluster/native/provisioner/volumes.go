package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The annotations by which Kubernetes talks to an external provisioner.
const (
	wantedProvisioner = "volume.kubernetes.io/storage-provisioner"
	selectedNode      = "volume.kubernetes.io/selected-node"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
)

type provisioner struct {
	client client.Client
	name   string
	dir    string
}

// claims makes a volume for each claim, once the scheduler has picked its node, and expands it on request.
type claims struct{ *provisioner }

func (p claims) Reconcile(ctx context.Context, claim *corev1.PersistentVolumeClaim) (reconcile.Result, error) {
	if claim.Annotations[wantedProvisioner] != p.name || claim.Annotations[selectedNode] == "" {
		return reconcile.Result{}, nil
	}
	if claim.Spec.VolumeName != "" {
		return reconcile.Result{}, client.IgnoreNotFound(p.expand(ctx, claim))
	}
	var class storagev1.StorageClass
	if err := p.client.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}, &class); err != nil {
		return reconcile.Result{}, err
	}
	volume := p.volumeFor(claim, &class)
	if err := errors.Join(os.MkdirAll(volume.Spec.Local.Path, 0o755), limit(volume), format(volume.Spec.Local.Path)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreAlreadyExists(p.client.Create(ctx, volume))
}

// expand only keeps the books for a directory, which has no size.
func (p claims) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	wanted := claim.Spec.Resources.Requests
	if claim.Status.Phase != corev1.ClaimBound || claim.Status.Capacity.Storage().Cmp(*wanted.Storage()) >= 0 {
		return nil
	}
	var volume corev1.PersistentVolume
	if err := p.client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &volume); err != nil {
		return err
	}
	volume.Spec.Capacity, claim.Status.Capacity = wanted, wanted
	if err := errors.Join(limit(&volume), p.client.Update(ctx, &volume)); err != nil {
		return err
	}
	return p.client.Status().Update(ctx, claim)
}

// limit gives a volume of the class "sized" a file system in memory with exactly its capacity, or resizes that.
func limit(volume *corev1.PersistentVolume) error {
	if volume.Spec.StorageClassName != "sized" {
		return nil
	}
	dir, options := volume.Spec.Local.Path, fmt.Sprint("size=", volume.Spec.Capacity.Storage().Value())
	if isMounted(dir) {
		return exec.Command("mount", "--options", "remount,"+options, dir).Run()
	}
	return exec.Command("mount", "--types", "tmpfs", "--options", "mode=755,"+options, "tmpfs", dir).Run()
}

func isMounted(dir string) bool { return exec.Command("mountpoint", "--quiet", dir).Run() == nil }

// format makes a directory look like a new ext4 disk: root's alone to write to, and not empty.
func format(dir string) error {
	return os.MkdirAll(filepath.Join(dir, "lost+found"), 0o700)
}

func (p claims) volumeFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	name, node := "pvc-"+string(claim.UID), claim.Annotations[selectedNode]
	onNode := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: p.name}},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				Local: &corev1.LocalVolumeSource{Path: filepath.Join(p.dir, node, name)},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
			}},
		},
	}
}

// volumes deletes each volume whose claim is gone, if its policy says so.
type volumes struct{ *provisioner }

func (p volumes) Reconcile(ctx context.Context, volume *corev1.PersistentVolume) (reconcile.Result, error) {
	if volume.Annotations[provisionedBy] != p.name || volume.Status.Phase != corev1.VolumeReleased ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return reconcile.Result{}, nil
	}
	if dir := volume.Spec.Local.Path; isMounted(dir) {
		if err := exec.Command("umount", dir).Run(); err != nil {
			return reconcile.Result{}, err
		}
	}
	if err := os.RemoveAll(volume.Spec.Local.Path); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.client.Delete(ctx, volume))
}

package appinstance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update

const (
	recordKey        = "migrations.json"
	rememberedImages = 20

	recordUnreadable fault.Reason = "RecordUnreadable"
)

// migrationRecord says what has been migrated. It is kept in an ownerless ConfigMap, so that a resource that is made
// again repeats nothing, and is written by compare-and-swap before the operator acts on it.
type migrationRecord struct {
	// Image is the one that may run.
	Image string `json:"image,omitempty"`
	// Migrated are the images that need no migration, oldest first.
	Migrated []string `json:"migrated,omitempty"`
	// Data identifies the Database that was migrated, so that a later one of the same name is not taken for it.
	Data      string              `json:"data,omitempty"`
	Migration *v1alpha1.Migration `json:"migration,omitempty"`
	// Settings is a digest of the spec.migrate that Migration began with.
	Settings string `json:"settings,omitempty"`
	// Retry is the last value of holdfast.dev/retry that was acted on.
	Retry string `json:"retry,omitempty"`
}

func (rec *migrationRecord) noteMigrated(image string) {
	if !slices.Contains(rec.Migrated, image) {
		rec.Migrated = append(rec.Migrated, image)
		rec.Migrated = rec.Migrated[max(0, len(rec.Migrated)-rememberedImages):]
	}
}

// allowRollout lets an image run. Going back forgets the later images, as their migrations may be undone
// by a restore.
func (rec *migrationRecord) allowRollout(image string) {
	rec.noteMigrated(image)
	rec.Image, rec.Migrated = image, rec.Migrated[:slices.Index(rec.Migrated, image)+1]
}

func (s reconcileState) recordName() string {
	return controller.ChildName(s.Name, "-migrations", validation.DNS1123SubdomainMaxLength)
}

// loadRecord returns the record and its ConfigMap. Where there is none, it is rebuilt from the status.
func (r *reconciler) loadRecord(ctx context.Context, s reconcileState) (rec migrationRecord, stored *corev1.ConfigMap, err error) {
	stored = &corev1.ConfigMap{}
	switch exists, err := controller.Get(ctx, r.live, s.key(s.recordName()), stored); {
	case err != nil:
		return rec, nil, err
	case !exists, !s.owner().Made(stored) && s.Spec.Migrate == nil:
		rec = migrationRecord{Migration: s.Status.Migration.DeepCopy(), Settings: controller.Digest(s.Spec.Migrate),
			Retry: s.Annotations[v1alpha1.RetryAnnotation]}
		if s.Status.Image != "" {
			rec.allowRollout(s.Status.Image)
		}
		return rec, nil, nil
	case !s.owner().Made(stored):
		return rec, nil, fault.Errorf(controller.NameTaken,
			"ConfigMap %s exists and was not made for this AppInstance; rename it, or give the AppInstance another name", stored.Name)
	}
	if err := json.Unmarshal([]byte(stored.Data[recordKey]), &rec); err != nil {
		return rec, nil, fault.Errorf(recordUnreadable,
			"ConfigMap %s cannot be read: %w; delete it to have it made again from the status", stored.Name, err)
	}
	return rec, stored, nil
}

// saveRecord makes no ConfigMap for an application that has no migrations.
func (r *reconciler) saveRecord(ctx context.Context, s reconcileState, rec migrationRecord, stored *corev1.ConfigMap) error {
	encoded, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	data := map[string]string{recordKey: string(encoded)}
	switch {
	case stored == nil && s.Spec.Migrate != nil:
		err = r.client.Create(ctx, &corev1.ConfigMap{ObjectMeta: s.owner().RetainedMeta(s.recordName()), Data: data})
	case stored != nil && stored.Data[recordKey] != data[recordKey]:
		stored.Data = data
		err = r.client.Update(ctx, stored)
	}
	if err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", s.recordName(), err)
	}
	return nil
}

// databaseDataUID returns the UID of the Database's own record, which lives exactly as long as its volumes, or "" if
// that is not known.
func (r *reconciler) databaseDataUID(ctx context.Context, s reconcileState) (string, error) {
	if s.database == nil || s.databaseUnusable != nil {
		return "", nil
	}
	theirs := &corev1.ConfigMap{}
	_, err := controller.Get(ctx, r.live, s.key(controller.DatabaseNames(s.database.Name).Record()), theirs)
	return string(theirs.UID), err
}

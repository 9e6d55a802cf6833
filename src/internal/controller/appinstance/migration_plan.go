package appinstance

import (
	"cmp"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// planMigration releases the spec's image, or begins the migration that it needs. One that runs is never
// interrupted. data is the result of databaseDataUID.
func (s reconcileState) planMigration(rec *migrationRecord, data string, retry bool) {
	if inPhase(rec.Migration, v1alpha1.MigrationRunning) || !s.bound() {
		return
	}
	if data != "" && rec.Data != "" && data != rec.Data {
		rec.Migrated, rec.Migration = nil, nil
	}
	rec.Data = cmp.Or(data, rec.Data)

	last, settings := rec.Migration, controller.Digest(s.Spec.Migrate)
	if s.Spec.Migrate == nil || slices.Contains(rec.Migrated, s.Spec.Image) {
		rec.allowRollout(s.Spec.Image)
		if !inPhase(last, v1alpha1.MigrationSucceeded) {
			rec.Migration = nil
		}
		return
	}
	same := last != nil && last.Image == s.Spec.Image && rec.Settings == settings
	if same && (last.Phase == v1alpha1.MigrationBackingUp || last.Phase == v1alpha1.MigrationFailed && !retry) {
		return
	}
	causes := []string{string(s.UID), s.ResourceVersion, cmp.Or(last, &v1alpha1.Migration{}).ID}
	rec.Settings, rec.Migration = settings, &v1alpha1.Migration{
		ID: "migrate-" + controller.Digest(causes), Image: s.Spec.Image, Phase: v1alpha1.MigrationBackingUp,
		BackupRef: s.Spec.Migrate.BackupRef,
	}
}

// takeRetry reports whether holdfast.dev/retry has a new value, once.
func (s reconcileState) takeRetry(rec *migrationRecord) bool {
	value := s.Annotations[v1alpha1.RetryAnnotation]
	if value == "" || value == rec.Retry {
		return false
	}
	rec.Retry = value
	return true
}

// copyToStatus copies a record that has been stored into the status.
func (s reconcileState) copyToStatus(rec migrationRecord) {
	if s.bound() {
		s.Status.Image = rec.Image
	}
	s.Status.Migration, s.Status.BackupRequest = rec.Migration.DeepCopy(), ""
	if inPhase(rec.Migration, v1alpha1.MigrationBackingUp) {
		s.Status.BackupRequest = rec.Migration.ID
	}
}

func fail(m *v1alpha1.Migration, reason, message string) {
	m.Phase, m.Failure = v1alpha1.MigrationFailed, &v1alpha1.Problem{Reason: reason, Message: message}
}

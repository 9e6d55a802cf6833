package databaserestore

import (
	"fmt"
	"strings"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	retry = "set the annotation " + v1alpha1.RetryAnnotation
	// immutable follows advice that may concern any field, such as to correct connection.keys or to name another table.
	immutable = "; to change a field other than pod, disconnect or onError, make a new DatabaseRestore"
)

// remedy names the fields that a Job, whose words also serve the CLI, does not know of. For a field that cannot
// change, it asks for another DatabaseRestore.
func (s reconcileState) remedy(p *v1alpha1.Problem, stalled bool) string {
	switch fault.Reason(p.Reason) {
	case reasonMayHaveRun:
		return ""
	case fault.TargetInUse:
		return "; the restore waits for those sessions to end, or for spec.disconnect"
	case fault.TargetExists:
		return "; make a DatabaseRestore with ifExists: Replace or databases[].as, or clear the target and " + retry
	case fault.Ambiguous:
		return "; make a DatabaseRestore with from.backupID"
	case fault.OutsideWindow, fault.ReplayMismatch:
		advice := "; make a DatabaseRestore with another from.at"
		// The Job says so where a time outside the window could be tried all the same.
		if fault.Reason(p.Reason) == fault.ReplayMismatch || strings.Contains(p.Message, " going") {
			advice += ", or keep going with onError: Continue"
		}
		return advice
	case fault.TooLarge:
		return "; raise verify.scratchSize in the DatabaseBackup, or for a bootstrap the Database's storage, and " + retry
	case fault.KeyMissing:
		if secret := s.Spec.From.IdentitySecretName; secret != "" {
			return fmt.Sprintf("; add that key to Secret %s, and %s", secret, retry)
		}
		return "; make a new DatabaseRestore whose from.identitySecretName names a Secret with that key"
	case fault.ToolMissing, fault.ToolTooOld:
		return "; correct spec.pod.image"
	case fault.Damaged, fault.Mismatch:
		return "; to restore another backup, make a DatabaseRestore with its from.backupID"
	case fault.SecretInvalid, fault.Unreachable, fault.StoreFailed, jobs.DatabaseKindOff:
		return immutable
	}
	if stalled {
		return "; to try again, " + retry + immutable
	}
	return ""
}

// bootstrapRemedy speaks of the Database's fields, as that is where the message is read.
func (s reconcileState) bootstrapRemedy(p *v1alpha1.Problem, stalled bool) string {
	switch fault.Reason(p.Reason) {
	case fault.RepositoryEmpty:
		return "; check bootstrap.from, or for a first install set bootstrap.ifNoBackup: Empty"
	case fault.NoBackup:
		return "; check bootstrap.from, or remove bootstrap to start without data"
	case fault.Ambiguous, fault.Damaged, fault.Mismatch:
		return "; choose a backup with bootstrap.from.backupID"
	case fault.OutsideWindow, fault.ReplayMismatch:
		return "; choose another time with bootstrap.from.at"
	case fault.KeyMissing:
		return "; bootstrap.from.identitySecretName must name a Secret with that key; then " + retry
	case fault.TargetExists:
		return "; remove bootstrap to keep what is there, or delete the Database with its volumes and record to start again"
	case fault.ToolMissing, fault.ToolTooOld, controller.OOMKilled:
		return "; correct bootstrap.pod"
	default:
		return strings.TrimSuffix(s.remedy(p, stalled), immutable)
	}
}

// bootstrapFields corrects a Job that advises a DatabaseRestore with onError. It would wait for the bootstrap for ever.
func bootstrapFields(p *v1alpha1.Problem) string {
	if !strings.Contains(p.Message, "onError") {
		return ""
	}
	return "; as this is a bootstrap, make no DatabaseRestore, and write those settings under the Database's spec.bootstrap"
}

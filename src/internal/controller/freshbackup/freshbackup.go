// Package freshbackup lets a resource wait for a backup that begins after it asks.
//
// The operator writes no spec and no annotation of a DatabaseBackup, as Git owns those. The resource puts
// a new ID in its own status.backupRequest. The controller of DatabaseBackup watches for that, makes one
// run, and answers in status.requests.
package freshbackup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Outcome is how far a request has come. With neither Waiting nor Failure, it is done.
type Outcome struct {
	// Backups names those that were taken, for a message. It is empty if there was no DatabaseBackup to ask.
	Backups          string
	Waiting, Failure string
}

// Of returns the outcome of a request to all of the DatabaseBackups.
func Of(id string, asked ...v1alpha1.DatabaseBackup) (outcome Outcome) {
	var taken []string
	for _, b := range asked {
		switch answer := seq.Find(b.Status.Requests, func(r v1alpha1.RequestStatus) bool { return r.ID == id }); {
		case answer.Failure != "":
			outcome.Failure = fmt.Sprintf("DatabaseBackup %s took no backup: %s", b.Name, answer.Failure)
		case answer.BackupID != "":
			taken = append(taken, fmt.Sprintf("backup %s of DatabaseBackup %s", answer.BackupID, b.Name))
		default:
			outcome.Waiting = "waiting for a fresh backup by DatabaseBackup " + b.Name
		}
	}
	slices.Sort(taken)
	outcome.Backups = strings.Join(taken, " and ")
	return outcome
}

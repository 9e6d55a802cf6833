package job

import (
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
)

// ExportRequest is what CommandExport reads. Unlike a Spec it holds keys, and is never stored.
type ExportRequest struct {
	// BackupID, Before, At and Latest are as for a restore.
	BackupID string    `json:"backupID,omitempty"`
	Before   time.Time `json:"before,omitzero"`
	At       time.Time `json:"at,omitzero"`
	Latest   bool      `json:"latest,omitempty"`
	Database string    `json:"database,omitempty"`
	Tables   []string  `json:"tables,omitempty"`
	// Identities are the texts of files with age private keys.
	Identities []string `json:"identities,omitempty"`
	// Masked says that MaskRules apply, even if there are none.
	Masked    bool        `json:"masked,omitempty"`
	MaskRules []mask.Rule `json:"maskRules,omitempty"`
	MaskKey   []byte      `json:"maskKey,omitempty"`
}

// ExportResult lets the reader of an export tell one that was cut short on its way.
type ExportResult struct {
	Bytes   int64          `json:"bytes"`
	Failure *fault.Problem `json:"failure,omitempty"`
}

// Package job is what the operator tells a Job: its commands, its mounts and its Spec.
// The answer comes back as a report.Report.
package job

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// A Job's containers run `holdfast job <command>`.
const (
	// CommandInstall copies the program to InstalledProgram, for containers of a stock image to run.
	CommandInstall = "install"
	// CommandScratch serves scratch servers over ScratchSocketDir, with their data in ScratchDataDir,
	// until it is told to stop. It reads no Spec and must be given no credential.
	CommandScratch = "scratch"
	// CommandCheck tests that a run can work, and reports the server and the catalog.
	CommandCheck = "check"
	// CommandBackup is a run: dump, commit, verify, prune.
	CommandBackup = "backup"
	// CommandRestore needs the vendor's tools, of the backup's version or later. It only reads the store.
	CommandRestore = "restore"
	// CommandPlanRestore needs no tools. It reports the target server, and either that the restore has been
	// done already or which backup it would use; so it tells which image CommandRestore needs.
	CommandPlanRestore = "plan-restore"

	// CommandStream archives the server's log until it is told to stop, and tries again after any failure. It needs no tools.
	// It runs in a Deployment, and logs a report.Stream now and then.
	CommandStream = "stream"
	// CommandRelease drops the streamer's slot. It does not read the store.
	CommandRelease = "release"

	// The commands below need neither the vendor's tools nor Spec.Connection, and report the catalog.

	// CommandPurge removes the backups of Spec.Server and its predecessors. It warns of any that it leaves.
	CommandPurge = "purge"
	// CommandPin and CommandUnpin act on Spec.BackupID.
	CommandPin   = "pin"
	CommandUnpin = "unpin"
	// CommandList prints the whole catalog as one line of JSON that begins with ListPrefix.
	CommandList = "list"
	// CommandReport prints what Spec.Report asks for, as one line of JSON that begins with ReportPrefix.
	CommandReport = "report"

	// CommandWait keeps its pod running until Spec.Timeout, for CommandExport to be run in it.
	CommandWait = "wait"
	// CommandExport needs the vendor's tools. It reads an ExportRequest from its input and prints SQL, so neither keys nor rows
	// reach the pod's log. Its last line of errors is an ExportResult that begins with ExportPrefix.
	CommandExport = "export"
)

// These mark a command's result among the lines of its log.
const (
	ListPrefix   = "backups: "
	ReportPrefix = "report: "
	ExportPrefix = "export: "
)

// Paths in a Job's containers.
const (
	// ImageProgram is the program in Holdfast's own image.
	ImageProgram     = "/usr/local/bin/holdfast"
	InstallDir       = "/holdfast/bin"
	InstalledProgram = InstallDir + "/holdfast"
	// ScratchSocketDir is shared by the run's container and the scratch container.
	ScratchSocketDir = "/holdfast/scratch-socket"
	// ScratchDataDir is mounted in the scratch container alone.
	ScratchDataDir = "/holdfast/scratch"
	// TempDir must be writable in the containers that check, run or serve scratch servers.
	TempDir = "/tmp"
	// ReportPath is the container's terminationMessagePath.
	ReportPath = "/dev/termination-log"
)

// SpecVariable is the environment variable that holds the encoded Spec.
const SpecVariable = "HOLDFAST_JOB"

// Spec is all that a Job needs to know. It names credentials and holds none.
type Spec struct {
	Connection endpoint.Connection `json:"connection,omitzero"`
	Repository Repository          `json:"repository"`
	Backup     Backup              `json:"backup,omitzero"`
	Restore    Restore             `json:"restore,omitzero"`
	Report     Report              `json:"report,omitzero"`
	// BackupID names the backup to restore, pin or unpin.
	BackupID string `json:"backupID,omitempty"`
	// Server is the report.Server.Identity whose backups a purge removes.
	Server string `json:"server,omitempty"`
	// Timeout ends the work and its sessions on the server. A Job's activeDeadlineSeconds is a
	// little longer, so that the report is still written.
	Timeout time.Duration `json:"timeout,omitempty"`
	// ReportLimit is report.Limit for this pod; zero means report.MaxBytes.
	ReportLimit int `json:"reportLimit,omitempty"`
}

// Repository says where backups are kept.
type Repository struct {
	// URL is a store's URL or a path on a mounted volume, and ends in /<namespace>/<name>.
	URL       string          `json:"url"`
	Endpoint  string          `json:"endpoint,omitempty"`
	Region    string          `json:"region,omitempty"`
	PathStyle bool            `json:"pathStyle,omitempty"`
	CA        *endpoint.Mount `json:"ca,omitempty"`
	// Secret holds static keys. Without it, the cloud SDK finds the pod's workload identity.
	Secret *endpoint.Mount `json:"secret,omitempty"`
}

// Backup is what a run does. A check gets the same, and tests it.
type Backup struct {
	Databases        []string `json:"databases,omitempty"`
	ExcludeTableData []string `json:"excludeTableData,omitempty"`
	Recipients       []string `json:"recipients,omitempty"`
	// OnDemand backups are counted apart from scheduled ones.
	OnDemand bool `json:"onDemand,omitempty"`
	// Retention is how many good backups of each of the two classes stay. Zero prunes nothing.
	Retention int  `json:"retention,omitempty"`
	Keep      Keep `json:"keep,omitzero"`
	// TimeZone is where Keep's days begin.
	TimeZone string `json:"timeZone,omitempty"`
	// MaxAge tells another server that shares the repository how long this one may go without a backup.
	MaxAge time.Duration `json:"maxAge,omitempty"`
	// Verify is "auto", "restore" or "checksum". Only checksum needs no scratch container.
	Verify string `json:"verify"`
	// ScratchBytes is the room in ScratchDataDir. With auto, a database that needs more,
	// by restorespec.ScratchBytesFor, is restored in parts.
	ScratchBytes int64 `json:"scratchBytes,omitempty"`
	// IgnoreObjects are patterns for objects whose omission does not make a backup incomplete.
	IgnoreObjects []string `json:"ignoreObjects,omitempty"`
	// SkipRecheck keeps a run from reading an older backup back.
	SkipRecheck bool `json:"skipRecheck,omitempty"`
	// Adopt lists the identities of retired servers whose backups this one may prune.
	Adopt []string `json:"adopt,omitempty"`
	// PointInTime is nil for a run that leaves the archive alone.
	PointInTime *PointInTime `json:"pointInTime,omitempty"`
}

// PointInTime is what a run does for the archive. A streamer gets Name and MaxLag, and a release Name.
type PointInTime struct {
	// Name tells the archive's slot from others on the server.
	Name   string        `json:"name"`
	Window time.Duration `json:"window,omitempty"`
	MaxLag time.Duration `json:"maxLag,omitempty"`
	// Physical takes row sums, and no dump.
	Physical bool `json:"physical,omitempty"`
	// Login may stream the log, where Spec.Connection may not.
	Login *endpoint.Connection `json:"login,omitempty"`
	// Identities holds age private keys, under any names.
	Identities *endpoint.Mount `json:"identities,omitempty"`
	// Origin is the same for Databases that can run on each other's files, if they have the same major version.
	Origin string `json:"origin,omitempty"`
}

// Keep is what stays on top of Backup.Retention.
type Keep struct {
	Daily   int           `json:"daily,omitempty"`
	Weekly  int           `json:"weekly,omitempty"`
	Monthly int           `json:"monthly,omitempty"`
	Yearly  int           `json:"yearly,omitempty"`
	Within  time.Duration `json:"within,omitempty"`
	IDs     []string      `json:"ids,omitempty"`
}

// Restore is what a restore does. Spec.Connection is its target.
type Restore struct {
	restorespec.Options
	// Before, At and Latest apply without Spec.BackupID; without any, the newest good backup is used.
	Before time.Time `json:"before,omitzero"`
	At     time.Time `json:"at,omitzero"`
	Latest bool      `json:"latest,omitempty"`
	// Files takes the place of Spec.Connection, for a Database that has not started.
	Files *Files `json:"files,omitempty"`
	// Identities holds age private keys, under any names.
	Identities *endpoint.Mount `json:"identities,omitempty"`
	Mask       *Mask           `json:"mask,omitempty"`
}

// Mask masks the rows of a restore.
type Mask struct {
	Rules []mask.Rule `json:"rules,omitempty"`
	// Key holds the masking key: its only value, or the one named MaskKeyName.
	Key *endpoint.Mount `json:"key,omitempty"`
}

// MaskKeyName picks the masking key in a Secret that has several values.
const MaskKeyName = "key"

// Report says what a report covers. Since and Until may be zero.
type Report struct {
	Since    time.Time     `json:"since,omitzero"`
	Until    time.Time     `json:"until,omitzero"`
	TimeZone string        `json:"timeZone,omitempty"`
	MaxAge   time.Duration `json:"maxAge,omitempty"`
}

// Files is a data directory to restore into. A plan says whether the archive has files that fit.
type Files struct {
	// Directory is in the scratch container. What it holds is replaced.
	Directory string `json:"directory"`
	// Major and Origin are the new Database's.
	Major  string `json:"major"`
	Origin string `json:"origin"`
}

// Encode returns the value of SpecVariable. It holds no "$", which the kubelet would expand.
func (s Spec) Encode() (string, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	return strings.ReplaceAll(string(data), "$", `\u0024`), nil
}

// Decode reads the value of SpecVariable. It refuses a field that it does not know, as an older
// program would otherwise ignore an instruction such as to encrypt.
func Decode(value string) (Spec, error) {
	var s Spec
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return Spec{}, fmt.Errorf("read %s: %w", SpecVariable, err)
	}
	return s, nil
}

// Package job is what the operator tells a Job: its commands, its mounts and its Spec.
// The answer comes back as a report.Report.
package job

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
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

	// The commands below need neither the vendor's tools nor Spec.Connection, and report the catalog.

	// CommandPurge removes the backups of Spec.Server and its predecessors. It warns of any that it leaves.
	CommandPurge = "purge"
	// CommandPin and CommandUnpin act on Spec.BackupID.
	CommandPin   = "pin"
	CommandUnpin = "unpin"
	// CommandList prints the whole catalog as one line of JSON that begins with ListPrefix.
	CommandList = "list"
)

// ListPrefix marks CommandList's result among the lines of its log.
const ListPrefix = "backups: "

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
	Connection Connection `json:"connection,omitzero"`
	Repository Repository `json:"repository"`
	Backup     Backup     `json:"backup,omitzero"`
	Restore    Restore    `json:"restore,omitzero"`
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

// Mount is a Secret or ConfigMap that is mounted whole, and as optional: the pod then starts
// without it, and the Job reports what is missing instead of waiting in ContainerCreating.
type Mount struct {
	// Kind is "Secret" or "ConfigMap"; with Name, it is for messages.
	Kind string `json:"kind"`
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Key picks one file, where one is wanted. For a CA it defaults to ca.crt.
	Key string `json:"key,omitempty"`
}

// Connection says how to reach a server. A literal beats a key of the Secret, and a key beats its uri.
type Connection struct {
	Engine   string `json:"engine"`
	Secret   *Mount `json:"secret,omitempty"`
	Keys     Keys   `json:"keys,omitzero"`
	Host     string `json:"host,omitempty"`
	Port     int32  `json:"port,omitempty"`
	Username string `json:"username,omitempty"`
	Database string `json:"database,omitempty"`
	TLSMode  string `json:"tlsMode,omitempty"`
	CA       *Mount `json:"ca,omitempty"`
	// ClientCert holds tls.crt and tls.key.
	ClientCert *Mount `json:"clientCert,omitempty"`
}

// Keys are the Secret's key names, where they are not the usual ones.
type Keys struct {
	Host     string `json:"host,omitempty"`
	Port     string `json:"port,omitempty"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	Database string `json:"database,omitempty"`
	URI      string `json:"uri,omitempty"`
}

// Repository says where backups are kept.
type Repository struct {
	// URL is a store's URL or a path on a mounted volume, and ends in /<namespace>/<name>.
	URL       string `json:"url"`
	Endpoint  string `json:"endpoint,omitempty"`
	Region    string `json:"region,omitempty"`
	PathStyle bool   `json:"pathStyle,omitempty"`
	CA        *Mount `json:"ca,omitempty"`
	// Secret holds static keys. Without it, the cloud SDK finds the pod's workload identity.
	Secret *Mount `json:"secret,omitempty"`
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
	// MaxAge tells another server that shares the repository how long this one may be silent.
	MaxAge time.Duration `json:"maxAge,omitempty"`
	// Verify is "auto", "restore" or "checksum". Only checksum needs no scratch container.
	Verify string `json:"verify"`
	// ScratchBytes is the room in ScratchDataDir. With auto, a database that needs more,
	// by ScratchBytesFor, is verified by checksum.
	ScratchBytes int64 `json:"scratchBytes,omitempty"`
	// IgnoreObjects are patterns for objects whose omission does not make a backup incomplete.
	IgnoreObjects []string `json:"ignoreObjects,omitempty"`
	// Adopt lists the identities of retired servers whose backups this one may prune.
	Adopt []string `json:"adopt,omitempty"`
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
	// Key is recorded on the target, and a restore that finds it there changes nothing. It has no white space.
	Key string `json:"key"`
	// Before applies without Spec.BackupID; without either, the newest good backup is used.
	Before time.Time `json:"before,omitzero"`
	// Identities holds age private keys, under any names.
	Identities *Mount   `json:"identities,omitempty"`
	Databases  []Rename `json:"databases,omitempty"`
	// KeepNames restores a backup's only database under its own name, and not into the connection's.
	KeepNames bool     `json:"keepNames,omitempty"`
	Tables    []string `json:"tables,omitempty"`
	Replace   bool     `json:"replace,omitempty"`
	// Disconnect ends the sessions in the way of Replace. Without it, the restore waits for them for
	// Patience, and then fails with fault.TargetInUse, naming them.
	Disconnect bool          `json:"disconnect,omitempty"`
	Patience   time.Duration `json:"patience,omitempty"`
	// OwnAll gives everything to the restoring user.
	OwnAll bool `json:"ownAll,omitempty"`
	// Heir is the user who is to own the data, on a new server that is being filled.
	Heir string `json:"heir,omitempty"`
	// KeepGoing leaves out what the server rejects. The Job succeeds, with a warning whose reason is fault.Incomplete.
	KeepGoing bool `json:"keepGoing,omitempty"`
	// AcceptLoss also keeps going past damaged objects and rows that differ. It is for a backup that the user named.
	AcceptLoss bool `json:"acceptLoss,omitempty"`
}

// Rename picks a database of the backup, and if As is set, gives it another name.
type Rename struct {
	Name string `json:"name"`
	As   string `json:"as,omitempty"`
}

// ScratchBytesFor returns the room that a scratch server needs for databases of that size on disk:
// their rows and indexes, sort files while an index is built, and the server's own log.
func ScratchBytesFor(databaseBytes int64) int64 {
	return databaseBytes*3/2 + 512<<20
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

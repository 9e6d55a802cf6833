// Package contract is what the operator and the agent in a Database's pod agree on. An operator meets
// agents of older releases, since upgrading it restarts no database, so fields are only ever added.
package contract

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// Command is the agent: `holdfast instance`, as PID 1 of the stock image.
const Command = "instance"

// Environment variables of the agent.
const (
	// ConfigVariable holds the encoded Config.
	ConfigVariable = "HOLDFAST_INSTANCE"
	// NameVariable holds the pod's name, which is the member's.
	NameVariable = "HOLDFAST_MEMBER"
)

// Paths in the agent's container. /tmp must be writable too.
const (
	// VolumeDir is the member's claim.
	VolumeDir = "/holdfast/data"
	// CredentialsDir is a Secret with the Credentials. The agent applies a change without a restart.
	CredentialsDir = "/holdfast/credentials"
	// TLSDir is a Secret with the three files below, also followed without a restart. The certificate
	// must be valid for "*."+Config.Domain.
	TLSDir   = "/holdfast/tls"
	CertFile = TLSDir + "/tls.crt"
	KeyFile  = TLSDir + "/tls.key"
	CAFile   = TLSDir + "/ca.crt"
	// ServiceAccountDir has token and ca.crt, of an account that may get the record and nothing else.
	ServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	// SocketDir holds the server's socket, through which its own uid is the superuser.
	SocketDir   = "/tmp"
	MySQLSocket = SocketDir + "/mysql.sock"
	// RunDir holds the server's settings, which are written again at each start and so are never cloned.
	RunDir = SocketDir + "/holdfast"
)

// The roles that the agent makes, besides Config.Owner.
const (
	ReplicationUser = "holdfast_replication"
	// BackupUser reads everything, and RestoreUser is a superuser.
	BackupUser  = "holdfast_backup"
	RestoreUser = "holdfast_restore"
)

// RecordKey is the key of the encoded failover.Record in its ConfigMap.
const RecordKey = "record.json"

// The agent's endpoint is HTTPS with the certificate in TLSDir, and changes nothing.
const (
	Port = 8443
	// StatusPath answers at once with a Status, if the request's Host is this member's.
	StatusPath = "/status"
	// ReadyPath and LivePath are for the kubelet, and need no token. A member is ready if it is a primary
	// that admits clients, or a replica that has caught up; it stays so through a short election.
	ReadyPath = "/readyz"
	LivePath  = "/livez"
)

// The server's own metrics are plain HTTP, and need no token. The port is not that of an exporter, which a user may
// run as a sidecar.
const (
	MetricsPort = 9432
	MetricsPath = "/metrics"
)

// Protocol rises when the agent learns something that a spec can ask for. It is zero for release 0.1.0.
const Protocol = 1

// ArchiveProtocol is the first in which an agent makes the streamer's login, and keeps its slot.
const ArchiveProtocol = 1

// Where the servers listen.
const (
	PostgresPort = 5432
	MySQLPort    = 3306
)

// BinaryLogLimit is how much of its volume a MySQL member keeps in binary logs.
func BinaryLogLimit(storageBytes int64) int64 { return storageBytes / 5 }

// GracePeriodSeconds is the least that a pod must be given to stop, for a primary to hand over.
const GracePeriodSeconds = 60

// Config is read once, when the agent starts.
type Config struct {
	Engine string `json:"engine"`
	// Version is the one that the pod was made for, and Series the major version that the image must have.
	Version   string `json:"version,omitempty"`
	Series    string `json:"series"`
	Namespace string `json:"namespace"`
	// Record names the ConfigMap.
	Record string `json:"record"`
	// Domain follows a member's name and a dot in its host name, which must resolve while it is not ready.
	Domain string `json:"domain"`
	// Database and Owner are made when the Database is created.
	Database string `json:"database"`
	Owner    string `json:"owner"`
	// Parameters override the settings that follow from the sizes below, and none that is reserved.
	Parameters map[string]string `json:"parameters,omitempty"`
	// MemoryBytes is the container's limit, else its request, else zero.
	MemoryBytes  int64 `json:"memoryBytes,omitempty"`
	StorageBytes int64 `json:"storageBytes"`
	// FromFiles says that the Database's first data is in RestoredDir, and must never be made empty.
	FromFiles bool `json:"fromFiles,omitempty"`
	// RequireTLS refuses clients without TLS. Only the RuntimeConfig sets it.
	RequireTLS bool `json:"-"`
}

// Data names the server's files. MySQL upgrades its own in place, and PostgreSQL has one set a major version.
func (c Config) Data() string {
	if c.Engine == endpoint.MySQL {
		return c.Engine
	}
	return c.Engine + "-" + c.Series
}

// DataDir is where they are.
func (c Config) DataDir() string { return path.Join(VolumeDir, c.Data()) }

// RestoredDir is where a bootstrap puts the files for the first member.
func (c Config) RestoredDir() string { return c.DataDir() + RestoredSuffix }

// RestoredSuffix makes RestoredDir of DataDir.
const RestoredSuffix = ".restored"

// Host returns a member's host name.
func (c Config) Host(member string) string { return member + "." + c.Domain }

// Ordinal returns the number that ends a member's name.
func Ordinal(member string) int {
	ordinal, _ := strconv.Atoi(member[strings.LastIndexByte(member, '-')+1:]) // the StatefulSet names them
	return ordinal
}

// Status is the agent's answer.
type Status struct {
	failover.Report
	// Data is that of its Config. The report speaks of that data alone.
	Data        string            `json:"data"`
	Settings    Settings          `json:"settings"`
	Copy        *CopyStatus       `json:"copy,omitempty"`
	Credentials CredentialsStatus `json:"credentials,omitzero"`
	// Protocol is that of the agent's release.
	Protocol int `json:"protocol,omitempty"`
	// Declared is set by a primary that has been through its Declarations once.
	Declared *DeclaredStatus `json:"declared,omitempty"`
	// Ready is the answer of ReadyPath.
	Ready bool `json:"ready"`
	// Version is the server's own, once it has run.
	Version string `json:"version,omitempty"`
	// LagSeconds is set by a primary: for each follower, how long its recent commits took to be applied there.
	// LagBytes is how much of the primary's log each lacks.
	LagSeconds map[string]float64 `json:"lagSeconds,omitempty"`
	LagBytes   map[string]int64   `json:"lagBytes,omitempty"`
	// FreeBytes and TotalBytes are those of the volume.
	FreeBytes  int64 `json:"freeBytes"`
	TotalBytes int64 `json:"totalBytes"`
	// Problem is why the agent's last action failed, until one succeeds. It holds no credential.
	Problem string `json:"problem,omitempty"`
}

// IsLowOnSpace says that less than a quarter of the volume is free, which is when autoGrow acts.
func (s Status) IsLowOnSpace() bool { return s.FreeBytes < s.TotalBytes/4 }

// Encode returns the value of ConfigVariable. It holds no "$", which the kubelet would expand.
func (c Config) Encode() string {
	data, _ := json.Marshal(c) // it holds nothing that JSON cannot
	return strings.ReplaceAll(string(data), "$", `\u0024`)
}

// Decode reads the value of ConfigVariable.
func Decode(value string) (Config, error) {
	var c Config
	if err := json.Unmarshal([]byte(value), &c); err != nil {
		return c, fmt.Errorf("read %s: %w", ConfigVariable, err)
	}
	return c, nil
}

package repository

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Format is the newest version of the stored format that this program reads. It writes that for a folder without a dump,
// and dumpFormat for any other, which release 0.1.0 can then restore.
const (
	Format     = 2
	dumpFormat = 1
)

// The plain files in a backup's folder.
const (
	startFile    = "started.json"
	manifestFile = "manifest.json"
	verdictFile  = "verdict.json"
	pinFile      = "pin.json"
	holdFile     = "hold.json"
)

// adoptedFile is at the repository's root.
const adoptedFile = "adopted.json"

const (
	// maxManifestBytes has room for some 200,000 objects.
	maxManifestBytes = 32 << 20
	maxRecordBytes   = 64 << 10
	maxContentsBytes = 512 << 20
	// clockSkew is how far ahead of ours the clock that dated a backup may be.
	clockSkew = time.Hour
)

var (
	idPattern     = regexp.MustCompile(`^\d{8}T\d{6}Z-[0-9a-f]{6}$`)
	objectPattern = regexp.MustCompile(`^(contents\.json|\d+-[a-z0-9]+\.[a-z]+)\.zst(\.age)?$`)
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

const idTime = "20060102T150405Z"

// IsID says whether a name has the form of NewID's.
func IsID(name string) bool { return idPattern.MatchString(name) }

// NewID sorts by time. Its random end keeps two runs apart when a clock goes back.
func NewID(now time.Time) string {
	random := make([]byte, 3)
	_, _ = rand.Read(random) // it never fails
	return fmt.Sprintf("%s-%x", now.UTC().Format(idTime), random)
}

// timeOf returns when the run with this ID began, rounded down.
func timeOf(id string) time.Time {
	started, _ := time.Parse(idTime, id[:len(idTime)])
	return started
}

// Manifest commits a backup. It is never encrypted, so that listing and pruning need no key, and
// therefore names no table.
type Manifest struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Time is that of the last database's snapshot.
	Time    time.Time `json:"time"`
	Seconds int64     `json:"seconds"`
	// Writer is the version of Holdfast that wrote it.
	Writer   string      `json:"writer"`
	Engine   string      `json:"engine"`
	Source   engine.Info `json:"source"`
	OnDemand bool        `json:"onDemand,omitempty"`
	// MaxAgeSeconds is the longest that the source is expected to go without a backup, if known.
	MaxAgeSeconds int64 `json:"maxAgeSeconds,omitempty"`
	// OtherWriters are the identities of other servers that wrote here since this source last did.
	OtherWriters []string `json:"rivals,omitempty"`
	// TookTurnsWith are those that have ever written here in turns with it, and still have backups here.
	TookTurnsWith []string `json:"tookTurnsWith,omitempty"`
	Recipients    []string `json:"recipients"`
	Databases     []Total  `json:"databases"`
	Rows          int64    `json:"rows"`
	// Bytes is the size of all objects, as stored.
	Bytes int64 `json:"bytes"`
	// Transactions are those in the snapshot of a dump that has an exact position in a logical log.
	Transactions string `json:"transactions,omitempty"`
	// Log is set in a backup that has no dump.
	Log *LogPoint `json:"log,omitempty"`
	// Base is set in a folder of the archive that holds a server's files. Origin is then the same for all servers
	// that Holdfast has set up alike, and empty for anyone else's.
	Base   *engine.Base `json:"base,omitempty"`
	Origin string       `json:"origin,omitempty"`
	// Contents names the object that describes the tables.
	Contents string   `json:"contents"`
	Objects  []Object `json:"objects"`
}

// Total is the size of one database in a backup.
type Total struct {
	Name   string `json:"name"`
	Tables int    `json:"tables"`
	Rows   int64  `json:"rows"`
	// SourceBytes is its size on the source's disk.
	SourceBytes int64 `json:"sourceBytes"`
	// DisplacedRows are those of Rows that restores have set aside in dated schemas. Release 0.1.0 did not count them.
	DisplacedRows *int64 `json:"displacedRows,omitempty"`
}

// Object is a file in a backup's folder, as stored.
type Object struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Contents is compressed and encrypted like the data.
type Contents struct {
	ID        string            `json:"id"`
	Databases []engine.Database `json:"databases"`
}

// start marks a folder as a run's, so that it can be swept if the run dies.
type start struct {
	Time time.Time `json:"time"`
	// Lock is the scope of the lock that the run holds: whoever holds it next knows that the run is over.
	Lock string `json:"lock"`
	// Expires is when anyone may take the run to be over.
	Expires time.Time `json:"expires"`
}

// Hold keeps the last backup from before a database shrank.
type Hold struct {
	// Shrunk is the backup in which Database went from Before to After rows.
	Shrunk   string `json:"shrunk"`
	Database string `json:"database"`
	Before   int64  `json:"before"`
	After    int64  `json:"after"`
}

// ParseManifest reads the manifest found in folder id, and refuses one that cannot be relied on.
func ParseManifest(data []byte, id string, now time.Time) (Manifest, error) {
	if len(data) > maxManifestBytes {
		return Manifest{}, fmt.Errorf("%s is larger than %d MiB", manifestFile, maxManifestBytes>>20)
	}
	data = withoutBOM(data)
	// The format alone comes first, since a newer one may give any other field a new type.
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return Manifest{}, fmt.Errorf("%s is malformed: %w", manifestFile, err)
	}
	if head.Format > Format {
		return Manifest{}, fault.Errorf(fault.Unsupported, "%s has format %d, and this version of Holdfast reads up to %d; upgrade Holdfast",
			manifestFile, head.Format, Format)
	}
	var m Manifest
	err := json.Unmarshal(data, &m)
	if err == nil {
		err = m.validate(id, now)
	}
	if err != nil {
		return Manifest{}, fmt.Errorf("%s is malformed: %w", manifestFile, err)
	}
	return m, nil
}

// withoutBOM lets a record be read that somebody has put back with an editor.
func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

func (m Manifest) validate(id string, now time.Time) error {
	switch {
	case m.Format < 1:
		return errors.New("it has no format")
	case (m.Format == dumpFormat) != (m.Log == nil && m.Base == nil):
		return errors.New("its format does not fit what it holds")
	case m.ID != id:
		return fmt.Errorf("it belongs to backup %.40q", m.ID)
	case m.Time.IsZero() || m.Engine == "" || m.Source.Identity == "" || len(m.Databases) == 0:
		return errors.New("it lacks its time, its source or its databases")
	case m.Time.After(now.Add(clockSkew)):
		return fmt.Errorf("it is dated in the future, %s", m.Time.UTC().Format(time.RFC3339))
	case m.Rows < 0 || m.Bytes < 0 || slices.ContainsFunc(m.Databases, func(t Total) bool { return t.Rows < 0 || t.SourceBytes < 0 }):
		return errors.New("it has a negative total")
	}
	seen := make(map[string]bool, len(m.Objects))
	for _, o := range m.Objects {
		switch {
		case !objectPattern.MatchString(o.Name):
			return fmt.Errorf("%.80q is not the name of an object in its folder", o.Name)
		case seen[o.Name] || o.Size < 0 || !sha256Pattern.MatchString(o.SHA256):
			return fmt.Errorf("object %s is listed twice, or without a size and a SHA-256", o.Name)
		}
		seen[o.Name] = true
	}
	if !seen[m.Contents] {
		return errors.New("its contents are not among its objects")
	}
	return nil
}

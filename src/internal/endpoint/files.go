package endpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Limits on the files that hold credentials.
const (
	// MaxFileBytes is for keys, certificates and the values of a Secret, which Kubernetes limits to the same.
	MaxFileBytes = 1 << 20
	// MaxPasswordBytes has room for a cloud's access token.
	MaxPasswordBytes = 64 << 10
)

var errOverLimit = errors.New("is larger than the limit")

// ReadFile reads a file or a pipe of at most limit bytes, and reads no more of a longer one.
func ReadFile(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return "", fmt.Errorf("%s %w of %s; check that it is the right file", path, errOverLimit, humanize.IBytes(uint64(limit)))
	}
	return string(data), err
}

// PlainText removes the byte order mark that editors and shells on Windows write, and reads UTF-16 after one.
func PlainText(saved string) string {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return saved
	}
	return text
}

// CheckFiles refuses key and password files that are too large, before a driver reads them whole.
func (e Endpoint) CheckFiles() error {
	paths := []string{e.TLS.CAFile, e.TLS.CertFile, e.TLS.KeyFile, e.Options["passfile"]}
	if e.Engine == Postgres {
		for _, variable := range []string{"PGPASSFILE", "PGSERVICEFILE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY"} {
			paths = append(paths, os.Getenv(variable))
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || info.Mode()&fs.ModeNamedPipe != 0 { // a pipe can be read only once
			continue
		}
		if _, err := ReadFile(path, MaxFileBytes); errors.Is(err, errOverLimit) {
			return fault.With(fault.InvalidInput, err)
		}
	}
	return nil
}

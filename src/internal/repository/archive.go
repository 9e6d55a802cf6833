package repository

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// This file has what package archive shares with the backups: its folder, and the coding of objects.

const archiveFolder = "archive"

// LogPoint is where in the archive a backup was taken.
type LogPoint struct {
	History string `json:"history"`
	// Position is that of its last snapshot, or just after.
	Position engine.Position `json:"position"`
	Timeline uint32          `json:"timeline"`
}

// Physical says that the backup has row sums and no dump. Its rows come from a replay of the archive to Log.
func (m Manifest) Physical() bool { return m.Log != nil }

// ArchiveStore returns the folder of the archive.
func (r *Repository) ArchiveStore() store.Store { return store.Folder(r.store, archiveFolder) }

// Names returns the public keys.
func (r Recipients) Names() []string { return slices.Clone(r.names) }

// StoredName adds to a name the suffixes of an object that Encode has written.
func (r Recipients) StoredName(name string) string { return storedName(name, len(r.keys) > 0) }

// Encode writes an object.
func (r Recipients) Encode(to io.Writer, plain []byte) error {
	return encode(to, r.keys, func(w io.Writer) error {
		_, err := w.Write(plain)
		return err
	})
}

// Decode fills plain from an object that has exactly that much. Without a key that fits, it fails with fault.KeyMissing.
func (keys Identities) Decode(name string, stored, plain []byte) error {
	encrypted := strings.HasSuffix(name, ".age")
	if encrypted && len(keys) == 0 {
		return fault.Errorf(fault.KeyMissing, "the archive is encrypted, and no private key was given")
	}
	err := decode(bytes.NewReader(stored), encrypted, keys, func(r io.Reader) error {
		_, err := io.ReadFull(r, plain)
		return err
	})
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return fault.Errorf(fault.KeyMissing, "none of the private keys given opens the archive's %s", name)
	}
	return err
}

// Protects says whether a server must leave alone what another has written.
func (c Catalog) Protects(other, from string) bool { return c.protectedFrom(from)[other] != "" }

package repository

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"filippo.io/age"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// omissionsObject is named like the objects of a database, so that every release removes it with its backup.
// It is written after the manifest, which therefore does not list it.
const omissionsObject = "0-omitted.json"

// putOmissions stores what a verification left out, encrypted like the backup, and returns the object's name.
func (r *Repository) putOmissions(ctx context.Context, m Manifest, omissions []engine.Omission) (string, error) {
	recipients, err := ParseRecipients(m.Recipients...)
	if err != nil {
		return "", fault.Errorf(fault.Damaged, "the recipients in %s/%s: %w", m.ID, manifestFile, err)
	}
	name := storedName(omissionsObject, len(recipients.keys) > 0)
	return name, r.store.Put(ctx, path.Join(m.ID, name), func(to io.Writer) error {
		return encode(to, recipients.keys, func(plain io.Writer) error { return json.NewEncoder(plain).Encode(omissions) })
	})
}

// Omissions returns what the restore behind a backup's verdict left out.
func (r *Repository) Omissions(ctx context.Context, b Backup, identities Identities) ([]engine.Omission, error) {
	if b.Verdict == nil || b.Verdict.Omitted == "" {
		return nil, nil
	}
	encrypted := len(b.Recipients) > 0
	if encrypted && len(identities) == 0 {
		return nil, errNoKey(b.Manifest, nil)
	}
	key := path.Join(b.ID, storedName(omissionsObject, encrypted))
	object, err := r.store.Get(ctx, key, 0)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	defer object.Close()
	var omissions []engine.Omission
	err = decode(object, encrypted, identities, func(plain io.Reader) error {
		return json.NewDecoder(io.LimitReader(plain, maxContentsBytes)).Decode(&omissions)
	})
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return nil, errNoKey(b.Manifest, identities)
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return omissions, nil
}

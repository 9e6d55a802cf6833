package repository

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Recipients are the age public keys that a backup is encrypted to. The zero value encrypts nothing.
type Recipients struct {
	names []string
	keys  []age.Recipient
}

// ParseRecipients reads public keys. Each text is a key, or a file of them with comments.
func ParseRecipients(texts ...string) (Recipients, error) {
	var r Recipients
	for _, text := range texts {
		lines := keyLines(text)
		if len(lines) == 0 {
			return r, fault.Errorf(fault.InvalidInput, "a recipient is empty; give an age public key, age1…")
		}
		for _, line := range lines {
			if err := r.add(line); err != nil {
				return r, fault.With(fault.InvalidInput, err)
			}
		}
	}
	return r, nil
}

func (r *Recipients) add(line string) error {
	if !strings.HasPrefix(line, "age1") {
		// It may be a private key, so it is not quoted.
		return errors.New("a recipient is not an age public key, which begins with age1; `age-keygen -y` prints the one for a private key")
	}
	keys, err := age.ParseRecipients(strings.NewReader(line))
	switch {
	case err != nil:
		return fmt.Errorf("recipient %s: %w", brief(line), err)
	case slices.Contains(r.names, line):
		return nil
	case len(r.keys) > 0 && isHybrid(keys[0]) != isHybrid(r.keys[0]):
		return errors.New("post-quantum recipients cannot be mixed with classic ones")
	}
	r.names, r.keys = append(r.names, line), append(r.keys, keys[0])
	return nil
}

func isHybrid(r age.Recipient) bool {
	_, ok := r.(*age.HybridRecipient)
	return ok
}

// withRunKey adds a key that lives only in this process, so that a run can verify what it wrote.
func (r Recipients) withRunKey() ([]age.Recipient, Identities, error) {
	if len(r.keys) == 0 {
		return nil, nil, nil
	}
	if isHybrid(r.keys[0]) {
		key, err := age.GenerateHybridIdentity()
		if err != nil {
			return nil, nil, err
		}
		return append(slices.Clone(r.keys), key.Recipient()), Identities{key}, nil
	}
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, nil, err
	}
	return append(slices.Clone(r.keys), key.Recipient()), Identities{key}, nil
}

// Identities are age private keys. Each is tried.
type Identities []age.Identity

// ParseIdentities reads a key file as age-keygen writes it, or as an editor has saved it since.
func ParseIdentities(text string) (Identities, error) {
	lines := keyLines(text)
	switch {
	case len(lines) == 0:
		return nil, fault.Errorf(fault.InvalidInput, "it holds no key")
	case strings.HasPrefix(lines[0], "age1"):
		return nil, fault.Errorf(fault.InvalidInput, "it holds a public key; the private one begins with AGE-SECRET-KEY-")
	}
	var identities Identities
	for i, line := range lines {
		keys, err := age.ParseIdentities(strings.NewReader(line))
		if err != nil {
			// The library's message can quote the line.
			return nil, fault.Errorf(fault.InvalidInput, "key %d is not an age private key: it must begin with AGE-SECRET-KEY- and be whole", i+1)
		}
		identities = append(identities, keys...)
	}
	return identities, nil
}

// keyLines drops comments, blank lines, a byte order mark and white space of any kind.
func keyLines(text string) []string {
	var lines []string
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// errNoKey names the keys that would open a backup, and those that were tried, by their public halves.
func errNoKey(m Manifest, tried Identities) error {
	wanted := seq.Map(m.Recipients, brief)
	var given []string
	for _, identity := range tried {
		switch key := identity.(type) {
		case *age.X25519Identity:
			given = append(given, key.Recipient().String())
		case *age.HybridIdentity:
			given = append(given, brief(key.Recipient().String()))
		}
	}
	have := "no private key was given"
	if len(given) > 0 {
		have = "the private keys given belong to " + strings.Join(given, ", ")
	}
	return fault.Errorf(fault.KeyMissing, "backup %s is encrypted to %s, and %s", m.ID, strings.Join(wanted, ", "), have)
}

// brief shortens a post-quantum key, which has some 2,000 characters.
func brief(recipient string) string {
	if len(recipient) <= 80 {
		return recipient
	}
	return recipient[:40] + "…" + recipient[len(recipient)-12:]
}

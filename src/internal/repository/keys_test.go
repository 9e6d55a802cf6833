package repository

import (
	"io"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	for _, saved := range []func(string) string{
		func(k string) string { return k },
		func(k string) string { return "# created: 2026-01-01\n# public key: age1x\n" + k + "\n" },
		func(k string) string { return "\ufeff# from Windows\r\n\r\n" + k + "\r\n" },
		func(k string) string { return "  " + k + " \t# the on-call key\n\n" },
	} {
		identities, err := ParseIdentities(saved(key.String()))
		require.NoError(t, err)
		assert.Equal(t, Identities{key}, identities)
		recipients, err := ParseRecipients(saved(key.Recipient().String()), key.Recipient().String())
		require.NoError(t, err)
		assert.Equal(t, []string{key.Recipient().String()}, recipients.names)
	}
}

func TestABadKeyIsNamedWithoutBeingShown(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	private, public := key.String(), key.Recipient().String()

	for text, words := range map[string]string{private: "age-keygen -y", "# only a comment": "is empty", public[:40]: public[:40]} {
		_, err := ParseRecipients(text)
		require.ErrorContains(t, err, words)
		assert.NotContains(t, err.Error(), private[16:40])
	}
	for text, words := range map[string]string{public: "holds a public key", "": "holds no key", private[:60]: "key 1 is not", "x" + private: "key 1 is not"} {
		_, err := ParseIdentities(text)
		require.ErrorContains(t, err, words)
		assert.NotContains(t, err.Error(), private[16:40])
	}
}

func TestPostQuantumRecipientsGetARunKeyOfTheirKind(t *testing.T) {
	key, err := age.GenerateHybridIdentity()
	require.NoError(t, err)
	recipients, err := ParseRecipients(key.Recipient().String())
	require.NoError(t, err)
	s, err := backends.Open(t.Context(), store.Config{URL: t.TempDir()})
	require.NoError(t, err)
	r := New(s)
	w, err := r.Begin(t.Context(), "lock", recipients)
	require.NoError(t, err)
	name, err := w.Database(1).Put(t.Context(), "schema.dump", func(to io.Writer) error {
		_, err := io.WriteString(to, "plain")
		return err
	})
	require.NoError(t, err)
	_, err = w.Commit(t.Context(), Manifest{Engine: "postgres", Source: engine.Info{Identity: "1"}}, []engine.Database{{Name: "orders", Time: epoch}})
	require.NoError(t, err)

	for _, identities := range []Identities{w.RunKey, {key}} {
		reader, err := r.Open(t.Context(), w.ID, identities)
		require.NoError(t, err)
		require.NoError(t, reader.Read(t.Context(), name, func(plain io.Reader) error {
			data, err := io.ReadAll(plain)
			assert.Equal(t, "plain", string(data))
			return err
		}))
	}

	classic, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	_, err = ParseRecipients(key.Recipient().String(), classic.Recipient().String())
	assert.ErrorContains(t, err, "cannot be mixed")
}

package repository

import (
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

const sampleID = "20260101T020000Z-a1b2c3"

func sampleManifest(t testing.TB, edit func(*Manifest)) []byte {
	t.Helper()
	sum := strings.Repeat("0", 64)
	m := Manifest{
		Format: dumpFormat, ID: sampleID, Time: epoch, Engine: "postgres", Source: engine.Info{Identity: "1"},
		Databases: []Total{{Name: "orders"}}, Contents: "contents.json.zst",
		Objects: []Object{{"1-000001.copy.zst", 1, sum}, {"contents.json.zst", 1, sum}},
	}
	edit(&m)
	data, err := json.Marshal(m)
	require.NoError(t, err)
	return data
}

func TestAManifestThatCannotBeReliedOnIsRefused(t *testing.T) {
	_, err := ParseManifest(sampleManifest(t, func(*Manifest) {}), sampleID, epoch)
	require.NoError(t, err)

	for words, data := range map[string][]byte{
		"unexpected end":               []byte(`{"format": 1`),
		"has no format":                []byte(`null`),
		"larger than 32 MiB":           make([]byte, maxManifestBytes+1),
		"does not fit what it holds":   sampleManifest(t, func(m *Manifest) { m.Log = &LogPoint{} }),
		"format 3, and this version":   []byte(`{"format": 3, "objects": "of a new kind"}`),
		"belongs to backup":            sampleManifest(t, func(m *Manifest) { m.ID = "20260101T020000Z-ffffff" }),
		"dated in the future":          sampleManifest(t, func(m *Manifest) { m.Time = epoch.Add(2 * time.Hour) }),
		`"../x/contents.json.zst" is`:  sampleManifest(t, func(m *Manifest) { m.Objects[0].Name = "../x/contents.json.zst" }),
		`"/etc/passwd" is not`:         sampleManifest(t, func(m *Manifest) { m.Objects[0].Name = "/etc/passwd" }),
		"listed twice":                 sampleManifest(t, func(m *Manifest) { m.Objects[0] = m.Objects[1] }),
		"without a size and a SHA-256": sampleManifest(t, func(m *Manifest) { m.Objects[0].SHA256 = "" }),
		"contents are not among":       sampleManifest(t, func(m *Manifest) { m.Contents = "../other" }),
		"negative total":               sampleManifest(t, func(m *Manifest) { m.Databases[0].Rows = -1 }),
	} {
		_, err := ParseManifest(data, sampleID, epoch)
		assert.ErrorContains(t, err, words)
	}
}

// FuzzParseManifest holds that nothing is accepted that leads out of its folder or into the future.
func FuzzParseManifest(f *testing.F) {
	f.Add(sampleManifest(f, func(*Manifest) {}))
	f.Add(sampleManifest(f, func(m *Manifest) { m.Objects[0].Name = "1-a.b.zst/../../x" }))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ParseManifest(data, sampleID, epoch)
		if err != nil {
			return
		}
		assert.Equal(t, sampleID, m.ID)
		assert.False(t, m.Time.After(epoch.Add(clockSkew)))
		for _, o := range append(m.Objects, Object{Name: m.Contents}) {
			assert.True(t, fs.ValidPath(o.Name) && path.Dir(path.Join(sampleID, o.Name)) == sampleID, o.Name)
		}
	})
}

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMistypedRepositoryIsNeitherEmptyNorMade(t *testing.T) {
	t.Parallel()
	s, home := newShell(t), t.TempDir()
	s.env = append(s.env, "HOME="+home)
	id := s.backUp("~/shop/orders")
	require.DirExists(t, filepath.Join(home, "shop", "orders", id))
	source, missing := s.pg.URL(s.db), filepath.Join(home, "bakcups")

	for _, c := range []struct {
		args  []string
		code  int
		words string
	}{
		{[]string{"list", "--from", missing}, 4, "bakcups does not exist"},
		{[]string{"prune", "--from", "file://" + missing, "--retention", "1"}, 4, "bakcups does not exist"},
		{[]string{"restore", "--from", missing, "--target", source}, 4, "bakcups does not exist"},
		{[]string{"backup", "--source", source, "--to", "gs//bucket"}, 2, "without its colon"},
		{[]string{"backup", "--source", source, "--to", "~someone/backups"}, 2, "has not expanded ~someone"},
		{[]string{"list", "--from", home}, 0, "add one of these to --from: shop/orders"},
		{[]string{"restore", "--from", filepath.Join(home, "shop"), "--target", source}, 6, "add one of these to --from: orders"},
		{[]string{"verify", "--from", filepath.Join(home, "shop", "orders", id)}, 6, "the folder of one backup"},
	} {
		r := s.try(c.args...)
		assert.Equal(t, c.code, r.code, r.stderr)
		assert.Contains(t, r.stderr, c.words)
	}
	assert.NoDirExists(t, missing)
}

func TestAHugeFileIsNoKeyAndNoPassword(t *testing.T) {
	t.Parallel()
	s, huge := newShell(t), writeFile(t, "")
	require.NoError(t, os.Truncate(huge, 8<<30))
	backUp := []string{"backup", "--to", t.TempDir(), "--source"}
	source := "postgres://postgres@127.0.0.1:1/app"
	for _, args := range [][]string{
		append(backUp, source, "--password-file", huge),
		append(backUp, source, "--recipients-file", huge),
		append(backUp, source, "--store-ca", huge),
		append(backUp, source+"?sslrootcert="+huge),
		{"list", "--from", t.TempDir(), "--identity", huge},
	} {
		r := s.try(args...)
		assert.Equal(t, 2, r.code, r.stderr)
		assert.Contains(t, r.stderr, "larger than the limit")
	}
}

// Package tools_test runs the installer as other machines would, with the real solver and a channel on disk.
package tools_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// helmOnly is a channel's index for one platform.
const helmOnly = `{"info": {"subdir": %[1]q}, "packages": {"kubernetes-helm-4.2.0-0.tar.bz2":
	{"name": "kubernetes-helm", "version": "4.2.0", "build": "0", "build_number": 0, "depends": [], "subdir": %[1]q}}}`

type machine struct {
	t                   *testing.T
	bin, tools, channel string
}

// newMachine answers `uname -sm` with system, and its conda-forge has only Helm.
func newMachine(t *testing.T, system, platform string) machine {
	t.Helper()
	testenv.NeedsProgram(t)
	m := machine{t: t, bin: t.TempDir(), tools: t.TempDir(), channel: t.TempDir()}
	testenv.WriteProgram(t, filepath.Join(m.bin, "uname"), "#!/bin/sh\necho "+system+"\n")
	for subdir, index := range map[string]string{platform: fmt.Sprintf(helmOnly, platform), "noarch": `{"packages": {}}`} {
		dir := filepath.Join(m.channel, "conda-forge", subdir)
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "repodata.json"), []byte(index), 0o600))
	}
	return m
}

func (m machine) run(command ...string) (string, error) {
	cmd := exec.CommandContext(m.t.Context(), command[0], command[1:]...)
	cmd.Dir = testenv.Root(m.t)
	cmd.Env = []string{"PATH=" + m.bin + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + m.t.TempDir(),
		"HOLDFAST_TOOLS=" + m.tools, "HOLDFAST_CLUSTER=kind", "MAMBA_CHANNEL_ALIAS=file://" + m.channel}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// refusal runs a command that must fail without installing anything.
func (m machine) refusal(command ...string) string {
	m.t.Helper()
	output, err := m.run(command...)
	require.Error(m.t, err, output)
	installed, err := filepath.Glob(filepath.Join(m.tools, "[a-z]*"))
	require.NoError(m.t, err)
	assert.Empty(m.t, installed)
	assert.NotContains(m.t, output, "installing")
	return output
}

func TestMakeTestNamesAllThatIsMissingBeforeItInstallsAnything(t *testing.T) {
	t.Parallel()
	output := newMachine(t, "Darwin arm64", "osx-arm64").refusal("make", "test")
	assert.Contains(t, output, "cannot be had on osx-arm64")
	for _, name := range []string{"postgres14", "azurite", "kubernetes"} {
		assert.Contains(t, output, "\n  "+name+": conda-forge cannot supply ")
	}
	assert.NotContains(t, output, "helm")
	assert.Contains(t, output, "tests/tools/install --use NAME FILE...")
}

func TestMakeDemoNamesWhatIsMissingBeforeItStartsAnything(t *testing.T) {
	t.Parallel()
	for system, platform := range map[string]string{"Darwin x86_64": "osx-64", "Linux aarch64": "linux-aarch64"} {
		output := newMachine(t, system, platform).refusal("make", "demo")
		assert.Contains(t, output, "cannot be had on "+platform+":\n  kubectl: conda-forge cannot supply kubernetes-client=")
		assert.NotContains(t, output, "==>")
	}
}

func TestAProgramOfOnesOwnTakesThePlaceOfAMissingOne(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "Darwin x86_64", "osx-64")
	own := filepath.Join(t.TempDir(), "kubectl")
	assert.Contains(t, m.refusal("tests/tools/install", "--use", "kubectl", own), own+" is not a program")

	testenv.WriteProgram(t, own, "#!/bin/sh\necho my own\n")
	output, err := m.run("tests/tools/install", "--use", "kubectl", own)
	require.NoError(t, err, output)
	output, err = m.run("tests/tools/install", "kubectl")
	require.NoError(t, err, output)
	output, err = m.run(filepath.Join(m.tools, "kubectl/bin/kubectl"))
	require.NoError(t, err, output)
	assert.Equal(t, "my own\n", output)
}

func TestAChannelThatCannotBeReadIsNotAMissingProgram(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "Darwin arm64", "osx-arm64")
	require.NoError(t, os.RemoveAll(m.channel))
	output := m.refusal("tests/tools/install", "helm")
	assert.Contains(t, output, "cannot ask conda-forge for kubernetes-helm=")
	assert.NotContains(t, output, "cannot be had")
}

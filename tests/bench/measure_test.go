//go:build bench

package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// sample is one run, in seconds and bytes. What does not apply is zero.
type sample struct{ wall, cpu, peak, stored float64 }

// result is all runs of one candidate.
type result struct {
	name      string
	wall, cpu []float64
	// peak is the highest of any run.
	peak, stored float64
}

func (r *result) seconds() float64 { return median(r.wall) }

func (r *result) add(s sample) {
	r.wall, r.cpu = append(r.wall, s.wall), append(r.cpu, s.cpu)
	r.peak, r.stored = max(r.peak, s.peak), s.stored
}

// candidate is one way to do some work. Cases that register the same one share its runs.
type candidate struct {
	*result
	run func(t *testing.T) sample
}

// pipeline runs programs, each with its output piped into the next, and adds up what they used.
// GNU time reads the peak, as the kernel would count this process's own memory into that of its child.
func pipeline(t *testing.T, env []string, programs ...[]string) (s sample, stdout []byte) {
	t.Helper()
	timer, dir := filepath.Join(testenv.Bin(t, "time"), "time"), t.TempDir()
	cmds, stderr := make([]*exec.Cmd, len(programs)), make([]bytes.Buffer, len(programs))
	peakFile := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)) }
	var output bytes.Buffer
	var pipes []*os.File
	for i, program := range programs {
		cmds[i] = exec.CommandContext(t.Context(), timer, append([]string{"--format=%M", "--output=" + peakFile(i)}, program...)...)
		cmds[i].Env, cmds[i].Stdout, cmds[i].Stderr = append(os.Environ(), env...), &output, &stderr[i]
		if i > 0 {
			r, w, err := os.Pipe()
			require.NoError(t, err)
			cmds[i-1].Stdout, cmds[i].Stdin, pipes = w, r, append(pipes, r, w)
		}
	}

	start := time.Now()
	for _, cmd := range cmds {
		require.NoError(t, cmd.Start())
	}
	for _, pipe := range pipes {
		require.NoError(t, pipe.Close())
	}
	var failures error
	for i, cmd := range cmds {
		if err := cmd.Wait(); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w: %s", programs[i][0], err, &stderr[i]))
		}
	}
	s.wall = time.Since(start).Seconds()
	require.NoError(t, failures)

	for i, cmd := range cmds {
		text, err := os.ReadFile(peakFile(i))
		require.NoError(t, err)
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		require.NoError(t, err)
		s.peak += kibibytes * 1024
		s.cpu += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	return s, output.Bytes()
}

// sizeOf adds up a file, or the files under a directory.
func sizeOf(t *testing.T, path string) (size float64) {
	t.Helper()
	require.NoError(t, filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += float64(info.Size())
		}
		return err
	}))
	return size
}

// Package process runs a database server and its tools as children of the agent.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Server is a server that was started. A nil Server is one that does not run.
type Server struct {
	cmd *exec.Cmd
	// alive is done once it has ended.
	alive context.Context
}

// Start starts a server, and passes each line of its output to log, one at a time.
func Start(env []string, log func(line []byte), name string, args ...string) (*Server, error) {
	cmd, output := exec.Command(name, args...), &lineWriter{onLine: log}
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, output, output, 100*time.Millisecond
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	alive, end := context.WithCancel(context.Background())
	go func() {
		defer end()
		_ = cmd.Wait() // its log says why
	}()
	return &Server{cmd, alive}, nil
}

// Running says whether the server has not ended.
func (s *Server) Running() bool { return s != nil && s.alive.Err() == nil }

// Signal sends a signal, and waits for at most limit for the server to end.
func (s *Server) Signal(signal syscall.Signal, limit time.Duration) (ended bool) {
	_ = s.cmd.Process.Signal(signal)
	select {
	case <-s.alive.Done():
		return true
	case <-time.After(limit):
		return false
	}
}

// Kill returns once the server has ended.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill()
	<-s.alive.Done()
}

// WasKilled says whether a server that has ended did so by a signal, and so could not clean up.
func (s *Server) WasKilled() bool { return !s.cmd.ProcessState.Exited() }

// Run runs a tool to its end. Its error has what the tool said.
func Run(ctx context.Context, env []string, name string, args ...string) error {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &output, time.Second
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s (%w): %s", name, err, strings.Join(strings.Fields(output.String()), " "))
	}
	return nil
}

// Await looks at a server again and again, until done returns true or an error.
func Await(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return done() })
}

// lineWriter cuts what is written into lines, each with its newline. Package exec calls it from one goroutine.
type lineWriter struct {
	onLine  func([]byte)
	partial []byte
}

func (l *lineWriter) Write(p []byte) (int, error) {
	l.partial = append(l.partial, p...)
	for {
		end := bytes.IndexByte(l.partial, '\n')
		if end < 0 {
			return len(p), nil
		}
		l.onLine(l.partial[:end+1])
		l.partial = l.partial[end+1:]
	}
}

var versionPattern = regexp.MustCompile(`(?:\(PostgreSQL\)|Ver) ([0-9][0-9.]*)`)

// CheckSeries fails unless a server program is of a major version. One of another would not start on the
// data, or would upgrade it unasked and for good.
func CheckSeries(program, series string) error {
	output, err := exec.Command(program, "--version").Output()
	if err != nil {
		return fmt.Errorf("the image has no %s that runs: %w", program, err)
	}
	m := versionPattern.FindSubmatch(output)
	if m == nil || !strings.HasPrefix(string(m[1])+".", series+".") {
		return fmt.Errorf("the image has %s, and version asks for %s; make pod.image and version agree",
			strings.Join(strings.Fields(string(output)), " "), series)
	}
	return nil
}

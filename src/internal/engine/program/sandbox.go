package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/account"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// maxSocketParent leaves room for the socket's own directory and name in a path of about 100 bytes.
	maxSocketParent = 60
	// nobody runs the server when Holdfast runs as root.
	nobody = 65534
	// These stand in for a temporary directory that the server cannot use.
	fallbackDataParent, fallbackSocketParent = "/var/tmp", "/tmp"
)

// Sandbox is where a scratch server lives: in private directories, not as root, and without our
// credentials, since it runs the source's functions.
type Sandbox struct {
	DataDir, SocketDir string

	endpoint endpoint.Endpoint

	// user runs the server. It is nil unless Holdfast runs as root.
	user *syscall.Credential
	dirs []*TempDir
	env  []string
	stop context.CancelFunc
	// exited is closed when the server has ended, and err then says how.
	exited chan struct{}
	err    error
}

// StartScratch makes the directories and calls start, which ends with Serve. If that fails, nothing is left.
func StartScratch(opts engine.ScratchOptions, start func(*Sandbox) (endpoint.Endpoint, error)) (engine.Scratch, error) {
	s, err := NewSandbox(opts, "")
	if err == nil {
		s.endpoint, err = start(s)
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("start a scratch server: %w", err)
	}
	return s, nil
}

// NewSandbox makes the directories. Where Holdfast is root and another user owns the directory ownerOf, that user
// runs the server. The caller must call Stop, also after an error.
func NewSandbox(opts engine.ScratchOptions, ownerOf string) (*Sandbox, error) {
	s := &Sandbox{}
	if os.Geteuid() == 0 {
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		var stat syscall.Stat_t
		if syscall.Stat(ownerOf, &stat) == nil && stat.Uid != 0 {
			s.user = &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
		}
	}
	return s, s.prepare(opts)
}

// Own gives a file to the server's user.
func (s *Sandbox) Own(path string) error {
	if s.user == nil {
		return nil
	}
	return os.Lchown(path, int(s.user.Uid), int(s.user.Gid))
}

func (s *Sandbox) prepare(opts engine.ScratchOptions) (err error) {
	dataParent := cmp.Or(opts.DataDir, tempDir(fallbackDataParent, math.MaxInt))
	if s.DataDir, err = s.privateDir(dataParent, "holdfast-scratch"); err != nil {
		return err
	}
	socketParent := cmp.Or(opts.SocketDir, tempDir(fallbackSocketParent, maxSocketParent))
	if s.SocketDir, err = s.privateDir(socketParent, "hf"); err != nil {
		return err
	}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "LC_MESSAGES=C"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		s.env = append(s.env, "LD_LIBRARY_PATH="+libraries)
	}
	named, err := account.Variables(s.DataDir)
	s.env = append(s.env, named...)
	return err
}

// Run runs a program that sets the server up.
func (s *Sandbox) Run(c Command) error {
	s.confine(c)
	err := c.Run()
	if os.IsPermission(err) && s.user != nil {
		return fault.Errorf(fault.ToolMissing, "as root, Holdfast runs the server as nobody, who may not run %s", c.Path)
	}
	return err
}

// Serve starts the server and waits until it is ready. It runs until Stop, or this process's death, sends it end.
func (s *Sandbox) Serve(ctx context.Context, path string, args []string, end syscall.Signal, ready func() bool) error {
	s.Kill()
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	server := New(life, path, args...)
	server.Cancel = func() error { return server.Process.Signal(end) }
	s.confine(server)
	s.stop, s.exited = stop, make(chan struct{})
	go func() {
		defer close(s.exited)
		s.err = runAttached(server, end)
	}()
	for !ready() {
		select {
		case <-s.exited:
			return fmt.Errorf("the server ended: %w", cmp.Or(s.err, errors.New("exit status 0")))
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Endpoint implements engine.Scratch.
func (s *Sandbox) Endpoint() endpoint.Endpoint { return s.endpoint }

// Wait returns once a server that has been told to shut down has done so.
func (s *Sandbox) Wait(ctx context.Context) error {
	select {
	case <-s.exited:
		return s.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Kill ends the server, if one runs, and keeps its files.
func (s *Sandbox) Kill() {
	if s.stop != nil {
		s.stop()
		<-s.exited
	}
}

// Stop ends the server and removes its files.
func (s *Sandbox) Stop() {
	s.Kill()
	for _, dir := range s.dirs {
		dir.Remove()
	}
}

func (s *Sandbox) confine(c Command) {
	c.Env, c.Dir, c.SysProcAttr = s.env, s.DataDir, &syscall.SysProcAttr{Credential: s.user}
}

// tempDir returns the temporary directory, or fallback if its name is too long or the server's user
// cannot reach it, as where root has a private one.
func tempDir(fallback string, maxLength int) string {
	dir, err := filepath.Abs(os.TempDir())
	if err != nil || len(dir) > maxLength {
		return fallback
	}
	for ancestor := dir; os.Geteuid() == 0 && ancestor != "/"; ancestor = filepath.Dir(ancestor) {
		if info, err := os.Stat(ancestor); err != nil || info.Mode()&0o001 == 0 {
			return fallback
		}
	}
	return dir
}

// privateDir makes a directory for the server's user alone: anyone who reaches the socket is a superuser.
func (s *Sandbox) privateDir(parent, prefix string) (string, error) {
	_ = sweep(parent) // the service reports what cannot be removed
	dir, err := newTempDir(parent, prefix)
	if err != nil {
		return "", err
	}
	s.dirs = append(s.dirs, dir)
	return dir.Path, s.Own(dir.Path)
}

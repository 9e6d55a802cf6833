package postgres

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// tool is one of PostgreSQL's own programs.
type tool struct {
	path  string
	major int
}

var toolVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// find returns the first program of that name whose major version is at least the one given.
func (e Engine) find(ctx context.Context, name string, major int) (tool, error) {
	var newest tool
	directories := slices.DeleteFunc(e.directories(), func(dir string) bool { return isWrapper(filepath.Join(dir, name)) })
	for path, version := range program.Versions(ctx, directories, name) {
		match := toolVersion.FindStringSubmatch(version)
		if match == nil {
			continue
		}
		found := tool{path: path}
		found.major, _ = strconv.Atoi(match[1])
		if found.major >= major {
			return found, nil
		}
		if found.major > newest.major {
			newest = found
		}
	}
	switch {
	case ctx.Err() != nil:
		return tool{}, context.Cause(ctx)
	case newest.path != "":
		return tool{}, fault.Errorf(fault.ToolTooOld, "%s is from PostgreSQL %d, and this needs %d or later", newest.path, newest.major, major)
	}
	return tool{}, fault.Errorf(fault.ToolMissing, "%s is not on PATH; install it from PostgreSQL %d or later", name, major)
}

// isWrapper knows the Perl script that Debian, and so the stock image, has on PATH in place of each client
// tool. It fills in a local cluster's address, and under a uid without a name adds its warnings to every error.
func isWrapper(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	return err == nil && filepath.Base(target) == "pg_wrapper"
}

func (e Engine) directories() []string {
	if e.Path != "" {
		return filepath.SplitList(e.Path)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	redHat, _ := filepath.Glob("/usr/pgsql-*/bin")
	return slices.Concat(filepath.SplitList(os.Getenv("PATH")), debian, redHat)
}

// command is a run of a tool.
type command struct{ program.Command }

func (t tool) command(ctx context.Context, args ...string) command {
	c := program.New(ctx, t.path, args...)
	c.Tidy = func(said string) string {
		return progressNote.ReplaceAllString(quotedStatement.ReplaceAllString(said, ""), "")
	}
	return command{c}
}

// quotedStatement is how the tools echo what failed, and the server's details on it. The first can hold a
// foreign server's password, and the second a row's values.
var quotedStatement = regexp.MustCompile(`(?s)((pg_\w+: (detail|error): )?(Command|[Qq]uery) was|\n(DETAIL|CONTEXT)): .*`)

var progressNote = regexp.MustCompile(`(?m)^pg_restore: (creating|processing|executing|implied) .*$`)

// pipe runs the tool and passes its output to read. If the tool fails, read meets that failure in
// place of the end of the output, so it never takes a part for the whole. The pipe is the system's,
// so read may go on for as long as it likes after the tool has ended.
func (c command) pipe(read func(io.Reader) error) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	c.Stdout = w
	output := &toolOutput{pipe: r}
	var running sync.WaitGroup
	running.Go(func() {
		err := c.Run()
		output.failure.Store(&err)
		_ = w.Close()
	})
	err = read(output)
	_ = r.Close() // a tool that is still writing gets SIGPIPE
	running.Wait()
	return err
}

type toolOutput struct {
	pipe *os.File
	// failure is set before the pipe is closed.
	failure atomic.Pointer[error]
}

func (o *toolOutput) Read(p []byte) (int, error) {
	n, err := o.pipe.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(*o.failure.Load(), err)
	}
	return n, err
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/progress"
)

// console is where a command speaks. Results go to standard output. On standard error, a terminal
// gets a bar and plain lines; anything else, such as a pod's log, gets JSON lines.
type console struct {
	stdout io.Writer
	stderr io.Writer
	log    *slog.Logger
	meter  progress.Meter
	// bar is nil without a terminal.
	bar *progress.Bar
}

func newConsole(stdout, stderr io.Writer) *console {
	c := &console{stdout: stdout, stderr: stderr}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		c.bar = progress.NewBar(stderr)
		c.meter, c.log = c.bar, slog.New(plainHandler{c.bar})
		return c
	}
	c.log = slog.New(slog.NewJSONHandler(stderr, nil))
	c.meter = progress.NewLog(c.log, 10*time.Second)
	return c
}

func (c *console) work(jobs int) engine.Work {
	return engine.Work{Jobs: jobs, Compressors: ownLimits().compressors(), Log: c.log, Meter: c.meter}
}

// results returns standard output, with the bar out of the way.
func (c *console) results() io.Writer {
	if c.bar != nil {
		c.bar.Close()
	}
	return c.stdout
}

func (c *console) printf(format string, args ...any) {
	fmt.Fprintf(c.results(), format, args...)
}

// table aligns the tab-separated lines that it is given, once it is flushed.
func (c *console) table() *tabwriter.Writer { return tabwriter.NewWriter(c.results(), 0, 0, 3, ' ', 0) }

func printJSON[T any](c *console, value T) error {
	encoder := json.NewEncoder(c.results())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// fail prints the error that ends a command, as a plain last line wherever it goes.
func (c *console) fail(err error) {
	c.results()
	fmt.Fprintf(c.stderr, "holdfast: %v (%s)\n", err, fault.Of(err))
}

// plainHandler writes a record as one line for a person.
type plainHandler struct{ to io.Writer }

func (plainHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h plainHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h plainHandler) WithGroup(string) slog.Handler                  { return h }

func (h plainHandler) Handle(_ context.Context, r slog.Record) error {
	line := r.Message
	if r.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	var details []string
	r.Attrs(func(a slog.Attr) bool {
		details = append(details, a.Key+" "+a.Value.String())
		return true
	})
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	_, err := fmt.Fprintln(h.to, line)
	return err
}

package postgres

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
)

// archive is pg_dump's output in a backup. Only its head, which holds the whole schema, is kept on
// disk. What follows can be large objects of any size, and is streamed from the store when wanted.
type archive struct {
	pgRestore tool
	source    engine.Source
	name      string

	dir *program.TempDir
	// whole says that the head is all there is.
	whole bool
	toc   dumparchive.TOC
	// setup are the statements that a session needs before it runs any entry's.
	setup []string
}

// openArchive reads the archive to its end, so that nothing of a damaged one is ever run.
func openArchive(ctx context.Context, pgRestore tool, source engine.Source, name string) (*archive, error) {
	dir, err := program.NewTempDir("archive")
	if err != nil {
		return nil, err
	}
	a := &archive{pgRestore: pgRestore, source: source, name: name, dir: dir}
	err = source.Read(ctx, name, func(r io.Reader) error { return a.readHead(ctx, r) })
	if err == nil {
		err = a.findSections(ctx)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// readHead keeps as much as pg_restore reads to list the contents.
func (a *archive) readHead(ctx context.Context, r io.Reader) error {
	head, err := os.Create(a.head())
	if err != nil {
		return err
	}
	defer head.Close()
	var listing strings.Builder
	cmd := a.pgRestore.command(ctx, "--list", "--verbose")
	cmd.Stdin, cmd.Stdout = io.TeeReader(r, head), &listing
	cmd.WaitDelay = 0 // r must be ours again when the run ends, however slow the store
	if err := cmd.Run(); err != nil {
		return err
	}
	rest, err := io.Copy(io.Discard, r)
	if err != nil {
		return err
	}
	a.whole, a.toc = rest == 0, dumparchive.ParseTOC(listing.String())
	return head.Close()
}

// findSections asks for each section's entries. pg_restore's own --section is of no use beside a
// list: a grant takes the section of whatever entry the list puts before it.
func (a *archive) findSections(ctx context.Context) error {
	for _, s := range []dumparchive.Section{dumparchive.Data, dumparchive.PostData} {
		var listing strings.Builder
		cmd := a.pgRestore.command(ctx, "--list", "--section="+string(s), a.head())
		cmd.Stdout = &listing
		if err := cmd.Run(); err != nil {
			return err
		}
		ids := dumparchive.ParseTOC(listing.String()).IDs()
		for i, e := range a.toc {
			if ids[e.ID] {
				a.toc[i].Section = s
			}
		}
	}
	return nil
}

func (a *archive) head() string { return filepath.Join(a.dir.Path, "head") }
func (a *archive) close()       { a.dir.Remove() }

// play passes the statements of the entries, with the data of each COPY.
func (a *archive) play(ctx context.Context, entries dumparchive.TOC, take func(dumparchive.Item) error) error {
	if len(entries) == 0 {
		return nil
	}
	return a.script(ctx, entries, func(script io.Reader) error { return dumparchive.ReadItems(script, take) })
}

// script passes what pg_restore prints for the entries.
func (a *archive) script(ctx context.Context, entries dumparchive.TOC, read func(io.Reader) error) error {
	var list strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&list, "%d;\n", e.ID)
	}
	path := filepath.Join(a.dir.Path, "list")
	if err := os.WriteFile(path, []byte(list.String()), 0o600); err != nil {
		return err
	}
	cmd := a.pgRestore.command(ctx, "--verbose", "--file=-", "--use-list="+path)
	if a.whole || !slices.ContainsFunc(entries, dumparchive.Entry.HasRows) {
		cmd.Args = append(cmd.Args, a.head())
		return cmd.pipe(read)
	}
	return a.source.Read(ctx, a.name, func(r io.Reader) error {
		cmd.Stdin, cmd.WaitDelay = r, 0
		return cmd.pipe(read)
	})
}

// readStatements fills in the statements of all entries but those that hold rows.
func (a *archive) readStatements(ctx context.Context) error {
	return a.script(ctx, a.toc.Without(dumparchive.Entry.HasRows), func(script io.Reader) (err error) {
		a.setup, err = a.toc.ReadStatements(script)
		return err
	})
}

// Package scratch starts the servers into which backups are restored to verify them: as a child of this
// process, or in another container, which holds no credential for the source's functions to find.
package scratch

import (
	"context"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// Local starts scratch servers as children of this process.
type Local struct {
	Engines backup.Engines
	// DataDir and SocketDir are as in engine.ScratchOptions.
	DataDir, SocketDir string
}

// Start implements backup.ScratchStarter.
func (l Local) Start(ctx context.Context, engineName, flavor, major string) (engine.Scratch, error) {
	e, err := l.Engines.Get(engineName)
	if err != nil {
		return nil, err
	}
	return e.StartScratch(ctx, engine.ScratchOptions{Flavor: flavor, Major: major, DataDir: l.DataDir, SocketDir: l.SocketDir})
}

// Recover implements backup.ScratchStarter.
func (l Local) Recover(ctx context.Context, engineName string, opts engine.RecoveryOptions, from engine.RecoverySource,
) (engine.Recovery, error) {
	recoverer, err := l.Engines.Recoverer(engineName)
	if err != nil {
		return nil, err
	}
	opts.DataDir, opts.SocketDir = l.DataDir, l.SocketDir
	return recoverer.Recover(ctx, opts, from)
}

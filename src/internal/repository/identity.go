package repository

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// IdentityOf returns the identity under which a server writes to this repository. One that has an Instance
// keeps that of its own last backup, or takes that of the server which it succeeds. Otherwise the first
// instance at an address is known by the address, and so shares its backups with release 0.1.0.
func (c Catalog) IdentityOf(server engine.Info, succeeds func(engine.Instance) bool) string {
	own := server.Instance
	if own == (engine.Instance{}) {
		return server.Identity
	}
	last := c.lastInstances()
	for _, continues := range []func(Backup) bool{
		func(b Backup) bool { return b.Source.Instance.Identity() == own.Identity() },
		func(b Backup) bool { return succeeds(b.Source.Instance) },
	} {
		if b, ok := last.Newest(continues); ok {
			return b.Source.Identity
		}
	}
	if !last.has(own.Address) {
		return own.Address
	}
	// Its own name is taken if a copy of it has passed for its successor.
	identity := server.Identity
	for n := 2; c.has(identity); n++ {
		identity = fmt.Sprintf("%s/%d", server.Identity, n)
	}
	return identity
}

// identityByName is IdentityOf for a server that was reported while the catalog could not be read.
func (c Catalog) identityByName(name string) string {
	if i := strings.LastIndexByte(name, '/'); i > 0 && !c.has(name) {
		server := engine.Info{Identity: name, Instance: engine.Instance{Address: name[:i], ID: name[i+1:]}}
		return c.IdentityOf(server, func(engine.Instance) bool { return false })
	}
	return name
}

// lastInstances returns, for each identity, the newest backup that names an instance.
func (c Catalog) lastInstances() (last Catalog) {
	for _, b := range c {
		if b.Source.Instance != (engine.Instance{}) && !last.has(b.Source.Identity) {
			last = append(last, b)
		}
	}
	return last
}

func (c Catalog) has(server string) bool {
	return slices.ContainsFunc(c, func(b Backup) bool { return b.Source.Identity == server })
}

// Servers returns the identities of the servers that have backups here, the last to write first.
func (c Catalog) Servers() []string {
	identities := seq.Distinct(seq.Map(c, func(b Backup) string { return b.Source.Identity }))
	return slices.DeleteFunc(identities, func(server string) bool { return server == "" })
}

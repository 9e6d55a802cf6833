package postgres

import (
	"context"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// A small table costs far less to read than a round trip and an object do. So small relations are read
// in batches, and where there are many, each batch is stored as one chunk: a pack.
const (
	smallBytes = 256 << 10
	// manySmall is the number of small relations from which they are packed.
	manySmall = 64
	// A batch is bounded, as it is the unit of a retry, and is read whole to restore one table.
	batchPieces = 256
	packBytes   = 8 << 20
)

// batch is the pieces that one round trip reads.
type batch []piece

func (b batch) bytes() int64 { return seq.Sum(b, func(p piece) int64 { return p.bytes }) }

func (p piece) isSmall() bool { return p.bytes <= smallBytes && p.pages == pageRange{} }

// batchesOf gathers the pieces that may share a batch, and gives each of the others its own.
func batchesOf(pieces []piece, mayShare func(piece) bool) []batch {
	var alone, shared []batch
	var room int64
	for _, p := range pieces {
		last := len(shared) - 1
		switch {
		case !mayShare(p):
			alone = append(alone, batch{p})
		case last >= 0 && len(shared[last]) < batchPieces && p.bytes <= room:
			shared[last], room = append(shared[last], p), room-p.bytes
		default:
			shared, room = append(shared, batch{p}), packBytes-p.bytes
		}
	}
	return append(alone, shared...)
}

// packSmallTables marks the tables that go in packs. These are read as text, as psql takes a binary
// COPY to reach to the end of its script.
func packSmallTables(pieces []piece) {
	unfit := map[*tableDetail]bool{}
	for _, p := range pieces {
		if !p.isSmall() || p.detail.InArchive {
			unfit[p.detail] = true
		}
	}
	small := slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return unfit[p.detail] })
	if len(small) < manySmall {
		return
	}
	for _, p := range small {
		t := p.detail
		t.Packed, t.Binary, t.Preamble = true, false, 0
		for i := range t.Columns {
			t.Columns[i].Type = ""
		}
	}
}

// pack is a chunk that holds several tables.
type pack struct {
	name string
	// tables are those of them that are wanted, by the COPY that loads each.
	tables map[string]*storedTable
}

// packsOf returns the packs that hold rows of the tables.
func packsOf(tables []storedTable) []pack {
	var packs []pack
	position := map[string]int{}
	for i := range tables {
		t := &tables[i]
		if !t.Packed {
			continue
		}
		for _, name := range t.chunks {
			if _, known := position[name]; !known {
				position[name], packs = len(packs), append(packs, pack{name, map[string]*storedTable{}})
			}
			packs[position[name]].tables[t.storedCopy] = t
		}
	}
	return packs
}

// read passes the COPY data of the wanted tables. One with partitions can come more than once.
// The settings that stand before them are there for psql.
func (p pack) read(ctx context.Context, from engine.Source, take func(*storedTable, io.Reader) error) error {
	return from.Read(ctx, p.name, func(script io.Reader) error {
		return dumparchive.ReadItems(script, func(item dumparchive.Item) error {
			if t := p.tables[item.SQL]; t != nil && item.Rows != nil {
				return take(t, item.Rows)
			}
			return nil
		})
	})
}

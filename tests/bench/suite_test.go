//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const (
	workers = 2
	// restored is the database that every restore fills.
	restored = "restored"
)

// shopTables are those of the data sets shop, once and tenfold. Each has a column id that counts from 1.
var shopTables = []string{"customers", "orders", "events"}

// engine is what differs between the servers. The methods after serve act on the server that it started.
type engine interface {
	// tool names the server in tests/tools/versions.
	tool() string
	dataSets(t *testing.T) map[string]dataSet
	// load runs a script on a server with no durability, and stops that cleanly.
	load(t *testing.T, dataDir, script string)
	// serve starts a server with the default durability, until the test ends.
	serve(t *testing.T, dataDir string) (server testenv.Server, port int)

	// env has the password and the vendor's tools, for a client.
	env() []string
	// url has no password.
	url(port int, db string) string
	// home is a database that is always there.
	home() string
	// databases leaves out the server's own.
	databases(t *testing.T) []string
	drop(t *testing.T, db string)
	// flushWrites has the server finish the writes of the last run.
	flushWrites(t *testing.T)
	// tables returns the names of a database's tables, in order.
	tables(t *testing.T, db string) []string
	// sumQuery returns a query for one row: the table's name, its count of rows, and a sum of their hashes.
	sumQuery(t *testing.T, db, table string) string
	// indexes lists a database's indexes and foreign keys, in order.
	indexes(t *testing.T, db string) [][]string
	// discard reads the given one of as many parts of the shop as there are workers, and keeps nothing.
	discard(t *testing.T, part int) error
}

// suite runs the cases of one engine. It keeps what they share: backups, results and sums.
type suite struct {
	engine engine
	cache  *cache
	dir    string
	key    *age.X25519Identity

	results map[string]*result
	sums    map[string][][]string

	// The server of the case that is running.
	server testenv.Server
	port   int
}

func newSuite(t *testing.T, e engine) *suite {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	a := &suite{engine: e, cache: openCache(t, e), key: key, results: map[string]*result{}, sums: map[string][][]string{}}
	// Beside the data, as the temporary directory may be in memory.
	a.dir = filepath.Join(a.cache.dir, "backups")
	require.NoError(t, os.RemoveAll(a.dir))
	require.NoError(t, os.Mkdir(a.dir, 0o700))
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(a.dir)) })
	require.NoError(t, os.WriteFile(a.keyFile(), []byte(key.String()), 0o600))
	return a
}

func (a *suite) keyFile() string { return filepath.Join(a.dir, "key") }

// open starts the server for one case, with those data sets, and without what a killed run left.
func (a *suite) open(t *testing.T, sets ...string) {
	t.Helper()
	for _, name := range sets {
		a.cache.load(t, name)
	}
	a.server, a.port = a.engine.serve(t, a.cache.dataDir())
	for _, db := range a.engine.databases(t) {
		if a.cache.state.Done[db] == 0 {
			a.engine.drop(t, db)
		}
	}
}

// count returns how many rows a database has. Reading them also warms the caches for the first candidate.
func (a *suite) count(t *testing.T, db string) (rows int64) {
	t.Helper()
	for _, row := range a.queryEachTable(t, db, func(table string) string { return "SELECT count(*) FROM " + table }) {
		n, err := strconv.ParseInt(row[0], 10, 64)
		require.NoError(t, err)
		rows += n
	}
	return rows
}

// queryEachTable asks in batches, as one transaction cannot lock thousands of tables.
func (a *suite) queryEachTable(t *testing.T, db string, query func(table string) string) (rows [][]string) {
	t.Helper()
	for batch := range slices.Chunk(a.engine.tables(t, db), 100) {
		var queries []string
		for _, table := range batch {
			queries = append(queries, query(table))
		}
		rows = append(rows, a.server.Query(t, db, strings.Join(queries, " UNION ALL "))...)
	}
	require.NotEmpty(t, rows, "%s has no tables", db)
	return rows
}

// contents sums a database up by SQL that shares nothing with Holdfast's own comparison.
func (a *suite) contents(t *testing.T, db string) [][]string {
	t.Helper()
	rows := a.queryEachTable(t, db, func(table string) string { return a.engine.sumQuery(t, db, table) })
	slices.SortFunc(rows, slices.Compare)
	return append(rows, a.engine.indexes(t, db)...)
}

// register makes a candidate, which is the same as any other of that name on that work.
func (a *suite) register(work, name string, run func(t *testing.T) sample) candidate {
	key := work + ": " + name
	if a.results[key] == nil {
		a.results[key] = &result{name: name}
	}
	return candidate{a.results[key], run}
}

// runInTurn runs the candidates in turn, until each has its runs.
func (a *suite) runInTurn(t *testing.T, candidates ...candidate) (results []*result) {
	t.Helper()
	for round := range runs() {
		for _, c := range candidates {
			if len(c.wall) <= round {
				c.add(c.run(t))
			}
		}
	}
	for _, c := range candidates {
		results = append(results, c.result)
	}
	return results
}

// flushWrites keeps the writes of one run from slowing the next.
func (a *suite) flushWrites(t *testing.T) {
	a.engine.flushWrites(t)
	syscall.Sync()
}

func (a *suite) time(t *testing.T, env []string, programs ...[]string) (sample, []byte) {
	t.Helper()
	a.flushWrites(t)
	return pipeline(t, append(a.engine.env(), env...), programs...)
}

// dump is a candidate that backs a database up to path, where its last backup stays.
type dump struct {
	candidate
	db, path string
}

// source is a database, and the port by which it is reached.
type source struct {
	db   string
	port int
}

func (a *suite) local(db string) source { return source{db, a.port} }

// dump registers a way to back up. take writes to a path that is not there yet.
func (a *suite) dump(from source, name string, take func(t *testing.T, path string) sample) dump {
	work := "back up " + from.db
	if from.port != a.port {
		work += " from afar"
	}
	path := filepath.Join(a.dir, fmt.Sprintf("%x", work+name))
	return dump{db: from.db, path: path, candidate: a.register(work, name, func(t *testing.T) sample {
		require.NoError(t, os.RemoveAll(path))
		s := take(t, path)
		s.stored = sizeOf(t, path)
		return s
	})}
}

// peerDump registers a pipeline of stock programs.
func (a *suite) peerDump(from source, name string, programs func(path string) [][]string) dump {
	return a.dump(from, name, func(t *testing.T, path string) sample {
		s, _ := a.time(t, nil, programs(path)...)
		return s
	})
}

// restore registers a way to restore a dump, and holds its first result to the source's rows and indexes.
func (a *suite) restore(from dump, name string, load func(t *testing.T) sample) candidate {
	checked := false
	return a.register("restore "+from.db, name, func(t *testing.T) sample {
		if _, err := os.Stat(from.path); err != nil {
			from.run(t)
		}
		s := load(t)
		if !checked {
			if a.sums[from.db] == nil {
				a.sums[from.db] = a.contents(t, from.db)
			}
			require.Equal(t, a.sums[from.db], a.contents(t, restored), "%s restored something else than %s", name, from.db)
			checked = true
		}
		a.engine.drop(t, restored)
		return s
	})
}

// peerRestore registers a pipeline of stock programs, which is given an empty database for free.
func (a *suite) peerRestore(from dump, name string, programs ...[]string) candidate {
	return a.restore(from, name, func(t *testing.T) sample {
		a.server.Exec(t, a.engine.home(), "CREATE DATABASE "+restored)
		s, _ := a.time(t, nil, programs...)
		return s
	})
}

// backUp runs Holdfast, and requires a good backup of that many rows.
func (a *suite) backUp(t *testing.T, from source, rows int64, env []string, repository string) sample {
	t.Helper()
	return a.backUpAndVerify(t, from, rows, env, repository, "checksum")
}

func (a *suite) backUpAndVerify(t *testing.T, from source, rows int64, env []string, repository, mode string) sample {
	t.Helper()
	s, output := a.time(t, env, []string{
		builtProgram(t, "holdfast"), "backup", "--source", a.engine.url(from.port, from.db), "--to", repository,
		"--recipient", a.key.Recipient().String(), "--verify", mode, "--jobs", strconv.Itoa(workers), "--output", "json",
	})
	var backup struct {
		Good        bool
		Rows, Bytes int64
	}
	require.NoError(t, json.Unmarshal(output, &backup))
	require.True(t, backup.Good, "%s", output)
	require.Equal(t, rows, backup.Rows)
	s.stored = float64(backup.Bytes)
	return s
}

func (a *suite) holdfastDump(t *testing.T, from source) dump {
	rows := a.count(t, from.db)
	return a.dump(from, "`holdfast backup`", func(t *testing.T, path string) sample { return a.backUp(t, from, rows, nil, path) })
}

func (a *suite) holdfastRestore(from dump) candidate {
	return a.restore(from, "`holdfast restore`", func(t *testing.T) sample {
		s, _ := a.time(t, nil, a.restoreCommand(t, from))
		return s
	})
}

func (a *suite) restoreCommand(t *testing.T, from dump) []string {
	return []string{
		builtProgram(t, "holdfast"), "restore", "--from", from.path, "--target", a.engine.url(a.port, restored),
		"--identity", a.keyFile(), "--jobs", strconv.Itoa(workers),
	}
}

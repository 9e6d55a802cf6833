package backup_test

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) {
	defer stopKeptScratch()
	testenv.Main(m)
}

type options = restorespec.Options

// usualMajor is the version for tests that are not about versions.
const usualMajor = 16

// smallShop has two related tables, one of which takes several chunks.
const smallShop = `
	CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL);
	CREATE TABLE orders (id serial PRIMARY KEY, customer int NOT NULL REFERENCES customers, note text);
	CREATE INDEX ON orders (customer);
	INSERT INTO customers (name) SELECT 'customer ' || g FROM generate_series(1, 20) g;
	INSERT INTO orders (customer, note) SELECT 1 + g % 20, md5(g::text) FROM generate_series(1, 500) g;`

// fixture is a source database and a repository in a directory.
type fixture struct {
	t *testing.T
	// server is whichever of pg and my is set.
	server testenv.Server
	pg     *testenv.Postgres
	my     *testenv.MySQL
	db     string
	dir    string
	log    *logBuffer
	backup.Service
	opts backup.Options
}

// newFixture makes a database on the shared server. Runs verify by checksum, which is quick.
func newFixture(t *testing.T, sql string) *fixture {
	t.Helper()
	pg := testenv.SharedPostgres(t, usualMajor)
	return fixtureOn(t, pg, pg.CreateDatabase(t), sql)
}

func fixtureOn(t *testing.T, server testenv.Server, db, sql string) *fixture {
	t.Helper()
	if sql != "" {
		server.Exec(t, db, sql)
	}
	f := &fixture{t: t, server: server, db: db, dir: t.TempDir(), log: &logBuffer{}}
	f.Work = engine.Work{Jobs: 3, Log: slog.New(slog.NewTextHandler(f.log, nil)), Meter: progress.None{}}
	f.opts = backup.Options{
		Source: parse(t, server.URL(db)), ChunkBytes: 16 << 10, LockName: f.dir,
		Verification: backup.Verification{Mode: backup.ByChecksum, ExtensionRemedy: "set pod.image"},
	}
	switch server := server.(type) {
	case *testenv.Postgres:
		f.pg = server
		f.useTools(server.Bin)
	case *testenv.MySQL:
		f.my = server
		f.useTools(server.Bin)
		f.keepScratch()
	}
	f.useStore(f.openStore())
	return f
}

func (f *fixture) useTools(path string) {
	f.Engines = backup.Engines{endpoint.Postgres: postgres.Engine{Path: path}, endpoint.MySQL: mysql.Engine{Path: path}}
	f.opts.Verification.Scratch = scratch.Local{Engines: f.Engines}
}

func (f *fixture) openStore() store.Store {
	s, err := backends.Open(f.t.Context(), store.Config{URL: f.dir})
	require.NoError(f.t, err)
	return s
}

func (f *fixture) useStore(s store.Store) { f.Repository = repository.New(s) }

func parse(t *testing.T, url string) endpoint.Endpoint {
	t.Helper()
	at, err := endpoint.Parse(url)
	require.NoError(t, err)
	return at
}

func (f *fixture) exec(sql string) {
	f.t.Helper()
	f.server.Exec(f.t, f.db, sql)
}

func (f *fixture) value(db, sql string) string {
	f.t.Helper()
	return f.server.Query(f.t, db, sql)[0][0]
}

func (f *fixture) contents(db string) map[string][]string {
	f.t.Helper()
	return f.server.Contents(f.t, db)
}

func (f *fixture) run() (backup.Outcome, error) { return f.Run(f.t.Context(), f.opts) }

// backUp takes a good backup and returns its ID.
func (f *fixture) backUp() string {
	f.t.Helper()
	outcome, err := f.run()
	require.NoError(f.t, err)
	return outcome.Manifest.ID
}

func (f *fixture) backUpAndVerify() string {
	f.t.Helper()
	return f.runVerified().Manifest.ID
}

// restoreTo restores into the database that url names, unless opts say otherwise.
func (f *fixture) restoreTo(url string, opts backup.RestoreOptions) (backup.Restored, error) {
	opts.Target = parse(f.t, url)
	return f.Restore(f.t.Context(), opts)
}

// restoreCopy restores into a new database, and returns its name.
func (f *fixture) restoreCopy(choice backup.Choice) string {
	f.t.Helper()
	name := uniqueName("copy")
	_, err := f.restoreTo(f.server.URL(name), backup.RestoreOptions{Choice: choice})
	require.NoError(f.t, err)
	return name
}

func (f *fixture) catalog() repository.Catalog {
	f.t.Helper()
	catalog, err := repository.New(f.openStore()).Catalog(f.t.Context())
	require.NoError(f.t, err)
	return catalog
}

// ids returns the backups' IDs, newest first.
func (f *fixture) ids() []string {
	f.t.Helper()
	var ids []string
	for _, b := range f.catalog() {
		ids = append(ids, b.ID)
	}
	return ids
}

// files returns every file in the repository with its content.
func (f *fixture) files() map[string]string {
	f.t.Helper()
	files := map[string]string{}
	require.NoError(f.t, fs.WalkDir(os.DirFS(f.dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[path] = string(readFile(f.t, filepath.Join(f.dir, path)))
		}
		return err
	}))
	return files
}

// backupFiles is files without the evidence, to which a failed run adds.
func (f *fixture) backupFiles() map[string]string {
	f.t.Helper()
	files := f.files()
	maps.DeleteFunc(files, func(path, _ string) bool { return strings.HasPrefix(path, "history/") })
	return files
}

// folders also has those of unfinished runs.
func (f *fixture) folders() []string {
	f.t.Helper()
	folders, err := filepath.Glob(filepath.Join(f.dir, "*Z-*"))
	require.NoError(f.t, err)
	return folders
}

// chunks returns the paths of a table's chunks.
func (f *fixture) chunks(id, table string) []string {
	f.t.Helper()
	reader, err := f.Repository.Open(f.t.Context(), id, nil)
	require.NoError(f.t, err)
	databases, err := reader.Describe(f.t.Context())
	require.NoError(f.t, err)
	tables, err := databases[0].Select([]string{table})
	require.NoError(f.t, err)
	var paths []string
	for _, name := range tables[0].Chunks {
		paths = append(paths, filepath.Join(f.dir, id, name))
	}
	return paths
}

// forge changes what an object says and corrects the manifest, so that no checksum tells.
func (f *fixture) forge(path, old, replacement string) {
	f.t.Helper()
	plain, err := zstd.DecodeTo(nil, readFile(f.t, path))
	require.NoError(f.t, err)
	require.Contains(f.t, string(plain), old)
	forged := zstd.EncodeTo(nil, bytes.Replace(plain, []byte(old), []byte(replacement), 1))
	require.NoError(f.t, os.WriteFile(path, forged, 0o600))
	f.editManifest(filepath.Base(filepath.Dir(path)), func(m *repository.Manifest) {
		for i, o := range m.Objects {
			if o.Name == filepath.Base(path) {
				m.Objects[i].Size, m.Objects[i].SHA256 = int64(len(forged)), fmt.Sprintf("%x", sha256.Sum256(forged))
			}
		}
	})
}

func (f *fixture) editManifest(id string, edit func(*repository.Manifest)) {
	f.t.Helper()
	path := filepath.Join(f.dir, id, "manifest.json")
	var m repository.Manifest
	require.NoError(f.t, json.Unmarshal(readFile(f.t, path), &m))
	edit(&m)
	data, err := json.Marshal(m)
	require.NoError(f.t, err)
	require.NoError(f.t, os.WriteFile(path, data, 0o600))
}

// age makes a backup older.
func (f *fixture) age(id string, by time.Duration) {
	f.editManifest(id, func(m *repository.Manifest) { m.Time = m.Time.Add(-by) })
}

// createRole makes a login role whose password is "secret".
func createRole(t *testing.T, pg *testenv.Postgres, attributes string) string {
	t.Helper()
	name := uniqueName("role")
	pg.Exec(t, "postgres", "CREATE ROLE "+name+" LOGIN PASSWORD 'secret' "+attributes)
	return name
}

func uniqueName(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:10]) }

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// requireFault asserts an error's reason, and words in its message.
func requireFault(t *testing.T, err error, reason fault.Reason, words ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, reason, fault.Of(err), "%v", err)
	for _, w := range words {
		assert.ErrorContains(t, err, w)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// onStage is a meter that calls do when a stage whose name has that prefix begins. It gives a test
// an exact moment inside a run.
type onStage struct {
	progress.None
	prefix string
	do     func()
}

func (m onStage) Stage(name string, _ int64) {
	if strings.HasPrefix(name, m.prefix) {
		m.do()
	}
}

// background runs work, and returns a function that waits for its error.
func background(work func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return sync.OnceValue(func() error { return <-done })
}

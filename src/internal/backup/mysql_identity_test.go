package backup_test

import (
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// forward returns a port that leads to whichever server is stored in to.
func forward(t *testing.T, to *atomic.Pointer[testenv.MySQL]) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp",
				net.JoinHostPort("127.0.0.1", strconv.Itoa(to.Load().Port)))
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(client, server)
			go relay(server, client)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestMySQLServersAtOneAddressAreOneOnlyAfterAFailover(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		east, west := testenv.StartMySQL(t, version), testenv.StartMySQL(t, version, testenv.WithFlags("--server-id=2"))
		for _, my := range []*testenv.MySQL{east, west} {
			my.Exec(t, "", `CREATE DATABASE app; CREATE TABLE app.t (id int PRIMARY KEY)`)
		}
		var answering atomic.Pointer[testenv.MySQL]
		f := fixtureOn(t, east, "app", "")
		f.opts.Source.Hosts[0].Port, f.opts.Policy.Count = forward(t, &answering), 1
		backUp := func(my *testenv.MySQL) string {
			answering.Store(my)
			return f.backUp()
		}

		f.editManifest(backUp(east), func(m *repository.Manifest) { // as release 0.1.0 wrote it
			m.Source.Identity, m.Source.Instance = m.Source.Instance.Address, engine.Instance{}
		})
		ofEast := backUp(east)
		require.Equal(t, []string{ofEast}, f.ids())
		for range 2 {
			ofWest := backUp(west)
			require.Equal(t, []string{ofWest, ofEast}, f.ids())
			ofEast = backUp(east)
			require.Equal(t, []string{ofEast, ofWest}, f.ids())
		}
		f.requireWarning(fault.SharedRepository, "more than one server")

		outcome, err := f.Check(t.Context(), f.opts, false)
		require.NoError(t, err)
		left, err := f.Repository.Purge(t.Context(), outcome.Server.Identity)
		require.NoError(t, err)
		require.Len(t, left, 1)

		// East gets all of West's transactions, as its replica would.
		transactions := left[0].Source.Instance.Transactions
		if version == testenv.MariaDB {
			east.Exec(t, "", `SET GLOBAL gtid_slave_pos = '`+transactions+`'`)
		} else {
			east.Exec(t, "", `SET GLOBAL gtid_purged = '+`+transactions+`'`)
		}
		assert.Equal(t, []string{backUp(east)}, f.ids())
		assert.Equal(t, left[0].Source.Identity, f.catalog()[0].Source.Identity)
	})
}

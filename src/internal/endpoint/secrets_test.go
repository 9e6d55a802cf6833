package endpoint_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

type keys = map[string]string

// mount lays a Secret out as the kubelet does.
func mount(t *testing.T, values keys) *endpoint.Mount {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "..2026_01_01"), 0o700))
	require.NoError(t, os.Symlink("..2026_01_01", filepath.Join(dir, "..data")))
	for key, value := range values {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "..data", key), []byte(value), 0o600))
		require.NoError(t, os.Symlink(filepath.Join("..data", key), filepath.Join(dir, key)))
	}
	return &endpoint.Mount{Kind: "Secret", Name: "orders-app", Dir: dir}
}

func login(host string, port int, user, password, database string) endpoint.Endpoint {
	return endpoint.Endpoint{Engine: endpoint.Postgres, Hosts: at(host, port), User: user, Password: password, Database: database}
}

func TestSecretsAreReadAsTheirMakersWriteThem(t *testing.T) {
	t.Parallel()
	bitnami := keys{"postgres-password": "super", "password": "pw", "replication-password": "other"}
	for name, c := range map[string]struct {
		secret     keys
		connection endpoint.Connection
		want       endpoint.Endpoint
	}{
		"CloudNativePG": {secret: keys{
			"username": "app", "user": "app", "password": "pw", "dbname": "app", "host": "orders-rw", "port": "5432",
			"pgpass": "orders-rw:5432:app:app:pw\n", "uri": "postgresql://app:pw@orders-rw.shop:5432/app",
			"jdbc-uri": "jdbc:postgresql://orders-rw.shop:5432/app?password=pw&user=app",
		}, want: login("orders-rw", 5432, "app", "pw", "app")},
		"CloudNativePG's superuser": {secret: keys{
			"username": "postgres", "user": "postgres", "password": "pw", "dbname": "*", "host": "orders-rw", "port": "5432",
			"uri": "postgresql://postgres:pw@orders-rw.shop:5432/%2A",
		}, want: login("orders-rw", 5432, "postgres", "pw", "")},
		"Crunchy": {secret: keys{
			"host": "orders-primary.shop.svc", "port": "5432", "user": "app", "password": "p/@?;", "verifier": "SCRAM-SHA-256$4096:",
			"dbname": "orders", "uri": "postgresql://app:p%2F%40%3F;@orders-primary.shop.svc:5432/orders",
			"pgbouncer-host": "orders-pgbouncer.shop.svc", "pgbouncer-port": "6432",
		}, want: login("orders-primary.shop.svc", 5432, "app", "p/@?;", "orders")},
		"Zalando": {
			keys{"username": "postgres", "password": "pw"}, endpoint.Connection{Host: "acid-orders"},
			login("acid-orders", 0, "postgres", "pw", ""),
		},
		"Bitnami's superuser": {bitnami, endpoint.Connection{Host: "db", Username: "postgres"}, login("db", 0, "postgres", "super", "")},
		"Bitnami's user":      {bitnami, endpoint.Connection{Host: "db", Username: "app"}, login("db", 0, "app", "pw", "")},
		"Bitnami's service binding": {secret: keys{
			"provider": "bitnami", "type": "postgresql", "host": "db", "port": "5432", "username": "app", "password": "p/%",
			"database": "orders", "uri": "postgresql://app:p/%@db:5432/orders",
		}, want: login("db", 5432, "app", "p/%", "orders")},
		"Crossplane": {
			secret: keys{"endpoint": "db", "port": "5432", "username": "app", "password": "pw"}, want: login("db", 5432, "app", "pw", ""),
		},
		"Crossplane's RDS instance": {
			secret: keys{"endpoint": "db:5433", "username": "app", "attribute.password": "pw"}, want: login("db", 5433, "app", "pw", ""),
		},
		"Crossplane's RDS cluster": {secret: keys{
			"endpoint": "db", "reader_endpoint": "ro", "port": "5432", "master_username": "app", "attribute.master_password": "pw",
		}, want: login("db", 5432, "app", "pw", "")},
		"a uri alone": {secret: keys{"uri": "postgres://app:pw@[::1]:5/orders/\n"}, want: login("::1", 5, "app", "pw", "orders")},
		"newlines, which only a password keeps": {
			secret: keys{"host": "db\n", "port": "5\r\n", "user": " app\n", "password": "pw\n", "database": "orders\n"},
			want:   login("db", 5, "app", "pw\n", "orders"),
		},
		"a key beats the uri": {
			secret: keys{"uri": "postgres://u:p@uri:5/orders", "host": "key", "password": "pw"}, want: login("key", 5, "u", "pw", "orders"),
		},
		"a literal beats a key": {
			keys{"host": "bad host", "port": "none", "username": "u", "password": "pw", "dbname": "d"},
			endpoint.Connection{Host: "::1", Port: 6, Username: "app", Database: "orders"}, login("::1", 6, "app", "pw", "orders"),
		},
		"a literal host keeps the key's port": {
			keys{"host": "rw", "port": "5", "username": "app", "password": "pw"}, endpoint.Connection{Host: "ro"}, login("ro", 5, "app", "pw", ""),
		},
		"named keys": {
			keys{"H": "db", "P": "5", "U": "app", "W": "pw", "D": "orders", "password": "other"},
			endpoint.Connection{Keys: endpoint.Keys{Host: "H", Port: "P", Username: "U", Password: "W", Database: "D"}},
			login("db", 5, "app", "pw", "orders"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.connection.Engine, c.connection.Secret = endpoint.Postgres, mount(t, c.secret)
			got, err := endpoint.Resolve(c.connection)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestAFaultySecretIsNamedWithItsKeysAndNoValue(t *testing.T) {
	t.Parallel()
	whole := keys{"host": "db", "user": "app", "password": "hunter2"}
	for want, c := range map[string]endpoint.Connection{
		`Secret "orders-app" has no host (its keys: password, user); set connection.host`: {Secret: mount(t, keys{"user": "app", "password": "hunter2"})},

		"has no username (its keys: host, password)":   {Secret: mount(t, keys{"host": "db", "password": "hunter2"})},
		"has no password (its keys: host, pass, user)": {Secret: mount(t, keys{"host": "db", "user": "app", "pass": "hunter2"})},
		"has no key PW (its keys: host, password":      {Secret: mount(t, whole), Keys: endpoint.Keys{Password: "PW"}},
		`key port of Secret "orders-app" is invalid`:   {Secret: mount(t, keys{"port": "hunter2"})},
		`key host of Secret "orders-app" is invalid`:   {Secret: mount(t, keys{"host": "postgres://app:hunter2@db"})},
		`key uri of Secret "orders-app" is invalid`:    {Secret: mount(t, keys{"uri": "postgres://app:hunter2/@db"})},
		"has no ca.crt (its keys: tls.key)":            {Secret: mount(t, whole), CA: mount(t, keys{"tls.key": "hunter2"})},
		"holds no PEM certificate":                     {Secret: mount(t, whole), CA: mount(t, keys{"ca.crt": "hunter2"})},
		"has no tls.crt":                               {Secret: mount(t, whole), ClientCert: mount(t, keys{"tls.key": "hunter2"})},
		"holds no certificate with its key":            {Secret: mount(t, whole), ClientCert: mount(t, keys{"tls.crt": "", "tls.key": "hunter2"})},
	} {
		_, err := endpoint.Resolve(c)
		require.ErrorContains(t, err, want)
		assert.Equal(t, fault.SecretInvalid, fault.Of(err), want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnAbsentMountIsNamed(t *testing.T) {
	t.Parallel()
	ca := &endpoint.Mount{Kind: "ConfigMap", Name: "roots", Dir: t.TempDir()}
	for want, c := range map[string]endpoint.Connection{
		`Secret "orders-app" does not exist`: {Secret: mount(t, nil)},
		`ConfigMap "roots" does not exist`:   {Host: "db", Username: "app", CA: ca},
	} {
		_, err := endpoint.Resolve(c)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.SecretMissing, fault.Of(err))
	}
}

func TestBadLiteralsAreRefused(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]endpoint.Connection{
		"has no host; set connection.host": {Username: "app"},
		"a host is not":                    {Host: "https://db"},
		"1 to 65535":                       {Host: "db", Port: 70000},
		"tls.mode is not one of":           {Host: "db", TLSMode: "on"},
	} {
		_, err := endpoint.Resolve(c)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.InvalidInput, fault.Of(err))
	}
}

func TestCertificatesBecomePathsAndACAIsChecked(t *testing.T) {
	t.Parallel()
	ca := testenv.NewCA(t)
	client := ca.Issue(t, "app")
	c := endpoint.Connection{
		Secret:     mount(t, keys{"host": "db", "username": "app"}),
		CA:         mount(t, keys{"root.pem": string(ca.PEM)}),
		ClientCert: mount(t, keys{"tls.crt": string(client.CertPEM), "tls.key": string(client.KeyPEM)}),
	}
	c.CA.Key = "root.pem"
	for mode, want := range map[string]string{"": "verify-full", "verify-ca": "verify-ca"} {
		c.TLSMode = mode
		got, err := endpoint.Resolve(c)
		require.NoError(t, err)
		assert.Equal(t, endpoint.TLS{
			Mode: want, CAFile: c.CA.Dir + "/root.pem", CertFile: c.ClientCert.Dir + "/tls.crt", KeyFile: c.ClientCert.Dir + "/tls.key",
		}, got.TLS)
	}
}

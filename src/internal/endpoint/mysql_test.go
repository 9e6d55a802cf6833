package endpoint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestMySQLURLsAreReadAsPeopleHaveThem(t *testing.T) {
	t.Parallel()
	plain := endpoint.Endpoint{Hosts: at("db", 3306), User: "app", Password: "pw", Database: "shop"}
	socket := endpoint.Endpoint{Hosts: at("/run/mysqld.sock", 0), User: "app", Database: "shop"}
	patient := endpoint.Endpoint{Options: map[string]string{"connect_timeout": "5"}}
	for text, want := range map[string]endpoint.Endpoint{
		"mysql://app:pw@db:3306/shop":                                 plain,
		"mariadb://app:pw@db:3306/shop\n":                             plain,
		"mysql2://app:pw@db:3306/shop?pool=5&timeout=5000":            plain,
		"mysql+pymysql://app:pw@db:3306/shop?charset=utf8mb4":         plain,
		"jdbc:mysql://db:3306/shop?user=app&password=pw":              plain,
		"jdbc:mariadb:sequential://db:3306/shop?user=app&password=pw": plain,
		"app:pw@tcp(db:3306)/shop?parseTime=true&loc=Europe%2FBerlin": plain,
		"mysql://app:p%77@tcp(db:3306)/shop":                          plain,

		"app:p@://?%w@tcp([::1]:5)/": {Hosts: at("::1", 5), User: "app", Password: "p@://?%w"},
		"mysql:a://b@tcp(db)/":       {Hosts: at("db", 0), User: "mysql", Password: "a://b"},
		"tcp(db)/":                   {Hosts: at("db", 0)},

		"mysql://app@localhost:3306/shop?socket=/run/mysqld.sock": socket,
		"mysql://app@/shop?socket=(/run/mysqld.sock)":             socket,
		"mysql+mysqldb://app@/shop?unix_socket=/run/mysqld.sock":  socket,
		"app@unix(/run/mysqld.sock)/shop":                         socket,

		"mysql://?connect_timeout=5&options=x&target_session_attrs=x": patient,
		"jdbc:mysql://?connectTimeout=4500":                           patient,
		"tcp()/?timeout=5s":                                           patient,

		"mysql://?ssl-ca=/ca&ssl-cert=/crt&ssl-key=/key": {TLS: endpoint.TLS{Mode: "verify-ca", CAFile: "/ca", CertFile: "/crt", KeyFile: "/key"}},
		"mysql://?sslcert=/ca&sslaccept=strict":          {TLS: endpoint.TLS{Mode: "verify-full", CAFile: "/ca"}},
	} {
		got, err := endpoint.Parse(text)
		require.NoError(t, err, text)
		want.Engine = endpoint.MySQL
		assert.Equal(t, want, got, text)
	}
}

func TestEachMySQLDriversWordsForTLSBecomeAMode(t *testing.T) {
	t.Parallel()
	for want, texts := range map[string][]string{
		"disable": {"mysql://?ssl-mode=DISABLED", "jdbc:mysql://?useSSL=false", "tcp()/?tls=false", "mysql://?ssl_disabled=True"},
		"prefer":  {"mysql://?ssl-mode=preferred", "tcp()/?tls=preferred"},
		"require": {
			"jdbc:mysql://?sslMode=REQUIRED&useSSL=false", "mysql://?sslmode=require", "jdbc:mysql://?useSSL=true", "jdbc:mysql://?requireSSL=true",
			"jdbc:mariadb://?sslMode=trust", "jdbc:mariadb://?useSsl=true&trustServerCertificate=true", "tcp()/?tls=skip-verify",
			"mysql://?ssl=true", `mysql://?ssl={"rejectUnauthorized": false}`,
		},
		"verify-ca": {"mysql2://?ssl_mode=verify_ca", "jdbc:mysql://?useSSL=true&verifyServerCertificate=true", "mysql://?ssl=true&ssl_ca=/ca"},
		"verify-full": {
			"mysql://?ssl-mode=VERIFY_IDENTITY", "jdbc:mariadb://?useSsl=true", "tcp()/?tls=true", "tcp()/?tls=custom",
			"mysql://?ssl_verify_cert=true&ssl_verify_identity=true", `mysql://?ssl={"rejectUnauthorized":true}`,
		},
	} {
		for _, text := range texts {
			got, err := endpoint.Parse(text)
			require.NoError(t, err, text)
			assert.Equal(t, want, got.TLS.Mode, text)
		}
	}
}

func TestMySQLSecretsAreReadAsTheirMakersWriteThem(t *testing.T) {
	t.Parallel()
	bitnami := keys{"mysql-root-password": "super", "mysql-password": "pw", "mysql-replication-password": "other"}
	percona := keys{"root": "super", "xtrabackup": "pw", "monitor": "other"}
	as := func(user string) endpoint.Connection { return endpoint.Connection{Host: "db", Username: user} }
	for name, c := range map[string]struct {
		secret     keys
		connection endpoint.Connection
		want       endpoint.Endpoint
	}{
		"Bitnami's root":                {bitnami, as("root"), login("db", 0, "root", "super", "")},
		"Bitnami's user":                {bitnami, as("app"), login("db", 0, "app", "pw", "")},
		"Bitnami's MariaDB":             {keys{"mariadb-root-password": "super", "mariadb-password": "pw"}, as("root"), login("db", 0, "root", "super", "")},
		"Percona's root":                {percona, as("root"), login("db", 0, "root", "super", "")},
		"Percona's other user":          {percona, as("xtrabackup"), login("db", 0, "xtrabackup", "pw", "")},
		"MOCO":                          {keys{"ADMIN_PASSWORD": "super", "WRITABLE_PASSWORD": "pw"}, as("moco-admin"), login("db", 0, "moco-admin", "super", "")},
		"mariadb-operator's root":       {keys{"password": "super"}, as("root"), login("db", 0, "root", "super", "")},
		"mariadb-operator's Connection": {secret: keys{"dsn": "app:p/w@tcp(db:3306)/shop"}, want: login("db", 3306, "app", "p/w", "shop")},
		"RDS": {
			secret: keys{"engine": "mysql", "host": "db", "port": "3306", "username": "admin", "password": "pw", "dbname": "shop"},
			want:   login("db", 3306, "admin", "pw", "shop"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.connection.Engine, c.connection.Secret, c.want.Engine = endpoint.MySQL, mount(t, c.secret), endpoint.MySQL
			got, err := endpoint.Resolve(c.connection)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestAURLOfTheOtherEngineIsRefused(t *testing.T) {
	t.Parallel()
	for engine, other := range map[string]string{endpoint.MySQL: endpoint.Postgres, endpoint.Postgres: endpoint.MySQL} {
		_, err := endpoint.Resolve(endpoint.Connection{Engine: engine, Secret: mount(t, keys{"uri": other + "://app:hunter2@db/shop"})})
		require.ErrorContains(t, err, "a URL of "+other+", and the engine is "+engine+"; correct connection.engine")
		assert.Equal(t, fault.SecretInvalid, fault.Of(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

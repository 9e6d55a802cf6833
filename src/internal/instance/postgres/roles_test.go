package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAlternateRolesHaveThePowersAndSettingsOfTheirAccounts(t *testing.T) {
	server, config := testenv.SharedPostgres(t, 16), contract.Config{Engine: "postgres", Owner: "My-App"}
	ask := func(l contract.Login, query string) (answer string, err error) {
		conn, err := pgx.Connect(t.Context(), server.URLFor(l.User, l.Password, "postgres"))
		if err != nil {
			return "", err
		}
		defer conn.Close(t.Context())
		err = conn.QueryRow(t.Context(), query).Scan(&answer)
		return answer, err
	}
	c := contract.Credentials{contract.GenerationKey: "7"}
	for _, a := range contract.Accounts {
		c[a.PasswordKey()] = `it's \ first`
	}
	unrotated := rolesScript(config, c, nil)
	server.Exec(t, "postgres", unrotated)
	// The role is as a restore leaves it.
	server.Exec(t, "postgres", `CREATE ROLE holdfast_owner_alt NOLOGIN;
		ALTER ROLE "My-App" SET work_mem = '3MB'; ALTER ROLE "My-App" IN DATABASE postgres SET search_path = 'a b', c`)
	for _, a := range contract.Accounts {
		c[a.AlternateKey()] = "second"
	}
	server.Exec(t, "postgres", rolesScript(config, c, nil))
	assert.Equal(t, [][]string{{"7"}}, server.Query(t, "postgres", "SELECT "+generationSQL))

	const describe = `SELECT concat_ws(' ', rolsuper, rolreplication, rolbypassrls, pg_has_role('My-App', 'USAGE'), pg_has_role('pg_read_all_data', 'USAGE'),
		current_setting('work_mem'), current_setting('search_path')) FROM pg_roles WHERE rolname = current_user`
	for _, a := range contract.Accounts {
		own, alternate := c.Logins(config, a)
		want, err := ask(own, describe)
		require.NoError(t, err)
		got, err := ask(alternate, describe)
		require.NoError(t, err)
		assert.Equal(t, want, got, a)
	}
	_, alternate := c.Logins(config, contract.OwnerAccount)
	user, err := ask(alternate, "SELECT current_user")
	require.NoError(t, err)
	assert.Equal(t, "My-App", user)

	server.Exec(t, "postgres", unrotated)
	_, err = ask(alternate, "SELECT current_user")
	assert.ErrorContains(t, err, "password authentication failed", "a password that has left the Secret")
}

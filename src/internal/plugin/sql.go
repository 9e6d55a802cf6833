package plugin

import (
	"cmp"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	instance "github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// SQLSession is a client on a Database's primary. It logs in by the server's socket, and so needs no password.
type SQLSession struct {
	// Database is "" for the application's.
	Database string
	// Arguments are passed on to the client.
	Arguments []string
	Terminal  bool
}

// Command returns the kubectl command that opens the session, with the user's own rights.
func (s SQLSession) Command(config Config, db *v1alpha1.Database) ([]string, error) {
	if db.Status.Primary == "" {
		return nil, fault.Errorf(NoResource, "Database %q has no primary just now: %s", db.Name, cmp.Or(db.Status.Summary, "it has no status yet"))
	}
	command := config.execCommand(db.Namespace)
	if s.Terminal {
		command = append(command, "--tty")
	}
	database := cmp.Or(s.Database, string(db.Spec.Database))
	// As an argument, psql would take a name with "=" for a connection string.
	client := []string{"env", "PGDATABASE=" + database, "psql", "--host=" + instance.SocketDir, "--username=postgres"}
	if db.Spec.Engine == endpoint.MySQL {
		client = []string{"mysql", "--socket=" + instance.MySQLSocket, "--user=root", "--default-character-set=utf8mb4", "--database=" + database}
	}
	return slices.Concat(command, []string{db.Status.Primary, "--"}, client, s.Arguments), nil
}

// execCommand begins the kubectl command that runs a program in the main container of a pod.
func (c Config) execCommand(namespace string) []string {
	command := []string{"kubectl", "exec", "--stdin", "--namespace=" + namespace, "--container=" + contract.MainContainer}
	if c.Kubeconfig != "" {
		command = append(command, "--kubeconfig="+c.Kubeconfig)
	}
	if c.Context != "" {
		command = append(command, "--context="+c.Context)
	}
	return command
}

package appinstance

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	bindingRoot = "/bindings"

	reasonNoSuchUser = "NoSuchUser"
	reasonNoPooler   = "NoPooler"
)

// variables are each engine's usual ones, with their keys in the Database's Secret.
var variables = map[string][]struct{ name, key string }{
	endpoint.Postgres: {
		{"DATABASE_URL", "uri"}, {"PGHOST", "host"}, {"PGPORT", "port"}, {"PGUSER", "username"}, {"PGPASSWORD", "password"},
		{"PGDATABASE", "database"},
	},
	endpoint.MySQL: {
		{"DATABASE_URL", "uri"}, {"MYSQL_HOST", "host"}, {"MYSQL_PORT", "port"}, {"MYSQL_TCP_PORT", "port"},
		{"MYSQL_USER", "username"}, {"MYSQL_PASSWORD", "password"}, {"MYSQL_PWD", "password"}, {"MYSQL_DATABASE", "database"},
	},
}

var (
	bindingKeys = []string{"type", "provider", "host", "port", "username", "password", "database", "uri", controller.CAKey}
	// poolerKeys take the place of those that lead to the primary.
	poolerKeys = map[string]string{"host": controller.PoolerHostKey, "uri": controller.PoolerURIKey}
)

// bind records a login in the status once its Database is Ready, and keeps it there from then on, so that neither a
// failover nor the Database's deletion changes the pods.
func (s reconcileState) bind() {
	switch {
	case s.Spec.ClusterRef == "":
		s.Status.Database = nil
	case s.database == nil || !s.bound() && s.databaseUnusable != nil:
	default:
		if login := s.loginOf(s.Spec.User); login != nil && (login.CredentialsRevision != "" || !s.bound()) {
			login.Pooler = s.Spec.Pooler
			s.Status.Database = login
		}
	}
}

// bound reports whether the login that the spec names, if any, is recorded in the status.
func (s reconcileState) bound() bool {
	have := s.Status.Database
	return s.Spec.ClusterRef == "" || have != nil && have.Name == s.Spec.ClusterRef && have.User == s.Spec.User && have.Pooler == s.Spec.Pooler
}

// loginOf returns nil for a user who has no Secret. No name stands for the owner.
func (s reconcileState) loginOf(user v1alpha1.DeclaredName) *v1alpha1.BoundDatabase {
	db := s.database
	login := &v1alpha1.BoundDatabase{Name: s.Spec.ClusterRef, Engine: db.Spec.Engine, User: user}
	if user == "" || string(user) == string(db.Spec.Owner) {
		login.CredentialsRevision = cmp.Or(db.Status.Credentials, &v1alpha1.CredentialsStatus{}).Revision
		return login
	}
	status := seq.Find(db.Status.Users, func(u v1alpha1.UserStatus) bool { return u.Name == string(user) })
	if login.SecretName, login.CredentialsRevision = status.SecretName, status.Revision; login.SecretName == "" {
		return nil
	}
	return login
}

// migrationLogin goes around the pooler, as tools that migrate hold locks for a whole session.
func (s reconcileState) migrationLogin() *v1alpha1.BoundDatabase {
	if s.database == nil {
		return nil
	}
	return s.loginOf(cmp.Or(s.Spec.Migrate.User, s.Spec.User))
}

// missingLogin says why a Database that is Ready cannot give the pods what the spec asks for, or is nil.
func (s reconcileState) missingLogin() *v1alpha1.Problem {
	db := s.database
	if db == nil {
		return nil
	}
	if s.Spec.Pooler && db.Spec.Pooler == nil {
		return controller.Problemf(reasonNoPooler, "Database %s has no pooler; add one, or remove spec.pooler", db.Name)
	}
	for _, user := range []v1alpha1.DeclaredName{s.Spec.User, cmp.Or(s.Spec.Migrate, &v1alpha1.Migrate{}).User} {
		switch {
		case s.loginOf(user) != nil:
		case slices.ContainsFunc(db.Spec.Users, func(u v1alpha1.DatabaseUser) bool { return u.Name == user }):
			return controller.Problemf(jobs.DatabaseNotReady, "waiting for Database %s to set up user %q", db.Name, user)
		default:
			return controller.Problemf(reasonNoSuchUser, "Database %s has no user %q; add it to its spec.users", db.Name, user)
		}
	}
	return nil
}

// loginsOf changes with all that a Database offers to applications.
func loginsOf(db *v1alpha1.Database) string {
	return fmt.Sprint(db.Generation, db.Status.Users, cmp.Or(db.Status.Credentials, &v1alpha1.CredentialsStatus{}).Revision)
}

func giveCredentials(pod *controller.Pod, main *corev1.Container, login *v1alpha1.BoundDatabase) {
	secret := &corev1.SecretVolumeSource{SecretName: cmp.Or(login.SecretName, controller.DatabaseNames(login.Name).App())}
	keyOf := func(key string) string { return key }
	if login.Pooler {
		keyOf = func(key string) string { return cmp.Or(poolerKeys[key], key) }
		secret.Items = seq.Map(bindingKeys, func(key string) corev1.KeyToPath { return corev1.KeyToPath{Key: keyOf(key), Path: key} })
	}
	dir := path.Join(bindingRoot, string(login.Name))
	main.VolumeMounts = []corev1.VolumeMount{pod.MountReadOnly("binding", dir, corev1.VolumeSource{Secret: secret})}
	main.Env = []corev1.EnvVar{{Name: "SERVICE_BINDING_ROOT", Value: bindingRoot}}
	for _, v := range variables[login.Engine] {
		main.Env = append(main.Env, corev1.EnvVar{Name: v.name, ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret.SecretName}, Key: keyOf(v.key)},
		}})
	}
	if login.Engine == endpoint.Postgres {
		main.Env = append(main.Env, corev1.EnvVar{Name: "PGSSLMODE", Value: "verify-full"},
			corev1.EnvVar{Name: "PGSSLROOTCERT", Value: path.Join(dir, controller.CAKey)})
	}
}

package credentials

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// NoteUsers adds to the status the users whose logins the primary reports. They stay through a failover.
func (s *Secrets) NoteUsers(declared *contract.DeclaredStatus) {
	for _, u := range s.Spec.Users {
		if name := string(u.Name); s.userStatus(name) == nil && declared != nil && slices.Contains(declared.Logins, name) {
			s.Status.Users = append(s.Status.Users, v1alpha1.UserStatus{Name: name})
		}
	}
}

func (s *Secrets) userStatus(name string) *v1alpha1.UserStatus {
	if i := slices.IndexFunc(s.Status.Users, func(u v1alpha1.UserStatus) bool { return u.Name == name }); i >= 0 {
		return &s.Status.Users[i]
	}
	return nil
}

// applyLogins withholds the Secrets until the Database has its data, which keeps applications out.
func (s *Secrets) applyLogins(ctx context.Context) error {
	if err := s.deleteUnwantedSecrets(ctx); err != nil || s.Bootstrapping() {
		return err
	}
	errs := []error{controller.Apply(ctx, s.client.Children, s.Owner(), s.appSecret(), dataOf)}
	s.takenNames = nil
	used := map[string]bool{s.Names().App(): true, s.Names().TLS(): true}
	for _, u := range s.Spec.Users {
		secret, status := s.loginSecret(s.SecretOf(u), contract.UserRoles(string(u.Name)), s.DatabaseOf(u)), s.userStatus(string(u.Name))
		taken := used[secret.Name]
		if used[secret.Name] = true; status == nil {
			continue
		}
		var err error
		if !taken {
			err = controller.Apply(ctx, s.client.Children, s.Owner(), secret, dataOf)
		}
		switch {
		case taken || fault.Of(err) == controller.NameTaken:
			status.SecretName, status.Revision = "", ""
			s.takenNames = append(s.takenNames, controller.Problemf(string(controller.NameTaken),
				"user %q has no Secret, as another has the name %s; give the user another secretName", u.Name, secret.Name))
		case err == nil:
			status.SecretName, status.Revision = secret.Name, s.revisionOf(secret)
		default:
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// deleteUnwantedSecrets goes by the status, as the operator may not list Secrets.
func (s *Secrets) deleteUnwantedSecrets(ctx context.Context) error {
	wanted := seq.ToMap(s.Spec.Users, func(u v1alpha1.DatabaseUser) (string, string) { return string(u.Name), s.SecretOf(u) })
	for i, u := range s.Status.Users {
		if u.SecretName == "" || u.SecretName == wanted[u.Name] {
			continue
		}
		if err := s.client.DeleteOwned(ctx, s.Cluster, u.SecretName, &corev1.Secret{}); err != nil {
			return err
		}
		s.Status.Users[i] = v1alpha1.UserStatus{Name: u.Name}
	}
	s.Status.Users = seq.Filter(s.Status.Users, func(u v1alpha1.UserStatus) bool { return wanted[u.Name] != "" })
	return nil
}

// recoverLogins takes back from the users' Secrets what the credentials have lost.
func (s *Secrets) recoverLogins(ctx context.Context, data secretData) error {
	secrets := map[contract.Account]string{contract.OwnerAccount: s.Names().App()}
	for _, u := range s.Status.Users {
		if u.SecretName != "" {
			secrets[contract.UserRoles(u.Name).Account] = u.SecretName
		}
	}
	var errs []error
	for a, name := range secrets {
		errs = append(errs, s.recoverKey(ctx, data, a.UsernameKey(), name, usernameKey), s.recoverKey(ctx, data, a.PasswordKey(), name, passwordKey))
	}
	return errors.Join(errs...)
}

func (s *Secrets) appSecret() *corev1.Secret {
	return s.loginSecret(s.Names().App(), s.rotationIntent().Config.Roles(contract.OwnerAccount), string(s.Spec.Database))
}

func (s *Secrets) loginSecret(name string, roles contract.Roles, database string) *corev1.Secret {
	engine := s.Engine()
	host, port := s.Host(s.Names().ReadWrite()), strconv.Itoa(int(engine.Port))
	login, _ := s.ring.Credentials.LoginsOf(s.Spec.Engine, roles)
	uri := func(host string) []byte {
		return []byte((&url.URL{
			Scheme:   engine.BindingType,
			User:     url.UserPassword(login.User, login.Password),
			Host:     net.JoinHostPort(host, port),
			Path:     "/" + database,
			RawPath:  "/" + url.PathEscape(database),
			RawQuery: engine.URIQuery,
		}).String())
	}
	data := secretData{
		"type":           []byte(engine.BindingType),
		"provider":       []byte(controller.Name),
		"host":           []byte(host),
		"port":           []byte(port),
		usernameKey:      []byte(login.User),
		passwordKey:      []byte(login.Password),
		"database":       []byte(database),
		"uri":            uri(host),
		controller.CAKey: s.authority.Certificates,
	}
	if pooler := s.Host(s.Names().Pooler()); s.Spec.Pooler != nil {
		data[controller.PoolerHostKey], data[controller.PoolerURIKey] = []byte(pooler), uri(pooler)
	}
	return &corev1.Secret{ObjectMeta: s.Owner().ChildMeta(name), Type: corev1.SecretType("servicebinding.io/" + engine.BindingType), Data: data}
}

// revisionOf salts the revision with a key, as a password that a person chose could be guessed from it. It leaves out
// the pooler's keys, so that adding a pooler restarts no application.
func (s *Secrets) revisionOf(secret *corev1.Secret) string {
	data := maps.Clone(secret.Data)
	delete(data, controller.PoolerHostKey)
	delete(data, controller.PoolerURIKey)
	return controller.Digest([]secretData{data, {authorityKey: s.authority.Key}})
}

// Binding names the Secret for applications, and is nil while that is withheld.
func (s *Secrets) Binding() *v1alpha1.Binding {
	if s.Bootstrapping() {
		return nil
	}
	return &v1alpha1.Binding{Name: s.Names().App()}
}

package cluster

import (
	"cmp"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Declarations returns what the primary is told of the users, the databases and the pooler.
func (c Cluster) Declarations() contract.Declarations {
	if len(c.Spec.Users)+len(c.Spec.Databases) == 0 && c.Spec.Pooler == nil {
		return contract.Declarations{}
	}
	d := contract.Declarations{Databases: c.databases(), Pooler: c.Spec.Pooler != nil, UsersOnly: c.Bootstrapping()}
	for _, u := range c.Spec.Users {
		user := contract.User{Name: string(u.Name), ConnectionLimit: u.ConnectionLimit,
			Access: seq.ToMap(u.Access, func(a v1alpha1.DatabaseAccess) (string, contract.Level) {
				return string(a.Database), contract.Level(a.Level)
			})}
		for _, db := range d.Databases {
			if db.Owner == user.Name {
				delete(user.Access, db.Name)
			}
		}
		d.Users = append(d.Users, user)
	}
	d.Revision = controller.Digest(d)
	return d
}

func (c Cluster) databases() []contract.Database {
	owner := string(c.Spec.Owner)
	all := seq.Map(c.Spec.Databases, func(db v1alpha1.DeclaredDatabase) contract.Database {
		return contract.Database{Name: string(db.Name), Owner: cmp.Or(string(db.Owner), owner),
			Extensions: seq.Map(db.Extensions, func(name v1alpha1.DeclaredName) string { return string(name) })}
	})
	if app := string(c.Spec.Database); !slices.ContainsFunc(all, func(db contract.Database) bool { return db.Name == app }) {
		all = append(all, contract.Database{Name: app, Owner: owner})
	}
	return all
}

// DatabaseOf returns the one that a user's Secret names: the first of its access, or that it owns, or the application's.
func (c Cluster) DatabaseOf(u v1alpha1.DatabaseUser) string {
	if len(u.Access) > 0 {
		return string(u.Access[0].Database)
	}
	owned := seq.Find(c.Spec.Databases, func(db v1alpha1.DeclaredDatabase) bool { return db.Owner == u.Name })
	return cmp.Or(string(owned.Name), string(c.Spec.Database))
}

// SecretOf returns the name of a user's Secret.
func (c Cluster) SecretOf(u v1alpha1.DatabaseUser) string {
	return cmp.Or(string(u.SecretName), c.Names().User(string(u.Name)))
}

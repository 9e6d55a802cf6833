package plugin

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Database returns the Database of that name.
func (c *Cluster) Database(ctx context.Context, name string) (*v1alpha1.Database, error) {
	db := &v1alpha1.Database{}
	return db, c.get(ctx, v1alpha1.DatabaseKind, databasesResource, name, db)
}

// Databases returns all Databases.
func (c *Cluster) Databases(ctx context.Context) ([]v1alpha1.Database, error) {
	var list v1alpha1.DatabaseList
	err := c.send(ctx, c.holdfast.Get(), databasesResource, &list)
	return list.Items, err
}

// Promotion is a switchover that was asked for.
type Promotion struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Member    string `json:"member"`
	// Request is the value that holdfast.dev/promote was given.
	Request string `json:"request"`

	// The fields below are known only after a wait.

	Promoted bool   `json:"promoted,omitempty"`
	Failure  string `json:"failure,omitempty"`
}

// Promote asks for member to be made primary, and with wait, follows the switchover. The Promotion
// is nil only if no request was made.
func (c *Cluster) Promote(ctx context.Context, name, member string, wait bool) (*Promotion, error) {
	db, err := c.Database(ctx, name)
	if err != nil {
		return nil, err
	}
	if db.DeletionTimestamp != nil {
		return nil, fault.Errorf(NoResource, "Database %q is being deleted", name)
	}
	if err := checkMember(db, member); err != nil {
		return nil, err
	}
	made := time.Now()
	p := &Promotion{Namespace: db.Namespace, Name: name, Member: member, Request: member + "@" + made.UTC().Format(time.RFC3339Nano)}
	db = &v1alpha1.Database{}
	if err := c.annotate(ctx, databasesResource, name, v1alpha1.PromoteAnnotation, p.Request, db); err != nil {
		return nil, err
	}
	if wait {
		_, err = follow(ctx, c, databasesResource, db, "the request stands", func(db *v1alpha1.Database) (waitState, error) {
			return p.observe(db, time.Since(made))
		})
	}
	return p, err
}

func checkMember(db *v1alpha1.Database, member string) error {
	names := seq.Map(db.Status.Members, func(m v1alpha1.MemberStatus) string { return m.Name })
	switch {
	case len(names) == 0:
		return fault.Errorf(NoResource, "Database %q has no members yet", db.Name)
	case !slices.Contains(names, member):
		return fault.Errorf(fault.InvalidInput, "Database %q has no member %q; it has %s", db.Name, member, strings.Join(names, ", "))
	}
	return nil
}

func (p *Promotion) observe(db *v1alpha1.Database, age time.Duration) (waitState, error) {
	handled := db.Status.Promote
	if handled == nil || handled.Request != p.Request {
		return p.notYetHandled(db, age)
	}
	if p.Failure = handled.Failure; p.Failure != "" {
		return waitState{}, fault.Errorf(NotPromoted, "%s was not promoted: %s", p.Member, p.Failure)
	}
	if p.Promoted = db.Status.Primary == p.Member; p.Promoted {
		return waitState{done: true}, nil
	}
	if phase := db.Status.Phase; phase == v1alpha1.DatabaseUnavailable || phase == v1alpha1.DatabaseStalled {
		return blocked("%s", db.Status.Summary), nil
	}
	return waitState{message: "switching over to " + p.Member}, nil
}

func (p *Promotion) notYetHandled(db *v1alpha1.Database, age time.Duration) (waitState, error) {
	switch current := db.Annotations[v1alpha1.PromoteAnnotation]; {
	case current != p.Request:
		return waitState{}, fault.Errorf(NotPromoted, "%s was changed to %q before this request had an outcome",
			v1alpha1.PromoteAnnotation, current)
	case age >= operatorResponseTimeout:
		return blocked(operatorSilent), nil
	}
	return waitState{}, nil
}

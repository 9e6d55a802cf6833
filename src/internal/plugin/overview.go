package plugin

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Overview is the state of Holdfast's resources, in one list a kind. Its JSON is a promise to scripts.
type Overview struct {
	// Healthy is set if no resource has a problem.
	Healthy   bool            `json:"healthy"`
	Databases []DatabaseState `json:"databases"`
	Backups   []BackupState   `json:"databaseBackups"`
	// Restores are those that are under way, have failed, or left out objects that nobody has accepted.
	Restores []RestoreState `json:"databaseRestores"`
	Copies   []CopyState    `json:"databaseCopies"`
	Apps     []AppState     `json:"appInstances"`
}

// Overview covers the AppInstance, Database and DatabaseBackup of that name and the restores and copies from the last,
// or with no name, all.
func (c *Cluster) Overview(ctx context.Context, name string) (Overview, error) {
	var databases v1alpha1.DatabaseList
	var apps v1alpha1.AppInstanceList
	if err := c.listIfAvailable(ctx, "Databases", databasesResource, &databases); err != nil {
		return Overview{}, err
	}
	if err := c.listIfAvailable(ctx, "AppInstances", appsResource, &apps); err != nil {
		return Overview{}, err
	}
	if name != "" {
		databases.Items = seq.Filter(databases.Items, func(db v1alpha1.Database) bool { return db.Name == name })
		apps.Items = seq.Filter(apps.Items, func(app v1alpha1.AppInstance) bool { return app.Name == name })
	}
	backups, err := c.backupsNamed(ctx, name)
	switch {
	case err == nil, len(databases.Items)+len(apps.Items) > 0 && fault.Of(err) == NoResource:
	case fault.Of(err) == NoResource && !notInstalled(err):
		return Overview{}, fault.Errorf(NoResource,
			"namespace %s has no DatabaseBackup %q, nor a Database or an AppInstance of that name; "+
				"`kubectl holdfast status -A` shows them all", c.Namespace, name)
	default:
		return Overview{}, err
	}
	var restores v1alpha1.DatabaseRestoreList
	if err := c.send(ctx, c.holdfast.Get(), restoresResource, &restores); apierrors.IsForbidden(err) || notInstalled(err) {
		c.log.Warn("restores are left out: " + err.Error())
	} else if err != nil {
		return Overview{}, err
	}
	restores.Items = slices.DeleteFunc(restores.Items,
		func(r v1alpha1.DatabaseRestore) bool { return name != "" && sourceOf(r.Spec.From) != name })
	var copies v1alpha1.DatabaseCopyList
	if err := c.listIfAvailable(ctx, "DatabaseCopies", copiesResource, &copies); err != nil {
		return Overview{}, err
	}
	copies.Items = seq.Filter(copies.Items, func(c v1alpha1.DatabaseCopy) bool { return name == "" || sourceOf(c.Spec.From) == name })
	o := overview(databases.Items, backups, restores.Items, copies.Items, apps.Items, time.Now())
	c.noteStoppedOperators(ctx, &o)
	return o, nil
}

// listIfAvailable leaves the list empty for a kind that is switched off, or that the user may not see.
func (c *Cluster) listIfAvailable(ctx context.Context, kinds, resource string, into runtime.Object) error {
	switch err := c.send(ctx, c.holdfast.Get(), resource, into); {
	case apierrors.IsForbidden(err):
		c.log.Warn(kinds + " are left out: " + err.Error())
	case !notInstalled(err):
		return err
	}
	return nil
}

func (c *Cluster) backupsNamed(ctx context.Context, name string) ([]v1alpha1.DatabaseBackup, error) {
	if name == "" {
		return c.Backups(ctx)
	}
	b, err := c.Backup(ctx, name)
	if err != nil {
		return nil, err
	}
	return []v1alpha1.DatabaseBackup{*b}, nil
}

// Err names the resources that have problems, if any has.
func (o Overview) Err() error {
	troubled := seq.Filter(o.states(), func(s *State) bool { return len(s.Problems) > 0 })
	names := seq.Map(troubled, func(s *State) string { return s.kind + " " + s.Namespace + "/" + s.Name })
	if len(names) == 0 {
		return nil
	}
	return fault.Errorf(Unhealthy, "something is wrong with %s", strings.Join(names, ", "))
}

// states returns those of all kinds, to be changed in place.
func (o Overview) states() []*State {
	return slices.Concat(statesOf(o.Databases), statesOf(o.Backups), statesOf(o.Restores), statesOf(o.Copies), statesOf(o.Apps))
}

func statesOf[S any, P interface {
	*S
	state() *State
}](list []S) (states []*State) {
	for i := range list {
		states = append(states, P(&list[i]).state())
	}
	return states
}

func overview(
	databases []v1alpha1.Database, backups []v1alpha1.DatabaseBackup, restores []v1alpha1.DatabaseRestore,
	copies []v1alpha1.DatabaseCopy, apps []v1alpha1.AppInstance, now time.Time,
) Overview {
	o := Overview{Databases: []DatabaseState{}, Backups: []BackupState{}, Restores: []RestoreState{}, Copies: []CopyState{}, Apps: []AppState{}}
	for _, db := range databases {
		o.Databases = append(o.Databases, databaseState(db, now))
	}
	for _, b := range backups {
		o.Backups = append(o.Backups, backupState(b, now))
	}
	for _, r := range restores {
		if state := restoreState(r, now); r.Status.CompletionTime == nil || state.Incomplete && len(state.Problems) > 0 {
			o.Restores = append(o.Restores, state)
		}
	}
	for _, c := range copies {
		o.Copies = append(o.Copies, copyState(c, now))
	}
	for _, app := range apps {
		o.Apps = append(o.Apps, appState(app, now))
	}
	o.Healthy = o.Err() == nil
	return o
}

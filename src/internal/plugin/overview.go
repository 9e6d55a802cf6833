package plugin

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Overview is the state of Holdfast's resources, in one list a kind. Its JSON is a promise to scripts.
type Overview struct {
	// Healthy is set if no resource has a problem.
	Healthy   bool            `json:"healthy"`
	Databases []DatabaseState `json:"databases"`
	Backups   []BackupState   `json:"databaseBackups"`
	// Restores are those that are under way, have failed, or left out objects that nobody has accepted.
	Restores []RestoreState `json:"databaseRestores"`
	Apps     []AppState     `json:"appInstances"`
}

// Overview covers the AppInstance, Database and DatabaseBackup of that name and the restores from the last,
// or with no name, all.
func (c *Cluster) Overview(ctx context.Context, name string) (Overview, error) {
	databases, err := c.databasesNamed(ctx, name)
	if err != nil {
		return Overview{}, err
	}
	apps, err := c.appsNamed(ctx, name)
	if err != nil {
		return Overview{}, err
	}
	backups, err := c.backupsNamed(ctx, name)
	switch {
	case err == nil, len(databases)+len(apps) > 0 && fault.Of(err) == NoResource:
	case fault.Of(err) == NoResource && !notInstalled(err):
		return Overview{}, fault.Errorf(NoResource,
			"namespace %s has no DatabaseBackup %q, nor a Database or an AppInstance of that name; "+
				"`kubectl holdfast status -A` shows them all", c.Namespace, name)
	default:
		return Overview{}, err
	}
	var restores v1alpha1.DatabaseRestoreList
	if err := c.send(ctx, c.holdfast.Get(), restoresResource, &restores); Forbidden(err) || notInstalled(err) {
		c.log.Warn("restores are left out: " + err.Error())
	} else if err != nil {
		return Overview{}, err
	}
	restores.Items = slices.DeleteFunc(restores.Items,
		func(r v1alpha1.DatabaseRestore) bool { return name != "" && sourceOf(r) != name })
	return overview(databases, backups, restores.Items, apps, time.Now()), nil
}

func (c *Cluster) databasesNamed(ctx context.Context, name string) ([]v1alpha1.Database, error) {
	all, err := c.Databases(ctx)
	err = c.ignoreUnavailableKind("Databases", err)
	return slices.DeleteFunc(all, func(db v1alpha1.Database) bool { return name != "" && db.Name != name }), err
}

func (c *Cluster) appsNamed(ctx context.Context, name string) ([]v1alpha1.AppInstance, error) {
	var list v1alpha1.AppInstanceList
	err := c.ignoreUnavailableKind("AppInstances", c.send(ctx, c.holdfast.Get(), appsResource, &list))
	return slices.DeleteFunc(list.Items, func(app v1alpha1.AppInstance) bool { return name != "" && app.Name != name }), err
}

// ignoreUnavailableKind ignores the failure to list a kind that is switched off, or that the user may not see.
func (c *Cluster) ignoreUnavailableKind(kinds string, err error) error {
	switch {
	case Forbidden(err):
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
	var names []string
	add := func(kind string, s State) {
		if len(s.Problems) > 0 {
			names = append(names, kind+" "+s.Namespace+"/"+s.Name)
		}
	}
	for _, db := range o.Databases {
		add(v1alpha1.DatabaseKind, db.State)
	}
	for _, b := range o.Backups {
		add(v1alpha1.DatabaseBackupKind, b.State)
	}
	for _, r := range o.Restores {
		add(v1alpha1.DatabaseRestoreKind, r.State)
	}
	for _, app := range o.Apps {
		add(v1alpha1.AppInstanceKind, app.State)
	}
	if len(names) == 0 {
		return nil
	}
	return fault.Errorf(Unhealthy, "something is wrong with %s", strings.Join(names, ", "))
}

func overview(
	databases []v1alpha1.Database, backups []v1alpha1.DatabaseBackup, restores []v1alpha1.DatabaseRestore,
	apps []v1alpha1.AppInstance, now time.Time,
) Overview {
	o := Overview{Databases: []DatabaseState{}, Backups: []BackupState{}, Restores: []RestoreState{}, Apps: []AppState{}}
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
	for _, app := range apps {
		o.Apps = append(o.Apps, appState(app, now))
	}
	o.Healthy = o.Err() == nil
	return o
}

package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

// threeApps are an AppInstance that is well, one that migrates, and one whose first migration has failed.
const threeApps = `[
	{"metadata": {"namespace": "default", "name": "web"}, "spec": {"replicas": 2},
	 "status": {"image": "web:1", "readyReplicas": 2, "conditions": [{"type": "Ready", "status": "True"}]}},
	{"metadata": {"namespace": "default", "name": "api"},
	 "status": {"image": "api:1", "readyReplicas": 1,
		"migration": {"image": "api:2", "phase": "Running", "backupID": "20260102T030405Z-a1b2c3"},
		"conditions": [{"type": "Progressing", "status": "True", "message": "migrating to api:2"}]}},
	{"metadata": {"namespace": "default", "name": "mail"},
	 "status": {"migration": {"image": "mail:1", "phase": "Failed"},
		"conditions": [{"type": "Ready", "status": "False", "reason": "MigrationFailed", "message": "it exited with 1"}]}}
]`

// statusOfApps asks a cluster that has threeApps and no other kind.
func statusOfApps(t *testing.T, line string) result {
	t.Helper()
	apiServer := http.NewServeMux()
	apiServer.HandleFunc("GET /apis/holdfast.dev/v1alpha1/namespaces/default/appinstances",
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"apiVersion": "holdfast.dev/v1alpha1", "kind": "AppInstanceList", "items": %s}`, threeApps)
		})
	return askPluginOf(t, apiServer, "kubectl-holdfast", line)
}

func TestStatusShowsAnAppInstance(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		code int
		text string
	}{
		"web": {0, `AppInstance default/web: healthy
  Image:          web:1
  Ready:          2 of 2
`},
		"api": {0, `AppInstance default/api: under way
  Image:          api:1
  Ready:          1 of 1
  Migration:      to api:2: Running, after backup 20260102T030405Z-a1b2c3
  Note:           migrating to api:2
`},
		"mail": {15, `AppInstance default/mail: needs attention
  Image:          none yet
  Ready:          0 of 1
  Migration:      to mail:1: Failed
  Problem:        it exited with 1 (MigrationFailed)
`},
	} {
		r := statusOfApps(t, "status "+name)
		assert.Equal(t, c.code, r.code, r.stderr)
		assert.Equal(t, c.text, r.stdout)
	}
}

func TestStatusAsJSONCountsAppInstances(t *testing.T) {
	t.Parallel()
	assert.JSONEq(t, `{"healthy": true, "databases": [], "databaseBackups": [], "databaseRestores": [], "databaseCopies": [], "appInstances": [
		{"namespace": "default", "name": "web", "problems": [], "notes": [], "image": "web:1", "replicas": 2, "readyReplicas": 2, "migration": null}
	]}`, statusOfApps(t, "status web -o json").stdout)

	all := statusOfApps(t, "status -o json")
	overview := decode[plugin.Overview](t, all.stdout)
	assert.False(t, overview.Healthy)
	assert.Len(t, overview.Apps, 3)
	assert.Contains(t, all.stderr, "something is wrong with AppInstance default/mail (Unhealthy)")
}

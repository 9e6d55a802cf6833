package gitops_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	luajson "layeh.com/gopher-json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/tests/gitops"
)

// customization returns what the patch for argocd-cm has of a sort, health or actions, for a kind.
func customization(t *testing.T, sort, kind string) string {
	t.Helper()
	patch := gitops.As[corev1.ConfigMap](t, gitops.Load(t, "deploy/argocd/argocd-cm-patch.yaml")[0])
	return patch.Data["resource.customizations."+sort+".holdfast.dev_"+kind]
}

// runLua runs a script as Argo CD runs one from its ConfigMap: with the libraries package, base and
// table, and with a module os that has only time and date.
func runLua[T any](t *testing.T, script string, obj controller.Object) T {
	t.Helper()
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase, lua.OpenTable, lua.OpenOs} {
		require.NoError(t, state.CallByParam(lua.P{Fn: state.NewFunction(open), Protect: true}))
	}
	require.NoError(t, state.DoString(`
		local time, date = os.time, os.date
		os, package.loaded.os = nil, nil
		package.preload.os = function() return {time = time, date = date} end`))

	input, err := json.Marshal(obj)
	require.NoError(t, err)
	table, err := luajson.Decode(state, input)
	require.NoError(t, err)
	state.SetGlobal("obj", table)
	require.NoError(t, state.DoString(script))

	encoded, err := luajson.Encode(state.Get(-1))
	require.NoError(t, err)
	var result T
	require.NoError(t, json.Unmarshal(encoded, &result))
	return result
}

type health struct{ Status, Message string }

func healthOf(t *testing.T, obj controller.Object) health {
	t.Helper()
	return runLua[health](t, customization(t, "health", unstructure(t, obj).GetKind()), obj)
}

func TestEveryKindHasAHealthScript(t *testing.T) {
	t.Parallel()
	for _, kind := range gitops.ChartKinds(t) {
		if kind == v1alpha1.BackupClassKind {
			assert.Equal(t, "Healthy", runLua[health](t, customization(t, "health", kind), &v1alpha1.DatabaseBackup{}).Status)
			continue
		}
		assert.Equal(t, string(gitops.ReadFile(t, "deploy/argocd/health.lua")), customization(t, "health", kind),
			"%s: run make generate", kind)
	}
}

type action struct {
	Name   string `json:"name"`
	Script string `json:"action.lua"`
}

func onlyActionOf(t *testing.T, kind string) (only action, discovery string) {
	t.Helper()
	var actions struct {
		Discovery   string   `json:"discovery.lua"`
		Definitions []action `json:"definitions"`
	}
	require.NoError(t, yaml.UnmarshalStrict([]byte(customization(t, "actions", kind)), &actions))
	require.Len(t, actions.Definitions, 1)
	return actions.Definitions[0], actions.Discovery
}

type offer struct{ Disabled bool }

func TestTheActionAsksForACopy(t *testing.T) {
	t.Parallel()
	action, discovery := onlyActionOf(t, v1alpha1.DatabaseCopyKind)
	fresh := &v1alpha1.DatabaseCopy{
		ObjectMeta: metav1.ObjectMeta{Name: "staging"}, Spec: v1alpha1.DatabaseCopySpec{From: v1alpha1.RestoreSource{BackupRef: "orders"}},
		Status: v1alpha1.DatabaseCopyStatus{Rows: 1},
	}
	assert.Equal(t, map[string]offer{action.Name: {}}, runLua[map[string]offer](t, discovery, fresh))
	_, err := time.Parse(time.RFC3339, runLua[*v1alpha1.DatabaseCopy](t, action.Script, fresh).Annotations[v1alpha1.CopyNowAnnotation])
	require.NoError(t, err)
}

func TestTheActionStartsOneRun(t *testing.T) {
	t.Parallel()
	action, discovery := onlyActionOf(t, v1alpha1.DatabaseBackupKind)
	s, fresh := newBackup(t)
	require.Empty(t, fresh.Annotations)
	asked := runLua[*v1alpha1.DatabaseBackup](t, action.Script, withoutManagedFields(fresh)).Annotations[v1alpha1.BackupNowAnnotation]
	_, err := time.Parse(time.RFC3339, asked)
	require.NoError(t, err, "each use must give a new value")

	passChecks(s)
	before := withoutManagedFields(s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled"))
	s.NoNewJob(jobs.RoleRun)
	assert.Equal(t, map[string]offer{action.Name: {}}, runLua[map[string]offer](t, discovery, before))

	after := runLua[*v1alpha1.DatabaseBackup](t, action.Script, before)
	require.NoError(t, s.Patch(t.Context(), after, client.MergeFrom(before)))
	assert.Equal(t, before.Generation, after.Generation, "the spec must stay in sync")
	s.Finish(s.NextJob(jobs.RoleRun), passed())
	s.Await(v1alpha1.ProgressingCondition, metav1.ConditionFalse, "Idle")

	// Flux takes away annotations that kubectl set.
	s.MergePatch(`{"metadata":{"annotations":null}}`)
	s.NoNewJob(jobs.RoleRun)
}

// withoutManagedFields drops the empty maps that Lua would turn into lists. Argo CD turns them back.
func withoutManagedFields(b *v1alpha1.DatabaseBackup) *v1alpha1.DatabaseBackup {
	b.ManagedFields = nil
	return b
}

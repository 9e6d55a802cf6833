package gitops_test

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/clusterreader"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/tests/gitops"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// Both examples apply the operator's own objects, so they run alone.
func TestTheExamplesAreDeliveredInOrderAndDoNotDrift(t *testing.T) {
	for tool, stagesOf := range map[string]func(*testing.T) []gitops.Objects{"flux": fluxStages, "argocd": argoStages} {
		t.Run(tool, func(t *testing.T) {
			d := newDelivery(t, tool)
			stages := stagesOf(t)
			assertOrder(t, stages, "CustomResourceDefinition /databasebackups.holdfast.dev", "Secret shop/orders-app",
				"DatabaseBackup shop/orders", "Deployment shop/shop")
			assertOrder(t, stages, "Deployment holdfast-system/holdfast", "StatefulSet shop/orders", "DatabaseBackup shop/orders")
			for _, stage := range stages {
				d.deliver(stage)
			}

			// The finalizer is the operator's one write to the resource itself, which must respell nothing.
			d.MergePatch(`{"spec":{"deletionPolicy":"Delete"}}`)
			kubeenv.Eventually(t, func() bool { return len(d.Resource().Finalizers) > 0 })
			d.Settle()
			for _, stage := range stages {
				for _, entry := range d.apply(stage).Entries {
					assert.Equal(t, ssa.UnchangedAction, entry.Action, entry.Subject)
				}
			}
		})
	}
}

func assertOrder(t *testing.T, stages []gitops.Objects, ids ...string) {
	t.Helper()
	last := -1
	for _, id := range ids {
		at := slices.IndexFunc(stages, func(stage gitops.Objects) bool {
			return slices.ContainsFunc(stage, func(obj *unstructured.Unstructured) bool { return gitops.IDOf(obj) == id })
		})
		require.Greater(t, at, last, id)
		last = at
	}
}

// A Database needs a kubelet, so only its order is tried here.
func TestFluxDeliversTheBlogAfterTheCRDs(t *testing.T) {
	t.Parallel()
	assertOrder(t, fluxChain(t, "blog.yaml"), "CustomResourceDefinition /databases.holdfast.dev", "Database blog/blog-db")
}

func fluxStages(t *testing.T) []gitops.Objects { return fluxChain(t, "shop.yaml") }

// fluxChain follows dependsOn from the operator through a file's Kustomizations, and puts the chart in its HelmRelease's place.
func fluxChain(t *testing.T, file string) []gitops.Objects {
	t.Helper()
	after := map[string]kustomizev1.Kustomization{}
	for _, file := range []string{"holdfast.yaml", file} {
		for _, obj := range gitops.Load(t, "examples/flux/clusters/production/"+file) {
			k, dependency := gitops.As[kustomizev1.Kustomization](t, obj), ""
			require.True(t, k.Spec.Wait, "without wait, dependsOn does not wait for health")
			for _, d := range k.Spec.DependsOn {
				dependency = d.Name
			}
			require.NotContains(t, after, dependency, "the Kustomizations must form one chain")
			after[dependency] = *k
		}
	}
	var stages []gitops.Objects
	for k, ok := after[""]; ok; k, ok = after[k.Name] {
		var stage gitops.Objects
		for _, obj := range gitops.Kustomize(t, path.Join("examples/flux", k.Spec.Path)) {
			switch obj.GetKind() {
			case sourcev1.OCIRepositoryKind:
			case helmv2.HelmReleaseKind:
				stage = append(stage, gitops.RenderChart(t, gitops.As[helmv2.HelmRelease](t, obj).Spec.Values.Raw)...)
			default:
				stage = append(stage, obj)
			}
		}
		stages = append(stages, stage)
	}
	require.Len(t, stages, len(after))
	return stages
}

// argoStages follows the root Application, and the sync waves at each level.
func argoStages(t *testing.T) []gitops.Objects {
	t.Helper()
	root := gitops.As[gitops.Application](t, gitops.Load(t, "examples/argocd/root.yaml")[0])
	var apps gitops.Objects
	for _, file := range gitops.YAMLFilesUnder(t, path.Join("examples/argocd", root.Spec.Source.Path)) {
		apps = append(apps, gitops.Load(t, file)...)
	}
	var stages []gitops.Objects
	for _, obj := range slices.Concat(waves(t, apps)...) {
		if source := gitops.As[gitops.Application](t, obj).Spec.Source; source.Chart != "" {
			stages = append(stages, gitops.RenderChart(t, source.Helm.ValuesObject))
		} else {
			stages = append(stages, waves(t, gitops.Kustomize(t, path.Join("examples/argocd", source.Path)))...)
		}
	}
	return stages
}

func waves(t *testing.T, list gitops.Objects) []gitops.Objects {
	t.Helper()
	byWave := map[int]gitops.Objects{}
	for _, obj := range list {
		wave, err := strconv.Atoi(cmp.Or(obj.GetAnnotations()["argocd.argoproj.io/sync-wave"], "0"))
		require.NoError(t, err)
		byWave[wave] = append(byWave[wave], obj)
	}
	var ordered []gitops.Objects
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		ordered = append(ordered, byWave[wave])
	}
	return ordered
}

// delivery applies an example with Flux's library, to the fixture's namespace in place of shop.
type delivery struct {
	*backupFixture
	manager *ssa.ResourceManager
}

func newDelivery(t *testing.T, owner string) delivery {
	t.Helper()
	s := controllertest.NewFixture(t, "databasebackups", &v1alpha1.DatabaseBackup{})
	poller := polling.NewStatusPoller(s, s.RESTMapper(), polling.Options{
		ClusterReaderFactory: engine.ClusterReaderFactoryFunc(clusterreader.NewDirectClusterReader),
	})
	return delivery{s, ssa.NewResourceManager(s.Client, poller, ssa.Owner{Field: owner, Group: "test.holdfast.dev"})}
}

func (d delivery) apply(stage gitops.Objects) *ssa.ChangeSet {
	d.T.Helper()
	for _, obj := range stage {
		if obj.GetNamespace() == "shop" {
			obj.SetNamespace(d.Key.Namespace)
		} else if gitops.IDOf(obj) == "Namespace /shop" {
			obj.SetName(d.Key.Namespace)
		}
	}
	require.NoError(d.T, normalize.UnstructuredList(stage))
	options := ssa.DefaultApplyOptions()
	options.WaitInterval = controllertest.PollInterval
	changes, err := d.manager.ApplyAllStaged(d.T.Context(), stage, options)
	require.NoError(d.T, err)
	return changes
}

func (d delivery) deliver(stage gitops.Objects) {
	d.T.Helper()
	set := d.apply(stage).ToObjMetadataSet()
	wait := func(timeout time.Duration) error {
		return d.manager.WaitForSet(set, ssa.WaitOptions{Interval: controllertest.PollInterval, Timeout: timeout, FailFast: true})
	}
	for _, obj := range stage {
		switch obj.GetKind() {
		case "Deployment":
			d.rollOutDeployment(client.ObjectKeyFromObject(obj))
		case "StatefulSet":
			d.rollOutStatefulSet(client.ObjectKeyFromObject(obj))
		case v1alpha1.DatabaseBackupKind:
			require.Error(d.T, wait(time.Second), "an unchecked backup must hold the next stage")
			passChecks(d.backupFixture)
		}
	}
	require.NoError(d.T, wait(controllertest.WaitTimeout))
}

func (d delivery) rollOutDeployment(key client.ObjectKey) {
	var w appsv1.Deployment
	require.NoError(d.T, d.Get(d.T.Context(), key, &w))
	d.admit(key, w.Spec.Template.Spec)
	n := *w.Spec.Replicas
	w.Status = appsv1.DeploymentStatus{
		ObservedGeneration: w.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	require.NoError(d.T, d.Status().Update(d.T.Context(), &w))
}

func (d delivery) rollOutStatefulSet(key client.ObjectKey) {
	var w appsv1.StatefulSet
	require.NoError(d.T, d.Get(d.T.Context(), key, &w))
	pod := w.Spec.Template.Spec.DeepCopy()
	for _, claim := range w.Spec.VolumeClaimTemplates {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: claim.Name})
	}
	d.admit(key, *pod)
	n := *w.Spec.Replicas
	w.Status = appsv1.StatefulSetStatus{ObservedGeneration: w.Generation, Replicas: n, UpdatedReplicas: n,
		ReadyReplicas: n, CurrentReplicas: n}
	require.NoError(d.T, d.Status().Update(d.T.Context(), &w))
}

// admit fails unless Pod Security would let a workload have its pods.
func (d delivery) admit(key client.ObjectKey, spec corev1.PodSpec) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: *spec.DeepCopy()}
	require.NoError(d.T, d.Create(d.T.Context(), pod, client.DryRunAll))
}

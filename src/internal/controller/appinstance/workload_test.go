package appinstance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestAnImageAloneGivesADeploymentThatHeals(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.apply(v1alpha1.AppInstanceSpec{Image: "shop:1"})
	s.Await(v1alpha1.ReconcilingCondition, metav1.ConditionTrue, reasonRollingOut)
	d := s.rollOut("shop:1")
	assert.NoError(t, s.Create(t.Context(), &corev1.Pod{ObjectMeta: s.meta("restricted"), Spec: d.Spec.Template.Spec}, client.DryRunAll))
	assert.Regexp(t, `orders +True +1 +1 +shop:1`, s.Table("appinst"))
	scale := &autoscalingv1.Scale{}
	require.NoError(t, s.SubResource("scale").Get(t.Context(), s.Resource(), scale))
	assert.Equal(t, metav1.FormatLabelSelector(d.Spec.Selector), scale.Status.Selector)

	before := len(s.RequestsIn(s.Key.Namespace))
	s.Settle()
	for _, request := range s.RequestsIn(s.Key.Namespace)[before:] {
		assert.Equal(t, "GET", request.Method, request.Path)
	}

	d.Spec.Template.Spec.Containers[0].Image, d.Spec.Template.Annotations[controller.RestartedAtAnnotation] = "tampered", "noon"
	require.NoError(t, s.Update(t.Context(), d))
	d = s.runs("shop:1")
	assert.Equal(t, "noon", d.Spec.Template.Annotations[controller.RestartedAtAnnotation])

	d.Status.ObservedGeneration = d.Generation
	d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse,
		Reason: "ProgressDeadlineExceeded"}}
	require.NoError(t, s.Status().Update(t.Context(), d))
	s.stalled(reasonRolloutFailed)
}

func TestAPortAddsAServiceAndNoForeignOneIsAdopted(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	service := &corev1.Service{ObjectMeta: s.meta(s.Key.Name), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 1}}}}
	require.NoError(t, s.Create(t.Context(), service))
	s.apply(v1alpha1.AppInstanceSpec{Image: "shop:1", Port: 8080})
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, string(controller.NameTaken))
	require.NoError(t, s.Delete(t.Context(), service))

	d := s.rollOut("shop:1")
	require.NoError(t, s.Get(t.Context(), s.Key, service))
	assert.Subset(t, d.Spec.Template.Labels, service.Spec.Selector)
	assert.EqualValues(t, 8080, service.Spec.Ports[0].Port)
	assert.EqualValues(t, 8080, d.Spec.Template.Spec.Containers[0].ReadinessProbe.TCPSocket.Port.IntVal)
	s.MergePatch(`{"spec":{"port":null}}`)
	s.AwaitGone(service)
}

func TestOnlyNewCredentialsDisturbTheApplication(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.apply(v1alpha1.AppInstanceSpec{Image: "shop:1", ClusterRef: "db"})
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound)
	assert.Error(t, s.Get(t.Context(), s.Key, &appsv1.Deployment{}))
	s.playDatabase("db-0", "1")
	first := s.rollOut("shop:1")

	db := s.playDatabase("", "1")
	s.Settle()
	assert.True(t, conditions.IsReady(s.Resource()))
	require.NoError(t, s.Delete(t.Context(), db))
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, jobs.DatabaseNotFound)
	assert.Equal(t, first.Generation, s.runs("shop:1").Generation)

	s.playDatabase("db-1", "2")
	s.awaitDeployment(func(c *assert.CollectT, d *appsv1.Deployment) { assert.Equal(c, first.Generation+1, d.Generation) })
}

func TestAUserOrAPoolerThatTheDatabaseLacksIsNamedAndReplacesNoPod(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	db := s.playDatabase("db-0", "1")
	s.apply(v1alpha1.AppInstanceSpec{Image: "shop:1", ClusterRef: "db"})
	first := s.rollOut("shop:1")
	declare := func(spec string) {
		require.NoError(t, s.Patch(t.Context(), db, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`))))
	}

	s.MergePatch(`{"spec": {"user": "Web app", "pooler": true}}`)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, reasonNoPooler)
	declare(`{"pooler": {}}`)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, reasonNoSuchUser)
	declare(`{"users": [{"name": "Web app", "secretName": "web"}]}`)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotReady)
	assert.Equal(t, first.Generation, s.runs("shop:1").Generation)

	for _, revision := range []string{"a", "b"} {
		jobstest.PlayDatabase(t, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Primary: "db-0",
			Users: []v1alpha1.UserStatus{{Name: "Web app", SecretName: "web", Revision: revision}}})
		s.awaitDeployment(func(c *assert.CollectT, d *appsv1.Deployment) {
			assert.Equal(c, revision, d.Spec.Template.Annotations[credentialsAnnotation])
			url := seq.Find(d.Spec.Template.Spec.Containers[0].Env, func(e corev1.EnvVar) bool { return e.Name == "DATABASE_URL" }).ValueFrom.SecretKeyRef
			assert.Equal(c, "web pooler-uri", url.Name+" "+url.Key)
		})
	}
}

func TestARolloutNeverWaitsForAClaimThatItsOldPodHolds(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.apply(v1alpha1.AppInstanceSpec{Image: "shop:1"})
	for name, c := range map[string]struct {
		mode     corev1.PersistentVolumeAccessMode
		oneNode  bool
		strategy appsv1.DeploymentStrategyType
	}{
		"shared":   {corev1.ReadWriteMany, false, appsv1.RollingUpdateDeploymentStrategyType},
		"one-node": {corev1.ReadWriteOnce, true, appsv1.RollingUpdateDeploymentStrategyType},
		"one-pod":  {corev1.ReadWriteOncePod, false, appsv1.RecreateDeploymentStrategyType},
	} {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.meta(name), Spec: controller.ClaimSpec(resource.MustParse("1Gi"), "")}
		claim.Spec.AccessModes[0] = c.mode
		require.NoError(t, s.Create(t.Context(), claim))
		s.MergePatch(fmt.Sprintf(`{"spec": {"image": %q, "volumes": [{"mountPath": "/a", "claimName": %[1]q, "subPath": "a"},
			{"mountPath": "/b", "claimName": %[1]q, "subPath": "b"}]}}`, name))
		d := s.runs(name)
		assert.Equal(t, c.strategy, d.Spec.Strategy.Type, name)
		assert.Equal(t, c.oneNode, d.Spec.Template.Spec.Affinity != nil, name)
		assert.Len(t, d.Spec.Template.Spec.Volumes, 1)
	}
}

func TestAnOrdinaryImageMayBeRootAndGetsItsEnginesVariables(t *testing.T) {
	t.Parallel()
	s := reconcileState{AppInstance: &v1alpha1.AppInstance{Status: v1alpha1.AppInstanceStatus{Database: &v1alpha1.BoundDatabase{Name: "db", Engine: "mysql"}}}}
	pod := s.deployment("").Spec.Template.Spec
	assert.Nil(t, pod.SecurityContext.RunAsNonRoot)
	assert.Nil(t, pod.SecurityContext.RunAsUser)
	assert.Nil(t, pod.Containers[0].SecurityContext)
	assert.True(t, slices.ContainsFunc(pod.Containers[0].Env, func(e corev1.EnvVar) bool {
		return e.Name == "MYSQL_PWD" && e.ValueFrom.SecretKeyRef.Name == "db-app"
	}))
}

func TestTheExampleIsAcceptedAndMistakesAreNot(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	example, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "appinstance.yaml"))
	require.NoError(t, err)
	for _, obj := range kubeenv.DecodeAll(t, example) {
		obj.SetNamespace(s.Key.Namespace)
		assert.NoError(t, s.Create(t.Context(), obj, client.DryRunAll))
	}
	s.apply(v1alpha1.AppInstanceSpec{Image: "shop:1"})
	s.AssertValidation(map[string]string{
		"replicas: 0":  "",
		"user: web":    "need a clusterRef",
		"pooler: true": "need a clusterRef",
		"clusterRef: db, user: web, pooler: true":                                   "",
		"volumes: [{mountPath: /a}]":                                                "exactly one of",
		"volumes: [{mountPath: /a, secretName: a, claimName: b}]":                   "exactly one of",
		"volumes: [{mountPath: a, secretName: a}]":                                  "mountPath",
		"volumes: [{mountPath: /a, secretName: a}, {mountPath: /a, secretName: b}]": "Duplicate",
		"replicas: -1":                                       "replicas",
		"pod: {image: other}":                                "use image",
		"readinessPath: /healthz":                            "needs a port",
		"migrate: {command: [a]}":                            "backupRef",
		"migrate: {command: [], backupRef: b}":               "command",
		"migrate: {command: [a], backupRef: b, timeout: 0s}": "positive duration",
		"migrate: {command: [a], backupRef: b, timeout: 1d}": "in h, m and s",
	})
}

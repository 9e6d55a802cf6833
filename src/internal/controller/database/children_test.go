package database

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, _ *jobs.Runner) error { return Setup(mgr, clock.RealClock{}, testConfig) })
}

// fixture has no kubelet, so its pods have no address and nothing is polled.
type fixture struct {
	*controllertest.Fixture[*v1alpha1.Database]
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	return fixture{controllertest.NewFixture(t, "databases", &v1alpha1.Database{})}
}

func (s fixture) manifest() *v1alpha1.Database {
	db := newState().Database
	db.Namespace, db.Name, db.Spec.Database, db.Spec.Owner = s.Key.Namespace, s.Key.Name, "", ""
	return db
}

func (s fixture) start() {
	s.T.Helper()
	s.startWith(s.manifest())
}

func (s fixture) startWith(db *v1alpha1.Database) {
	s.T.Helper()
	require.NoError(s.T, s.Create(s.T.Context(), db))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Creating")
}

func read[T client.Object](s fixture, name string, into T) T {
	s.T.Helper()
	require.NoError(s.T, s.Get(s.T.Context(), client.ObjectKey{Namespace: s.Key.Namespace, Name: name}, into))
	return into
}

// addMember does what the StatefulSet's controller would. Pod Security must admit the pod.
func (s fixture) addMember(name string) (*corev1.Pod, *corev1.PersistentVolumeClaim) {
	s.T.Helper()
	set := read(s, "orders", &appsv1.StatefulSet{})
	claim := set.Spec.VolumeClaimTemplates[0].DeepCopy()
	claim.Namespace, claim.Name = set.Namespace, cluster.ClaimName(name)
	require.NoError(s.T, s.Create(s.T.Context(), claim))
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Namespace, pod.Name = set.Namespace, name
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: cluster.DataVolume, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}})
	require.NoError(s.T, s.Create(s.T.Context(), pod))
	return pod, claim
}

func (s fixture) patch(obj client.Object, patch string) {
	s.T.Helper()
	require.NoError(s.T, s.Patch(s.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s fixture) owned() []client.Object {
	s.T.Helper()
	return []client.Object{
		read(s, "orders", &appsv1.StatefulSet{}), read(s, "orders", &policyv1.PodDisruptionBudget{}),
		read(s, "orders-rw", &corev1.Service{}), read(s, "orders-ro", &corev1.Service{}), read(s, "orders-members", &corev1.Service{}),
		read(s, "orders-members", &corev1.ServiceAccount{}), read(s, "orders-members", &rbacv1.Role{}),
		read(s, "orders-members", &rbacv1.RoleBinding{}),
		read(s, "orders-app", &corev1.Secret{}), read(s, "orders-tls", &corev1.Secret{}), read(s, "orders-ca", &corev1.ConfigMap{}),
	}
}

func (s fixture) retained() []client.Object {
	s.T.Helper()
	return []client.Object{read(s, "orders-record", &corev1.ConfigMap{}),
		read(s, "orders-credentials", &corev1.Secret{}), read(s, "orders-ca", &corev1.Secret{})}
}

func (s fixture) deleteAll(objects ...client.Object) {
	s.T.Helper()
	for _, obj := range objects {
		require.NoError(s.T, s.Delete(s.T.Context(), obj))
	}
}

func TestTheAPIRefusesWhatCannotWork(t *testing.T) {
	s := newFixture(t)
	s.start()
	causes := map[string]string{
		`version: "17.2", replicas: 9, storage: 1024Mi`:           "",
		`parameters: {work_mem: 8MB, wal_level: logical, a.b: c}`: "",
		`engine: mysql`:                         "cannot be changed",
		`engine: mariadb`:                       "Unsupported value",
		`version: "8.4"`:                        "from 14 to 18",
		`version: "13"`:                         "from 14 to 18",
		`version: "18"`:                         "",
		`replicas: 0`:                           "greater than or equal to 1",
		`replicas: 10`:                          "less than or equal to 9",
		`storage: 512Mi`:                        "cannot shrink",
		`storageClassName: fast`:                "cannot be changed",
		`database: other`:                       "cannot be changed",
		`database: template1`:                   "the server's own",
		`owner: other`:                          "cannot be changed",
		`owner: postgres`:                       "reserved",
		`owner: pg_monitor`:                     "reserved",
		`owner: holdfast_backup`:                "reserved",
		`parameters: {WAL_LEVEL: Minimal}`:      "replica or logical",
		`parameters: {"a b": c}`:                "a name must be",
		`parameters: {a: "b\nfsync = off"}`:     "should match",
		`pod: {serviceAccountName: other}`:      "cannot be set",
		`pod: {env: [{name: HOLDFAST_MEMBER}]}`: "set by the operator",
	}
	for _, name := range contract.ReservedPostgresParameters {
		causes["parameters: {"+strings.ToUpper(name)+": x}"] = "Holdfast sets these itself"
	}
	s.AssertValidation(causes)

	for name, valid := range map[string]bool{strings.Repeat("a", 40): true, strings.Repeat("a", 41): false, "a.b": false, "1a": false} {
		db := s.manifest()
		db.Name = name
		if err := s.Create(t.Context(), db, client.DryRunAll); valid {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "at most 40", name)
		}
	}
}

func TestTheAPIReservesTheParametersThatTheAgentIgnores(t *testing.T) {
	s := newFixture(t)
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	require.NoError(t, s.Get(t.Context(), client.ObjectKey{Name: "databases.holdfast.dev"}, crd))
	list := regexp.MustCompile(`k\.lowerAscii\(\) in \['(.*?)'\]`).FindStringSubmatch(fmt.Sprint(crd.Object["spec"]))
	require.NotNil(t, list)
	assert.ElementsMatch(t, contract.ReservedPostgresParameters, strings.Split(list[1], "','"))
	assert.Contains(t, fmt.Sprint(crd.Object["spec"]), "k.lowerAscii().matches('"+contract.ReservedMySQLParameters+"')")
}

func TestChildrenComeBackAndAnIdleDatabaseWritesNothing(t *testing.T) {
	s := newFixture(t)
	s.start()
	assert.Equal(t, &v1alpha1.Binding{Name: "orders-app"}, s.Resource().Status.Binding)
	assert.Regexp(t, `orders +Creating +3 +0 `, s.Table("db"))
	app := read(s, "orders-app", &corev1.Secret{})
	assert.Equal(t, fmt.Sprintf("postgresql://app:%s@orders-rw.%s.svc:5432/app?sslmode=require",
		app.Data["password"], s.Key.Namespace), string(app.Data["uri"]))
	wanted := app.DeepCopy().Data

	for _, child := range s.owned() {
		assert.True(t, metav1.IsControlledBy(child, s.Resource()), child.GetName())
		s.deleteAll(child)
		if _, unwatched := child.(*corev1.Secret); unwatched {
			s.Settle()
		}
		kubeenv.Eventually(t, func() bool { return s.Get(t.Context(), client.ObjectKeyFromObject(child), child) == nil })
	}
	s.patch(s.owned()[0], `{"spec": {"replicas": 1}}`)
	s.patch(read(s, "orders-rw", &corev1.Service{}), `{"spec": {"selector": {"holdfast.dev/role": null}}}`)
	s.patch(app, `{"stringData": {"host": "elsewhere"}}`)
	s.patch(read(s, "orders-tls", &corev1.Secret{}), `{"stringData": {"tls.crt": "junk"}}`)
	s.Settle()
	kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.EqualValues(c, 3, *read(s, "orders", &appsv1.StatefulSet{}).Spec.Replicas)
		assert.Equal(c, "primary", read(s, "orders-rw", &corev1.Service{}).Spec.Selector[v1alpha1.RoleLabel])
		assert.Equal(c, wanted, read(s, "orders-app", &corev1.Secret{}).Data)
		assert.Contains(c, string(read(s, "orders-tls", &corev1.Secret{}).Data["tls.crt"]), "BEGIN CERTIFICATE")
	})

	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Creating")
	before := len(s.RequestsIn(s.Key.Namespace))
	s.Settle()
	for _, request := range s.RequestsIn(s.Key.Namespace)[before:] {
		assert.Equal(t, "GET", request.Method, request.Path)
	}
}

func TestLosingARetainedSecretLocksNoClientOut(t *testing.T) {
	s := newFixture(t)
	s.start()
	before, leaf := read(s, "orders-app", &corev1.Secret{}).Data, read(s, "orders-tls", &corev1.Secret{}).Data["tls.crt"]
	s.deleteAll(s.retained()[1:]...)
	s.Settle()
	assert.Equal(t, before["password"], read(s, "orders-credentials", &corev1.Secret{}).Data[contract.OwnerAccount.PasswordKey()])
	assert.Contains(t, string(read(s, "orders-ca", &corev1.Secret{}).Data["ca.crt"]), string(before["ca.crt"]))
	assert.Equal(t, leaf, read(s, "orders-tls", &corev1.Secret{}).Data["tls.crt"])
}

func TestPodsAreLabelledExplainedAndReplaced(t *testing.T) {
	s := newFixture(t)
	s.start()
	pod, _ := s.addMember("orders-1")
	s.patch(pod, `{"metadata": {"labels": {"holdfast.dev/role": "primary"}}}`)
	kubeenv.Eventually(t, func() bool { return read(s, pod.Name, &corev1.Pod{}).Labels[v1alpha1.RoleLabel] == "" })

	pod = read(s, pod.Name, &corev1.Pod{})
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: controller.MainContainer,
		Image: "postgres:17", State: controllertest.Unpullable}}
	require.NoError(t, s.Status().Update(t.Context(), pod))
	assert.Contains(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "ImagePullBackOff").Status.Summary, "manifest unknown")
	s.MergePatch(`{"spec": {"version": "17.1"}}`)
	set := &appsv1.StatefulSet{}
	kubeenv.Eventually(t, func() bool { return read(s, "orders", set).Spec.Template.Spec.Containers[0].Image == "postgres:17.1" })
	s.Settle()
	read(s, pod.Name, &corev1.Pod{}) // It stays until the StatefulSet's controller would make the right one.
	set.Status.ObservedGeneration = set.Generation
	require.NoError(t, s.Status().Update(t.Context(), set))
	s.AwaitGone(pod)

	pod, claim := s.addMember("orders-2")
	require.NoError(t, s.Delete(t.Context(), claim))
	s.AwaitGone(pod)
}

func TestTheStatefulSetKeepsASurvivorOfAnyNumber(t *testing.T) {
	s := newFixture(t)
	s.start()
	_, survivor := s.addMember("orders-2")
	awaitOrdinals := func(want string) {
		kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
			spec := read(s, "orders", &appsv1.StatefulSet{}).Spec
			assert.Equal(c, want, fmt.Sprint(*spec.Replicas, " from ", cmp.Or(spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start))
		})
	}
	s.MergePatch(`{"spec": {"replicas": 1}}`)
	s.Settle()
	alone := fmt.Sprintf(`{"data": {%q: %q}}`, contract.RecordKey, failover.New([]string{"orders-2"}).Encode())
	s.patch(read(s, "orders-record", &corev1.ConfigMap{}), alone)
	awaitOrdinals("1 from 2")
	s.MergePatch(`{"spec": {"replicas": 2}}`)
	awaitOrdinals("2 from 1")
	s.MergePatch(`{"spec": {"replicas": 3}}`)
	awaitOrdinals("3 from 0")

	s.MergePatch(`{"spec": {"replicas": 1}}`)
	s.deleteAll(read(s, "orders-record", &corev1.ConfigMap{}))
	awaitOrdinals("1 from 2")
	assert.Nil(t, read(s, survivor.Name, survivor).DeletionTimestamp)
}

func TestWhatIsForeignIsNeverAdopted(t *testing.T) {
	for name, foreign := range map[string]client.Object{
		"orders-credentials": &corev1.Secret{},
		"orders-record":      &corev1.ConfigMap{},
		"orders-members":     &corev1.ServiceAccount{},
		"data-orders-1":      &corev1.PersistentVolumeClaim{Spec: newState().builder(testConfig.Pods).StatefulSet([]string{"orders-0"}).Spec.VolumeClaimTemplates[0].Spec},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			foreign.SetNamespace(s.Key.Namespace)
			foreign.SetName(name)
			require.NoError(t, s.Create(t.Context(), foreign))
			version := foreign.GetResourceVersion()
			db := s.manifest()
			db.Spec.DeletionPolicy = v1alpha1.DeletionDelete
			require.NoError(t, s.Create(t.Context(), db))
			assert.Contains(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "NameTaken").Status.Summary, name)
			assert.True(t, apierrors.IsNotFound(s.Get(t.Context(), s.Key, &appsv1.StatefulSet{})))

			require.NoError(t, s.Delete(t.Context(), db))
			s.AwaitGone(db)
			assert.Equal(t, version, read(s, name, foreign).GetResourceVersion())
		})
	}
}

func TestTheSameManifestFindsWhatWasRetained(t *testing.T) {
	s := newFixture(t)
	s.start()
	_, claim := s.addMember("orders-0")
	before := s.retained()
	for _, obj := range append(s.retained(), claim) {
		assert.Empty(t, obj.GetOwnerReferences(), obj.GetName())
		assert.NotContains(t, obj.GetLabels(), "app.kubernetes.io/instance")
	}
	garbage := s.owned()
	s.deleteAll(s.Resource())

	other := s.manifest()
	other.Spec.Owner = "another"
	require.NoError(t, s.Create(t.Context(), other))
	assert.Contains(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "DataMismatch").Status.Summary, "and owner app,")
	s.deleteAll(append(garbage, other)...)

	s.start()
	assert.Equal(t, before, s.retained())
}

func TestVolumesWithoutARecordStallWithAllTheirPods(t *testing.T) {
	s := newFixture(t)
	s.start()
	s.addMember("orders-0")
	s.addMember("orders-2")
	require.NoError(t, s.Delete(t.Context(), s.retained()[0]))
	s.MergePatch(`{"spec": {"replicas": 1}}`)
	db := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "RecordMissing")
	assert.Equal(t, v1alpha1.DatabaseStalled, db.Status.Phase)
	assert.EqualValues(t, 3, *read(s, "orders", &appsv1.StatefulSet{}).Spec.Replicas)
	assert.False(t, cluster.Deleting(read(s, "data-orders-2", &corev1.PersistentVolumeClaim{})))
}

func TestDeleteRemovesTheVolumesAndThenTheRest(t *testing.T) {
	s := newFixture(t)
	s.start()
	_, claim := s.addMember("orders-0")
	s.MergePatch(`{"spec": {"deletionPolicy": "Delete"}}`)
	kubeenv.Eventually(t, func() bool { return len(s.Resource().Finalizers) > 0 })
	db := s.Resource()
	require.NoError(t, s.Delete(t.Context(), db))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.DeletingReason)
	retained := s.retained()

	s.patch(claim, `{"metadata": {"finalizers": null}}`)
	for _, obj := range append(retained, claim, db) {
		s.AwaitGone(obj)
	}
}

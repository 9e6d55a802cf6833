package database

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestTheAPIRefusesDeclarationsThatCannotWork(t *testing.T) {
	s := newFixture(t)
	s.start()
	var users, databases, access []string
	for i := range 64 {
		databases = append(databases, fmt.Sprintf("{name: d%062d, owner: u%062d}", i, 63))
		access = append(access, fmt.Sprintf("{database: d%062d, level: Owner}", i))
	}
	for i := range 64 {
		users = append(users, fmt.Sprintf("{name: u%062d, access: [%s]}", i, strings.Join(access[48:], ", ")))
	}
	s.AssertValidation(map[string]string{
		"users: [" + strings.Join(users, ", ") + "], databases: [" + strings.Join(databases, ", ") + "]": "",

		`users: [{name: "O'Brien \"x\"", secretName: a, access: [{database: app, level: ReadOnly}]}]`: "",
		`databases: [{name: app, extensions: [uuid-ossp]}, {name: "my db", owner: app}]`:              "",

		`users: [{name: Web}]`:                                            "no DNS label",
		`users: [{name: app}]`:                                            "cannot have spec.owner",
		`users: [{name: a}, {name: a}]`:                                   "Duplicate",
		`users: [{name: postgres}]`:                                       "reserved",
		`users: [{name: holdfast_backup, secretName: a}]`:                 "reserved",
		`users: [{name: "a ", secretName: a}]`:                            "should match",
		`users: [{name: "a\nb", secretName: a}]`:                          "should match",
		`users: [{name: ` + strings.Repeat("é", 32) + `, secretName: a}]`: "63 bytes",
		`users: [{name: a, access: [{database: typo, level: Owner}]}]`:    "access must name",
		`users: [{name: a, access: [{database: app, level: Admin}]}]`:     "Unsupported value",
		`databases: [{name: a, owner: nobody}]`:                           "an owner must be",
		`users: [{name: a}], databases: [{name: app, owner: a}]`:          "always spec.owner",
		`databases: [{name: template1}]`:                                  "reserved",
		`autoGrow: {limit: 1Gi}`:                                          "",
		`autoGrow: {limit: 1G}`:                                           "less than storage",
		`pooler: {poolSize: 0}`:                                           "poolSize",
		`service: {sourceRanges: [10.0.0.0/8, "2001:db8::/32"]}`:          "",
		`service: {sourceRanges: [10.0.0.1]}`:                             "should match",
		`service: {type: NodePort, sourceRanges: [10.0.0.0/8]}`:           "only a LoadBalancer",
		`tls: {extraNames: [db.example.com, 10.0.0.1, "2001:db8::1"]}`:    "",
		`tls: {extraNames: ["https://db"]}`:                               "should match",
	})
}

func TestAUsersSecretFollowsItsLogin(t *testing.T) {
	s := newFixture(t)
	s.start()
	require.NoError(t, s.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "theirs"}}))
	const name, database = `O'Brien: "x"@y`, "a/b? c#%"
	s.MergePatch(fmt.Sprintf(`{"spec": {"databases": [{"name": %q, "owner": %q}], "users": [{"name": %[2]q, "secretName": "first"},
		{"name": "early"}, {"name": "foreign", "secretName": "theirs"}, {"name": "greedy", "secretName": "orders-app"}]}}`, database, name))
	s.Settle()
	// No primary reports a login here, so the status is played.
	require.NoError(t, s.Status().Patch(t.Context(), s.Resource(), client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"status": {"users": [{"name": %q}, {"name": "foreign"}, {"name": "greedy"}]}}`, name))))
	s.Settle()

	first := read(s, "first", &corev1.Secret{})
	uri, err := url.Parse(string(first.Data["uri"]))
	require.NoError(t, err)
	assert.Equal(t, []string{name, "/" + database}, []string{uri.User.Username(), uri.Path})
	assert.Equal(t, "app", string(read(s, "orders-app", &corev1.Secret{}).Data["username"]))
	assert.Empty(t, read(s, "theirs", &corev1.Secret{}).Data)
	assert.Error(t, s.Get(t.Context(), client.ObjectKey{Namespace: s.Key.Namespace, Name: "orders-user-early"}, &corev1.Secret{}))

	s.deleteAll(read(s, "orders-credentials", &corev1.Secret{}))
	s.Settle()
	s.MergePatch(fmt.Sprintf(`{"spec": {"users": [{"name": %q, "secretName": "second"}]}}`, name))
	s.AwaitGone(first)
	s.Settle()
	second := read(s, "second", &corev1.Secret{})
	assert.Equal(t, first.Data, second.Data, "the password outlasts the loss of the credentials")
	read(s, "theirs", &corev1.Secret{})

	s.MergePatch(`{"spec": {"users": null, "databases": null}}`)
	s.AwaitGone(second)
	kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Empty(c, s.Resource().Status.Users)
		assert.NotContains(c, read(s, "orders-record", &corev1.ConfigMap{}).Data[contract.RuntimeConfigKey], "declarations")
	})
}

func TestHealthyWaitsForWhatIsDeclared(t *testing.T) {
	missing := []contract.Problem{{Reason: contract.ExtensionMissing, Message: "no postgis"}}
	for name, c := range map[string]struct {
		reported   func(revision string) *contract.DeclaredStatus
		requireTLS bool
		want       v1alpha1.DatabasePhase
	}{
		"no report":       {func(string) *contract.DeclaredStatus { return nil }, false, v1alpha1.DatabaseUpdating},
		"an earlier spec": {func(string) *contract.DeclaredStatus { return &contract.DeclaredStatus{Problems: missing} }, false, v1alpha1.DatabaseUpdating},
		"a stale mount":   {func(r string) *contract.DeclaredStatus { return &contract.DeclaredStatus{Revision: r} }, false, v1alpha1.DatabaseUpdating},
		"a problem": {func(r string) *contract.DeclaredStatus {
			return &contract.DeclaredStatus{Revision: r, Problems: missing}
		},
			false, v1alpha1.DatabaseDegraded},
		"TLS is not required yet": {func(r string) *contract.DeclaredStatus {
			return &contract.DeclaredStatus{Revision: r, Logins: []string{"web"}}
		},
			true, v1alpha1.DatabaseUpdating},
		"done": {func(r string) *contract.DeclaredStatus {
			return &contract.DeclaredStatus{Revision: r, Logins: []string{"web"}}
		},
			false, v1alpha1.DatabaseHealthy},
	} {
		w := newHealthyCluster(3)
		w.Spec.Users, w.Spec.TLS.Required = []v1alpha1.DatabaseUser{{Name: "web"}}, c.requireTLS
		w.edit("orders-0", func(s *contract.Status) { s.Declared = c.reported(w.Declarations().Revision) })
		list := w.assessWith(health.OfDeclarations(w.Cluster, w.Observation))
		assert.Equal(t, c.want, w.Status.Phase, name)
		assert.True(t, meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition), name)
	}
}

func TestOnlyASpecThatNeedsItAsksForANewerAgent(t *testing.T) {
	protocol := func(change func(*v1alpha1.DatabaseSpec)) int {
		c := cluster.Cluster{Database: newState().Database}
		change(&c.Spec)
		return c.RuntimeConfig(&corev1.ConfigMap{}, c.InitialState()).Protocol()
	}
	assert.Zero(t, protocol(func(s *v1alpha1.DatabaseSpec) {
		s.AutoGrow, s.Service, s.TLS.ExtraNames, s.TLS.SecretName = &v1alpha1.AutoGrow{}, &v1alpha1.ExternalService{}, []string{"a"}, "b"
	}))
	assert.Equal(t, 1, protocol(func(s *v1alpha1.DatabaseSpec) { s.TLS.Required = true }))
	assert.Equal(t, 1, protocol(func(s *v1alpha1.DatabaseSpec) { s.Pooler = &v1alpha1.Pooler{} }))
}

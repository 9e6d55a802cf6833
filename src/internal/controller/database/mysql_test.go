package database

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

func (s fixture) mysql(version string) *v1alpha1.Database {
	db := s.manifest()
	db.Spec.Engine, db.Spec.Version = "mysql", version
	return db
}

func TestTheAPIRefusesWhatMySQLCannotDo(t *testing.T) {
	s := newFixture(t)
	s.startWith(s.mysql("8.4"))
	var most []string
	for i := range 128 {
		most = append(most, fmt.Sprintf("a%0126d: x", i))
	}
	causes := map[string]string{
		`version: "8.4.3"`: "",
		`parameters: {max_connections: "500", innodb_buffer_pool_size: 1G, fsync: x}`: "",
		"parameters: {" + strings.Join(most, ", ") + "}":                              "",

		`version: "8.0"`:  "must be 8.4 or 9",
		`version: "9"`:    "",
		`database: MySQL`: "reserved",
		`pooler: {}`:      "only postgres",
		`databases: [{name: a, extensions: [b]}]`:          "only postgres",
		`databases: [{name: Sys}]`:                         "reserved",
		`users: [{name: mysql.sys, secretName: a}]`:        "reserved",
		`users: [{name: ` + strings.Repeat("a", 33) + `}]`: "at most 32",
		`database: sys`:                  "reserved",
		`owner: root`:                    "reserved",
		`owner: holdfast_backup`:         "reserved",
		`parameters: {sync-binlog: "0"}`: "letters, digits and underscores",
		`parameters: {a.b: c}`:           "letters, digits and underscores",
	}
	for _, name := range []string{"SYNC_BINLOG", "loose_sync_binlog", "rpl_semi_sync_source_timeout", "skip_grant_tables", "port"} {
		causes["parameters: {"+name+": x}"] = "Holdfast sets these itself"
	}
	s.AssertValidation(causes)

	create := func(version, owner string) error {
		db := s.mysql(version)
		db.Name, db.Spec.Owner = "other", v1alpha1.SQLName(owner)
		return s.Create(t.Context(), db, client.DryRunAll)
	}
	for version, valid := range map[string]bool{"9": true, "9.1": true, "9.1.0": true,
		"8": false, "8.40": false, "9.": false, "17": false} {
		assert.Equal(t, valid, create(version, "") == nil, version)
	}
	assert.NoError(t, create("9", "postgres"))
	assert.NoError(t, create("9", strings.Repeat("a", 32)))
	assert.ErrorContains(t, create("9", strings.Repeat("a", 33)), "at most 32")
}

func TestAMySQLDatabaseHasItsOwnImagePortAndBinding(t *testing.T) {
	s := newFixture(t)
	s.startWith(s.mysql("8.4.3"))

	main := read(s, "orders", &appsv1.StatefulSet{}).Spec.Template.Spec.Containers[0]
	config, err := contract.Decode(main.Env[1].Value)
	require.NoError(t, err)
	assert.Equal(t, "mysql:8.4.3", main.Image)
	assert.Equal(t, "mysql", config.Engine)
	assert.EqualValues(t, 512<<20, config.MemoryBytes)
	assert.Equal(t, corev1.ContainerPort{Name: "mysql", ContainerPort: 3306, Protocol: corev1.ProtocolTCP}, main.Ports[0])
	for _, name := range []string{"orders-rw", "orders-ro", "orders-members"} {
		port := read(s, name, &corev1.Service{}).Spec.Ports[0]
		assert.Equal(t, "mysql 3306 3306", fmt.Sprintf("%s %d %d", port.Name, port.Port, port.TargetPort.IntVal), name)
	}

	app := read(s, "orders-app", &corev1.Secret{})
	assert.EqualValues(t, "servicebinding.io/mysql", app.Type)
	assert.Equal(t, []string{"mysql", "3306",
		fmt.Sprintf("mysql://app:%s@orders-rw.%s.svc:3306/app", app.Data["password"], s.Key.Namespace)},
		[]string{string(app.Data["type"]), string(app.Data["port"]), string(app.Data["uri"])})
}

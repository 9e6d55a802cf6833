package gitops

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func loadBundle(t *testing.T) *manifests.Bundle {
	t.Helper()
	bundle, err := manifests.GetBundleFromDir(filepath.Join(testenv.Root(t), "deploy", "olm", "bundle"))
	require.NoError(t, err)
	return bundle
}

func bundleAnnotations(t *testing.T) manifests.Annotations {
	t.Helper()
	var file manifests.AnnotationsFile
	require.NoError(t, yaml.Unmarshal(ReadFile(t, "deploy/olm/bundle/metadata/annotations.yaml"), &file))
	return file.Annotations
}

func TestTheBundleIsValid(t *testing.T) {
	t.Parallel()
	bundle := loadBundle(t)
	assert.Equal(t, "holdfast.v"+chartVersion(t), bundle.Name)
	assert.Len(t, bundle.V1CRDs, len(ChartKinds(t)))
	// AllValidators would call Docker.
	for _, result := range validation.DefaultBundleValidators.Validate(bundle.ObjectsToValidate()...) {
		assert.Empty(t, result.Errors, result.Name)
		assert.Empty(t, result.Warnings, result.Name)
	}
}

func TestTheBundleRunsTheChartsOperatorWithTheChartsRights(t *testing.T) {
	t.Parallel()
	install := loadBundle(t).CSV.Spec.InstallStrategy.StrategySpec
	require.Len(t, install.DeploymentSpecs, 1)
	rules, bound := map[string][]rbacv1.PolicyRule{}, map[string][]string{}
	for _, obj := range RenderChart(t, nil, "--api-versions=security.openshift.io/v1") {
		switch kind := obj.GetKind(); kind {
		case "Deployment":
			assert.Equal(t, As[appsv1.Deployment](t, obj).Spec.Template.Spec, install.DeploymentSpecs[0].Spec.Template.Spec)
		case "Role", "ClusterRole":
			rules[kind+obj.GetName()] = As[rbacv1.ClusterRole](t, obj).Rules
		case "RoleBinding", "ClusterRoleBinding":
			if As[rbacv1.RoleBinding](t, obj).Subjects[0].Kind != rbacv1.ServiceAccountKind {
				continue
			}
			role := As[rbacv1.RoleBinding](t, obj).RoleRef
			bound[kind] = append(bound[kind], role.Kind+role.Name)
		}
	}
	granted := func(by string) (list []rbacv1.PolicyRule) {
		for _, role := range bound[by] {
			list = slices.Concat(list, rules[role])
		}
		require.NotEmpty(t, list)
		return list
	}
	assert.ElementsMatch(t, granted("ClusterRoleBinding"), install.ClusterPermissions[0].Rules)
	assert.ElementsMatch(t, granted("RoleBinding"), install.Permissions[0].Rules)
}

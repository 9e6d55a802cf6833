// Package gitops tests deploy/, kustomize/, examples/ and the YAML in the docs, with the libraries of Flux, Argo CD
// and OLM and a real API server. The tests that also run the controllers are in src/internal/controller/gitops, and
// share this package's helpers.
package gitops

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// Objects are Kubernetes objects of any kinds.
type Objects = []*unstructured.Unstructured

// ReadFile takes a path from the repository's root, as do all these functions.
func ReadFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
	require.NoError(t, err)
	return data
}

// Load returns the objects in a YAML file.
func Load(t *testing.T, path string) Objects {
	t.Helper()
	return kubeenv.DecodeAll(t, ReadFile(t, path))
}

func decodeOutput(t *testing.T, input []byte, program string, args ...string) Objects {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = testenv.Root(t), bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return kubeenv.DecodeAll(t, out)
}

// Kustomize returns the objects that `kubectl kustomize` builds.
func Kustomize(t *testing.T, dir string) Objects {
	t.Helper()
	return decodeOutput(t, nil, filepath.Join(testenv.Bin(t, "kubernetes"), "kubectl"), "kustomize", dir)
}

// RenderChart fails if the values do not fit the chart's schema.
func RenderChart(t *testing.T, values []byte, flags ...string) Objects {
	t.Helper()
	args := []string{"template", "holdfast", "charts/holdfast", "--namespace=holdfast-system", "--no-hooks",
		"--skip-tests", "--values=-"}
	return decodeOutput(t, values, filepath.Join(testenv.Bin(t, "helm"), "helm"), append(args, flags...)...)
}

// As converts an object, and fails on a field that the type lacks.
func As[T any](t *testing.T, obj *unstructured.Unstructured) *T {
	t.Helper()
	typed := new(T)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, true), IDOf(obj))
	return typed
}

// IDOf returns an object's kind, namespace and name.
func IDOf(obj *unstructured.Unstructured) string {
	return obj.GetKind() + " " + obj.GetNamespace() + "/" + obj.GetName()
}

// ChartKinds returns the kinds that the chart has CRDs for.
func ChartKinds(t *testing.T) []string {
	t.Helper()
	var kinds []string
	for _, obj := range RenderChart(t, nil) {
		if obj.GetKind() == "CustomResourceDefinition" {
			kinds = append(kinds, As[apiextensionsv1.CustomResourceDefinition](t, obj).Spec.Names.Kind)
		}
	}
	require.NotEmpty(t, kinds)
	return kinds
}

func sourceTree(t *testing.T) fs.FS { return os.DirFS(testenv.Root(t)) }

// YAMLFilesUnder returns the YAML files in a directory and below it.
func YAMLFilesUnder(t *testing.T, dir string) []string {
	t.Helper()
	var files []string
	require.NoError(t, fs.WalkDir(sourceTree(t), dir, func(file string, _ fs.DirEntry, err error) error {
		if ext := path.Ext(file); ext == ".yaml" || ext == ".yml" {
			files = append(files, file)
		}
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

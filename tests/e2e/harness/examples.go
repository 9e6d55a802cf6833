//go:build e2e

package harness

import (
	"strings"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// ApplyExample applies a file of examples/, as it is, that has a Database and then its DatabaseBackup.
// It waits for neither.
func (n *Namespace) ApplyExample(file string) (*DB, *v1alpha1.DatabaseBackup) {
	n.t.Helper()
	names := strings.Fields(n.pipe(n.read("examples/"+file), "apply", "--filename=-", "--output=jsonpath={.items[*].metadata.name}"))
	require.Len(n.t, names, 2)
	d, b := &v1alpha1.Database{}, &v1alpha1.DatabaseBackup{}
	n.Get(n.t, names[0], d)
	n.Get(n.t, names[1], b)
	return n.watch(d), b
}

// DecodeExample reads the documents of a file of examples/ into those objects, in their order.
func (n *Namespace) DecodeExample(file string, objects ...client.Object) {
	n.t.Helper()
	documents := strings.Split(n.read("examples/"+file), "\n---\n")
	require.Len(n.t, documents, len(objects))
	for i, document := range documents {
		require.NoError(n.t, yaml.UnmarshalStrict([]byte(document), objects[i]))
	}
}

// Package plugin is what `kubectl holdfast` does in a cluster.
//
// It is linked into the program that every Job copies and runs. So it speaks plain REST, and imports
// neither a clientset nor the controllers, which would more than double that program.
package plugin

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl takes such kubeconfigs too
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Reasons that only the plugin gives.
const (
	// ClusterFailed means that the API server cannot be reached, or refuses.
	ClusterFailed fault.Reason = "ClusterFailed"
	NoResource    fault.Reason = "NoResource"
	// PodFailed means that the pod of a short Job could not start, or ended without a report.
	PodFailed fault.Reason = "PodFailed"
	// NotPromoted means that the operator refused a switchover, or gave it up.
	NotPromoted fault.Reason = "NotPromoted"
	// Unhealthy means that an Overview has problems.
	Unhealthy fault.Reason = "Unhealthy"
)

const (
	appsResource      = "appinstances"
	databasesResource = "databases"
	backupsResource   = "databasebackups"
	restoresResource  = "databaserestores"
	copiesResource    = "databasecopies"
	requestTimeout    = 30 * time.Second
)

// Config is kubectl's flags. What is empty comes from where kubectl would take it.
type Config struct {
	Kubeconfig, Context, Namespace string
}

// Cluster acts in one namespace, with the user's own rights.
type Cluster struct {
	// Namespace may be set to "" for Overview to cover them all.
	Namespace string

	holdfast, batch, core, coordination *rest.RESTClient
	log                                 *slog.Logger
}

// Connect reads the kubeconfig. It sends no request.
func Connect(c Config, log *slog.Logger) (*Cluster, error) {
	loader := c.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fault.Errorf(ClusterFailed, "no cluster is configured; give --kubeconfig, or set KUBECONFIG")
	}
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "read the kubeconfig: %w", err)
	}
	cluster := &Cluster{log: log}
	if cluster.Namespace, _, err = loader.Namespace(); err == nil {
		err = cluster.makeClients(config)
	}
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "use the kubeconfig: %w", err)
	}
	return cluster, nil
}

// Contexts returns the names of the kubeconfig's contexts.
func (c Config) Contexts() ([]string, error) {
	raw, err := c.loader().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts)), err
}

func (c Config) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.Context}
	overrides.Context.Namespace = c.Namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func (c *Cluster) makeClients(config *rest.Config) error {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, batchv1.AddToScheme, coordinationv1.AddToScheme, v1alpha1.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return err
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = rest.DefaultKubernetesUserAgent()
	config.WarningHandler = warnings{c.log}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	client := func(path string, version schema.GroupVersion) *rest.RESTClient {
		config.APIPath, config.GroupVersion = path, &version
		made, failure := rest.RESTClientForConfigAndClient(config, transport)
		err = errors.Join(err, failure)
		return made
	}
	c.holdfast = client("/apis", v1alpha1.GroupVersion)
	c.batch = client("/apis", batchv1.SchemeGroupVersion)
	c.coordination = client("/apis", coordinationv1.SchemeGroupVersion)
	c.core = client("/api", corev1.SchemeGroupVersion)
	return err
}

type warnings struct{ log *slog.Logger }

func (w warnings) HandleWarningHeader(_ int, _, message string) { w.log.Warn(message) }

// Backup returns the DatabaseBackup of that name.
func (c *Cluster) Backup(ctx context.Context, name string) (*v1alpha1.DatabaseBackup, error) {
	b := &v1alpha1.DatabaseBackup{}
	return b, c.get(ctx, v1alpha1.DatabaseBackupKind, backupsResource, name, b)
}

func (c *Cluster) get(ctx context.Context, kind, resource, name string, into runtime.Object) error {
	if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return fault.Errorf(fault.InvalidInput, "%q is not the name of a %s", name, kind)
	}
	err := c.send(ctx, c.holdfast.Get().Name(name), resource, into)
	if apierrors.IsNotFound(err) && !notInstalled(err) {
		err = fault.Errorf(NoResource, "namespace %s has no %s %q; `kubectl holdfast status -A` shows them all", c.Namespace, kind, name)
	}
	return err
}

// Backups returns all DatabaseBackups.
func (c *Cluster) Backups(ctx context.Context) ([]v1alpha1.DatabaseBackup, error) {
	var list v1alpha1.DatabaseBackupList
	err := c.send(ctx, c.holdfast.Get(), backupsResource, &list)
	return list.Items, err
}

// Namespaces returns the names of all namespaces.
func (c *Cluster) Namespaces(ctx context.Context) ([]string, error) {
	var list corev1.NamespaceList
	err := c.core.Get().Resource("namespaces").Do(ctx).Into(&list)
	return seq.Map(list.Items, func(namespace corev1.Namespace) string { return namespace.Name }), explain(ctx, err)
}

// send makes a request about a resource in the namespace. into is nil if the answer is of no use.
func (c *Cluster) send(ctx context.Context, request *rest.Request, resource string, into runtime.Object) error {
	request = request.NamespaceIfScoped(c.Namespace, c.Namespace != "").Resource(resource).Timeout(requestTimeout)
	result := request.Do(ctx)
	if into == nil {
		return explain(ctx, result.Error())
	}
	return explain(ctx, result.Into(into))
}

// explain gives the failure of a request its reason.
func explain(ctx context.Context, err error) error {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case notInstalled(err):
		return fault.Errorf(NoResource, "Holdfast's CRDs are not installed in this cluster: %w", err)
	case apierrors.IsNotFound(err):
		return fault.With(NoResource, err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsAlreadyExists(err):
		return fault.With(fault.InvalidInput, err)
	case answered:
		return fault.Errorf(ClusterFailed, "the cluster refuses: %w", err)
	}
	return fault.Errorf(ClusterFailed, "the cluster cannot be reached: %w", err)
}

// notInstalled tells a missing kind, for which the API server has only a plain 404 page, from a missing object.
func notInstalled(err error) bool {
	return apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err)
}

// failed returns a problem of a status as an error, with the exit code of its reason.
func failed(what string, p v1alpha1.Problem) error {
	return fault.Errorf(fault.Reason(p.Reason), "%s: %s", what, p.Message)
}

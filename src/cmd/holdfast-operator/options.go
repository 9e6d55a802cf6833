package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

const (
	// stockUser is the uid of the database's account in the stock images.
	stockUser = 999
	// No Database fails over while a dead leader's lease runs out, so it is half as long as is usual.
	defaultLease = 7 * time.Second
	minLease     = 5 * time.Second
	// leaseRetry is how often the lease is renewed, or tried for.
	leaseRetry = time.Second
)

type options struct {
	scope          controller.Scope
	pods           controller.PodDefaults
	scratchLimit   int64
	clusterDomain  string
	poolerImage    string
	maxChecks      int
	leaderElect    bool
	leaseName      string
	leaseNamespace string
	leaseDuration  time.Duration
	probeAddress   string
	metricsAddress string
	selfTest       string
}

func parseOptions(flags *flag.FlagSet, args []string) (options, error) {
	var o options
	pods := &o.pods
	scratchLimit := resource.QuantityValue{Quantity: resource.MustParse("16Gi")}
	kinds := flags.String("kinds", strings.Join(kindNames(), ","), "kinds to look after")
	namespaces := flags.String("namespaces", "", "namespaces to watch, with commas between them (default all)")
	flags.StringVar(&pods.Image, "image", "", "Holdfast's own image, for Jobs and the agents of Databases (required)")
	pullPolicy := flags.String("image-pull-policy", string(corev1.PullIfNotPresent), "pull policy of that image")
	repositories := repositoryFlags(flags)
	flags.StringVar(&o.poolerImage, "pooler-image", "", "image with PgBouncer, for the poolers of Databases")
	flags.Int64Var(&pods.User, "pod-user", stockUser, "default uid, gid and fsGroup of pods; 0 leaves them to the platform")
	podDefaults := flags.String("pod-defaults", "", "JSON in the form of a resource's spec.pod, for the fields that it leaves open")
	proxy := proxyFlags(flags)
	flags.Var(&scratchLimit, "scratch-limit", "largest scratch volume that verify.mode Auto picks")
	flags.StringVar(&o.clusterDomain, "cluster-domain", "cluster.local",
		"DNS domain of the cluster, for the certificates of Databases")
	flags.IntVar(&o.maxChecks, "max-checks", 10, "most check Jobs in flight")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "act only while holding the lease")
	flags.StringVar(&o.leaseName, "lease-name", "holdfast-operator", "name of the lease")
	flags.StringVar(&o.leaseNamespace, "lease-namespace", "", "namespace of the lease (default the pod's)")
	flags.DurationVar(&o.leaseDuration, "lease-duration", defaultLease, "how long the other replicas wait for a silent leader")
	flags.StringVar(&o.probeAddress, "probe-address", ":8081", "address of /healthz and /readyz")
	flags.StringVar(&o.metricsAddress, "metrics-address", ":8080", "address of /metrics; 0 turns it off")
	flags.StringVar(&o.selfTest, "self-test", "", "only test the operator that has these flags and serves its metrics at this `URL`")
	if err := flags.Parse(args); err != nil {
		return options{}, err
	}
	if flags.NArg() > 0 {
		return options{}, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	pods.PullPolicy = corev1.PullPolicy(*pullPolicy)
	pods.Proxy = proxy()
	o.scratchLimit = scratchLimit.Value()

	var badRepositories, badKinds, badNamespaces, badDefaults error
	pods.Repositories, badRepositories = repositories()
	o.scope.Kinds, badKinds = parseKinds(*kinds)
	o.scope.Namespaces, badNamespaces = parseNamespaces(*namespaces)
	pods.Pod, badDefaults = parsePodDefaults(*podDefaults)
	return o, errors.Join(o.validate(), badRepositories, badKinds, badNamespaces, badDefaults)
}

func (o options) validate() error {
	switch {
	case o.pods.Image == "":
		return errors.New("--image is required")
	case !slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, o.pods.PullPolicy):
		return errors.New("--image-pull-policy must be Always, IfNotPresent or Never")
	case o.pods.User < 0 || o.pods.User > math.MaxInt32:
		return errors.New("--pod-user must be a uid, or 0")
	case o.scratchLimit <= 0:
		return errors.New("--scratch-limit must be more than zero")
	case len(validation.IsDNS1123Subdomain(o.clusterDomain)) > 0:
		return errors.New("--cluster-domain must be a DNS name with no dot at its end")
	case o.maxChecks < 1:
		return errors.New("--max-checks must be at least 1")
	case len(validation.IsDNS1123Subdomain(o.leaseName)) > 0:
		return errors.New("--lease-name must be the name of an object")
	case o.leaseDuration < minLease:
		return fmt.Errorf("--lease-duration must be at least %s", minLease)
	}
	return nil
}

// repositoryFlags adds a flag for each flavor of server.
func repositoryFlags(flags *flag.FlagSet) func() (map[string]string, error) {
	values := map[string]*string{}
	for _, flavor := range []string{"postgres", "mysql", "mariadb"} {
		values[flavor] = flags.String(flavor+"-repository", "docker.io/library/"+flavor,
			"repository of the stock "+flavor+" images, whose tags are versions")
	}
	return func() (map[string]string, error) {
		repositories := map[string]string{}
		for flavor, value := range values {
			if *value == "" || strings.ContainsAny(path.Base(*value), ":@") {
				return nil, fmt.Errorf("--%s-repository must be a repository with no tag or digest", flavor)
			}
			repositories[flavor] = *value
		}
		return repositories, nil
	}
}

// proxyFlags falls back on the operator's own variables, which is how OLM tells of a cluster's proxy.
func proxyFlags(flags *flag.FlagSet) func() []corev1.EnvVar {
	variables := []corev1.EnvVar{{Name: "HTTP_PROXY"}, {Name: "HTTPS_PROXY"}, {Name: "NO_PROXY"}}
	for i, v := range variables {
		name := strings.ReplaceAll(strings.ToLower(v.Name), "_", "-")
		flags.StringVar(&variables[i].Value, name, "", v.Name+" of Jobs (default the operator's own)")
	}
	return func() (set []corev1.EnvVar) {
		for _, v := range variables {
			if v.Value = cmp.Or(v.Value, os.Getenv(v.Name)); v.Value != "" {
				set = append(set, v)
			}
		}
		return set
	}
}

func kindNames() (names []string) {
	for _, resource := range controller.Everything().Kinds {
		names = append(names, controller.KindOf(resource))
	}
	return names
}

func parseKinds(list string) ([]client.Object, error) {
	all, names := controller.Everything(), strings.Split(list, ",")
	for _, name := range names {
		if !all.Has(name) {
			return nil, fmt.Errorf("--kinds has %q, which is not one of %s", name, strings.Join(kindNames(), ", "))
		}
	}
	return slices.DeleteFunc(all.Kinds,
		func(resource client.Object) bool { return !slices.Contains(names, controller.KindOf(resource)) }), nil
}

func parseNamespaces(list string) ([]string, error) {
	if list == "" {
		return nil, nil
	}
	names := strings.Split(list, ",")
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("--namespaces has %q, which is not the name of a namespace", name)
		}
	}
	return names, nil
}

func parsePodDefaults(text string) (v1alpha1.Pod, error) {
	var pod v1alpha1.Pod
	switch err := yaml.UnmarshalStrict([]byte(text), &pod); {
	case err != nil:
		return pod, fmt.Errorf("--pod-defaults is not a spec.pod: %w", err)
	case pod.Image != "" || pod.Sidecars != nil:
		return pod, errors.New("--pod-defaults cannot have an image or sidecars, as they depend on the database")
	case slices.ContainsFunc(pod.Env, func(e corev1.EnvVar) bool { return e.Name == job.SpecVariable }):
		return pod, fmt.Errorf("--pod-defaults cannot set %s, as the operator does", job.SpecVariable)
	}
	return pod, nil
}

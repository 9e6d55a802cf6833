package startup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// selfTestLimit outlasts the lease of a leader that died.
	selfTestLimit    = time.Minute
	podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

// SelfTest is `helm test`. It passes once a replica is seen to renew the lease, and metrics are served.
func SelfTest(ctx context.Context, cluster *rest.Config, leaseNamespace, leaseName, metricsURL string) error {
	ctx, cancel := context.WithTimeout(ctx, selfTestLimit)
	defer cancel()
	leads, err := leaderCheck(cluster, leaseNamespace, leaseName)
	if err != nil {
		return err
	}
	var problem error
	err = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		found := errors.Join(leads(ctx), checkMetrics(ctx, metricsURL))
		if problem == nil || ctx.Err() == nil {
			problem = found
		}
		return found == nil, nil
	})
	if err != nil {
		return problem
	}
	log.Log.Info("the kinds are served, a replica leads, and metrics answer")
	return nil
}

// LeaseNamespace returns the given namespace, or else the pod's own.
func LeaseNamespace(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	own, err := os.ReadFile(podNamespaceFile)
	if err != nil {
		return "", fmt.Errorf("outside a pod, --lease-namespace is required: %w", err)
	}
	return string(own), nil
}

// leaderCheck returns a check that compares the lease with its first sight of it, and so with no clock.
func leaderCheck(cluster *rest.Config, namespace, name string) (func(context.Context) error, error) {
	namespace, err := LeaseNamespace(namespace)
	if err != nil {
		return nil, err
	}
	leases, err := coordination.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	var first *metav1.MicroTime
	return func(ctx context.Context) error {
		lease, err := leases.Leases(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("no replica leads: %w", err)
		}
		if first == nil {
			first = lease.Spec.RenewTime
		}
		if holder := lease.Spec.HolderIdentity; holder == nil || *holder == "" || first.Equal(lease.Spec.RenewTime) {
			return fmt.Errorf("no replica leads: lease %s is not being renewed; see the operator's log", name)
		}
		return nil
	}, nil
}

func checkMetrics(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	response, err := direct.Do(request)
	if err != nil {
		return fmt.Errorf("read metrics: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("read metrics: %s answers %s", url, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

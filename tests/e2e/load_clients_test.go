//go:build e2e

package e2e_test

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

func (c *dbUnderLoad) startClients() {
	service := &corev1.Service{}
	c.Get(c.t, c.Resource.Name+"-rw", service)
	ctx, cancel := context.WithCancel(c.t.Context())
	var clients sync.WaitGroup
	for _, timeout := range []time.Duration{500 * time.Millisecond, 2 * time.Second} {
		client := ledger.Client{Ledger: c.ledger, Login: c.login, Address: service.Spec.ClusterIP, Timeout: timeout}
		clients.Go(func() { client.Run(ctx) })
	}
	clients.Go(func() { c.writeToEveryPod(ctx, &clients) })
	c.stopClients = func() {
		cancel()
		clients.Wait()
	}
	c.t.Cleanup(c.stopClients)
}

// writeToEveryPod keeps two clients on each pod's address. One waits out any fault for its answer, and
// the other keeps beginning new commits.
func (c *dbUnderLoad) writeToEveryPod(ctx context.Context, clients *sync.WaitGroup) {
	stops := map[string]context.CancelFunc{}
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		pods, err := c.MemberPods(ctx)
		if err != nil {
			continue
		}
		for address, stop := range stops {
			if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.PodIP == address }) {
				stop()
				delete(stops, address)
			}
		}
		for _, pod := range pods {
			if address := pod.Status.PodIP; address != "" && stops[address] == nil {
				stops[address] = c.writeTo(ctx, address, clients)
			}
		}
	}
}

func (c *dbUnderLoad) writeTo(ctx context.Context, address string, clients *sync.WaitGroup) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	for _, timeout := range []time.Duration{time.Second, time.Hour} {
		client := ledger.Client{Ledger: c.ledger, Login: c.login, Address: address, Direct: true, Timeout: timeout}
		clients.Go(func() { client.Run(ctx) })
	}
	return stop
}

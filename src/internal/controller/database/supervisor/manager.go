// Package supervisor runs a loop for each Database that polls its agents, steps failover and rollouts, and writes the
// record and the pods' role labels. It runs apart from the reconciler so that no slow reconcile delays a failover.
package supervisor

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Manager runs a supervisor for each Database, for as long as this operator leads.
type Manager struct {
	client   client.Client
	cache    client.Reader
	live     client.Reader
	recorder events.EventRecorder
	scope    controller.Scope
	// Changes wakes the reconciler.
	Changes chan event.GenericEvent
	// starting hands new supervisors to Start, whose context they run in.
	starting chan struct{}

	mu      sync.Mutex
	known   map[types.UID]*supervisor
	waiting []*supervisor
}

func NewManager(mgr manager.Manager, scope controller.Scope) *Manager {
	return &Manager{
		client: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(), recorder: mgr.GetEventRecorder(controller.Name),
		scope: scope, Changes: make(chan event.GenericEvent), starting: make(chan struct{}, 1), known: map[types.UID]*supervisor{},
	}
}

// Start runs the supervisors until ctx ends.
func (all *Manager) Start(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-all.starting:
		}
		all.mu.Lock()
		for _, v := range all.waiting {
			running.Go(func() {
				v.run(log.IntoContext(ctx, log.FromContext(ctx).WithValues("namespace", v.Namespace, "name", v.Name)))
				all.forget(v.UID)
			})
		}
		all.waiting = nil
		all.mu.Unlock()
	}
}

func (all *Manager) forget(uid types.UID) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.known, uid)
}

// Supervise has a Database looked at now and from now on. It returns the latest observation, or nil
// before the first.
func (all *Manager) Supervise(db *v1alpha1.Database, with AgentAuth) *Observation {
	all.mu.Lock()
	defer all.mu.Unlock()
	v := all.known[db.UID]
	if v == nil {
		c := cluster.Cluster{Database: db.DeepCopy()}
		v = &supervisor{all: all, Cluster: c, poller: poller{domain: c.Domain(), port: contract.Port}, nudged: make(chan struct{}, 1)}
		all.known[db.UID], all.waiting = v, append(all.waiting, v)
		signal(all.starting)
	}
	v.auth.Store(&with)
	signal(v.nudged)
	return v.published.Load()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Package supervisor runs a loop for each Database that polls its agents, steps failover and rollouts, and writes the
// record and the pods' role labels. It runs apart from the reconciler so that no slow reconcile delays a failover.
package supervisor

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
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
	// start runs a supervisor until the operator stops.
	start func(manager.Runnable) error

	mu    sync.Mutex
	known map[types.UID]*supervisor
}

func NewManager(mgr manager.Manager, scope controller.Scope) *Manager {
	return &Manager{
		client: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(), recorder: mgr.GetEventRecorder(controller.Name),
		scope: scope, Changes: make(chan event.GenericEvent), start: mgr.Add, known: map[types.UID]*supervisor{},
	}
}

func (m *Manager) forget(uid types.UID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.known, uid)
}

// Supervise starts the Database's supervisor, or wakes it. It returns the latest observation, or nil before the first.
func (m *Manager) Supervise(db *v1alpha1.Database, auth AgentAuth) *Observation {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.known[db.UID]
	if s == nil {
		c := cluster.Cluster{Database: db.DeepCopy()}
		s = &supervisor{manager: m, Cluster: c, poller: poller{domain: c.Domain(), port: contract.Port}, wake: make(chan struct{}, 1)}
		m.known[db.UID] = s
		s.auth.Store(&auth)
		_ = m.start(s) // It fails only once the operator is stopping.
	}
	s.auth.Store(&auth)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return s.published.Load()
}

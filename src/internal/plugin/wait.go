package plugin

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// operatorPatience is how long the operator may be silent before the user is told.
	operatorPatience = 15 * time.Second
	// outagePatience is how long a wait outlasts an API server that does not answer.
	outagePatience = 2 * time.Minute
	pollInterval   = time.Second

	operatorSilent = "the operator has not taken it up; see whether the operator runs"
)

// step is where work that is waited for stands.
type step struct {
	done bool
	// doing is what goes on, or with heldUp, what is in the way.
	doing  string
	heldUp bool
}

func heldUp(format string, args ...any) step {
	return step{doing: fmt.Sprintf(format, args...), heldUp: true}
}

// narrator tells of each step once.
type narrator struct {
	log  *slog.Logger
	last step
}

func (n *narrator) tell(s step) {
	switch {
	case s.doing == "" || s.doing == n.last.doing && s.heldUp == n.last.heldUp:
		return
	case s.heldUp:
		n.log.Warn("held up: " + s.doing)
	default:
		n.log.Info(s.doing)
	}
	n.last = s
}

// gaveUp is the error of a wait whose context has ended.
func (n *narrator) gaveUp(ctx context.Context, consequence string) error {
	if n.last.heldUp {
		consequence += "; it is held up: " + n.last.doing
	}
	return fault.Errorf(fault.Of(ctx.Err()), "%s", consequence)
}

type object interface {
	runtime.Object
	metav1.Object
}

// follower shows judge every version of a resource, as a state that lasts a moment may be all that
// links a request to its Job.
type follower[T object] struct {
	cluster  *Cluster
	resource string
	latest   T
	// judge is also called as time passes.
	judge func(T) (step, error)
	narrator
}

// follow returns the version that judge was done with. consequence is what holds if ctx ends before.
func follow[T object](ctx context.Context, c *Cluster, resource string, from T, consequence string, judge func(T) (step, error)) (T, error) {
	f := &follower[T]{cluster: c, resource: resource, latest: from, judge: judge, narrator: narrator{log: c.log}}
	version, answered := from.GetResourceVersion(), time.Now()
	for {
		events, err := c.holdfast.Get().Namespace(c.Namespace).Resource(resource).Param("watch", "true").
			Param("fieldSelector", "metadata.name="+from.GetName()).Param("resourceVersion", version).Watch(ctx)
		switch {
		case err == nil:
			var done bool
			if version, done, err = f.read(ctx, events, version); done || err != nil {
				return f.latest, err
			}
			answered = time.Now()
		case ctx.Err() != nil:
		case apierrors.IsForbidden(err) || time.Since(answered) > outagePatience:
			return f.latest, fmt.Errorf("%s, but cannot be followed: %w", consequence, explain(ctx, err))
		default:
			f.tell(heldUp("%v", explain(ctx, err)))
		}
		if !pause(ctx) {
			return f.latest, f.gaveUp(ctx, consequence)
		}
	}
}

// read judges until the watch ends, and returns the version to go on from.
func (f *follower[T]) read(ctx context.Context, events watch.Interface, version string) (next string, done bool, err error) {
	defer events.Stop()
	for {
		s, err := f.judge(f.latest)
		if f.tell(s); s.done || err != nil {
			return version, true, err
		}
		select {
		case <-ctx.Done():
			return version, false, nil
		case <-time.After(pollInterval):
		case event := <-events.ResultChan():
			changed, ok := event.Object.(T)
			if !ok {
				if event.Type == watch.Error && apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
					version = ""
				}
				return version, false, nil
			}
			if event.Type == watch.Deleted || changed.GetUID() != f.latest.GetUID() {
				return version, true, fault.Errorf(NoResource, "%s/%s was deleted", f.resource, changed.GetName())
			}
			f.latest, version = changed, changed.GetResourceVersion()
		}
	}
}

// pause reports whether ctx outlived one pollInterval.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollInterval):
		return true
	}
}

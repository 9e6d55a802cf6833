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
	// operatorResponseTimeout is how long the operator may be silent before the user is told.
	operatorResponseTimeout = 15 * time.Second
	// apiOutageTimeout is how long a wait outlasts an API server that does not answer.
	apiOutageTimeout = 2 * time.Minute
	pollInterval     = time.Second

	operatorSilent = "the operator has not taken it up; see whether the operator runs"
)

// waitState is the state of the work that a command waits for.
type waitState struct {
	done bool
	// message says what is happening or, if blocked is set, what is in the way.
	message string
	blocked bool
}

func blocked(format string, args ...any) waitState {
	return waitState{message: fmt.Sprintf(format, args...), blocked: true}
}

// progressLog logs each state once.
type progressLog struct {
	log  *slog.Logger
	last waitState
}

func (n *progressLog) show(s waitState) {
	switch {
	case s.message == "" || s.message == n.last.message && s.blocked == n.last.blocked:
		return
	case s.blocked:
		n.log.Warn("held up: " + s.message)
	default:
		n.log.Info(s.message)
	}
	n.last = s
}

// timeoutError is the error of a wait whose context has ended.
func (n *progressLog) timeoutError(ctx context.Context, consequence string) error {
	if n.last.blocked {
		consequence += "; it is held up: " + n.last.message
	}
	return fault.Errorf(fault.Of(ctx.Err()), "%s", consequence)
}

type object interface {
	runtime.Object
	metav1.Object
}

// follower calls evaluate with every version of a resource, as a state that lasts a moment may be all that
// links a request to its Job.
type follower[T object] struct {
	cluster  *Cluster
	resource string
	latest   T
	// evaluate is also called as time passes.
	evaluate func(T) (waitState, error)
	progressLog
}

// follow returns the version at which evaluate reported done. consequence is what holds if ctx ends before.
func follow[T object](
	ctx context.Context, c *Cluster, resource string, from T, consequence string, evaluate func(T) (waitState, error),
) (T, error) {
	f := &follower[T]{cluster: c, resource: resource, latest: from, evaluate: evaluate, progressLog: progressLog{log: c.log}}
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
		case apierrors.IsForbidden(err) || time.Since(answered) > apiOutageTimeout:
			return f.latest, fmt.Errorf("%s, but cannot be followed: %w", consequence, explain(ctx, err))
		default:
			f.show(blocked("%v", explain(ctx, err)))
		}
		if !sleepOnePoll(ctx) {
			return f.latest, f.timeoutError(ctx, consequence)
		}
	}
}

// read evaluates each version until the watch ends, and returns the version to go on from.
func (f *follower[T]) read(ctx context.Context, events watch.Interface, version string) (next string, done bool, err error) {
	defer events.Stop()
	for {
		s, err := f.evaluate(f.latest)
		if f.show(s); s.done || err != nil {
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

// sleepOnePoll reports whether ctx outlived one pollInterval.
func sleepOnePoll(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollInterval):
		return true
	}
}

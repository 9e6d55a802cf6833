package instance

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	// The agent may only get its record, not watch it, so it asks often while something is going on.
	slowPollInterval = 2 * time.Second
	fastPollInterval = 100 * time.Millisecond
	// fastPollPeriod is how long after the last change it asks that often.
	fastPollPeriod = 30 * time.Second
	readTimeout    = 2 * time.Second
)

// publishedRecord is the content of the record's ConfigMap, which the operator writes in one update.
type publishedRecord struct {
	record        failover.Record
	runtimeConfig contract.RuntimeConfig
}

type readFunc func(context.Context) (publishedRecord, error)

// recordPoller polls the ConfigMap, and keeps the newest version that this process has read.
type recordPoller struct {
	// data is the agent's own.
	data string
	read readFunc
	// changed is signalled when the record has changed, and pollNow when the agent expects a change.
	changed, pollNow chan struct{}

	mu        sync.Mutex
	published *publishedRecord
	readAt    time.Time
	err       error
	fastUntil time.Time
	// check ends the action under way if a published record calls for something else.
	check func(publishedRecord)
}

func newRecordPoller(data string, read readFunc) *recordPoller {
	return &recordPoller{
		data: data, read: read, changed: make(chan struct{}, 1), pollNow: make(chan struct{}, 1),
		fastUntil: time.Now().Add(fastPollPeriod), check: func(publishedRecord) {},
	}
}

// latest returns the record, or nil if there is none for the agent's data; when it was last read; and why
// it could not be read since.
func (p *recordPoller) latest() (*failover.Record, time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.published == nil || p.published.runtimeConfig.Data != p.data {
		return nil, p.readAt, p.err
	}
	return &p.published.record, p.readAt, p.err
}

// runtimeConfig returns nil until the ConfigMap has been read once.
func (p *recordPoller) runtimeConfig() *contract.RuntimeConfig {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.published == nil {
		return nil
	}
	return &p.published.runtimeConfig
}

// cancelUnless returns a context that is cancelled once a record is read for which holds returns false.
func (p *recordPoller) cancelUnless(ctx context.Context, holds func(publishedRecord) bool) (context.Context, context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	p.check = func(next publishedRecord) {
		if !holds(next) {
			cancel()
		}
	}
	p.check(*p.published)
	return ctx, cancel
}

func (p *recordPoller) pollSoon() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fastUntil = time.Now().Add(fastPollPeriod)
	signal(p.pollNow)
}

func (p *recordPoller) poll(ctx context.Context, snapshot func() state) {
	for ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, readTimeout)
		next, err := p.read(attempt)
		cancel()
		pause := slowPollInterval
		urgent := p.update(next, err)
		if r, _, _ := p.latest(); urgent && !snapshot().settled(r) {
			pause = fastPollInterval
		}
		select {
		case <-ctx.Done():
		case <-p.pollNow:
		case <-time.After(pause):
		}
	}
}

func (p *recordPoller) update(next publishedRecord, err error) (urgent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err = err; err == nil {
		p.check(next)
		if p.published == nil || next.record.Encode() != p.published.record.Encode() ||
			next.runtimeConfig.Encode() != p.published.runtimeConfig.Encode() {
			p.fastUntil = time.Now().Add(fastPollPeriod)
			signal(p.changed)
		}
		p.published, p.readAt = &next, time.Now()
	}
	return time.Now().Before(p.fastUntil)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// recordReader returns a function that gets the record from the API server, with the pod's token.
func recordReader(config contract.Config) (readFunc, error) {
	cluster, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	// HTTP/1.1 drops a connection whose request timed out, where HTTP/2 would keep using a dead one.
	cluster.NextProtos = []string{"http/1.1"}
	// Neither a rate limit nor a proxy from pod.env may hold up an election.
	cluster.QPS, cluster.Proxy = -1, func(*http.Request) (*url.URL, error) { return nil, nil }
	client, err := corev1.NewForConfig(cluster)
	return func(ctx context.Context) (next publishedRecord, err error) {
		stored, err := client.ConfigMaps(config.Namespace).Get(ctx, config.Record, metav1.GetOptions{})
		if err == nil {
			next, err = decodeRecord(stored.Data)
		}
		if err != nil {
			return next, fmt.Errorf("read ConfigMap %s: %w", config.Record, err)
		}
		return next, nil
	}, err
}

func decodeRecord(data map[string]string) (next publishedRecord, err error) {
	if next.record, err = failover.Decode(data[contract.RecordKey]); err != nil {
		return next, err
	}
	if err := json.Unmarshal([]byte(data[contract.RuntimeConfigKey]), &next.runtimeConfig); err != nil {
		return next, fmt.Errorf("its key %s is malformed: %w", contract.RuntimeConfigKey, err)
	}
	return next, nil
}

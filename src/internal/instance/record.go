package instance

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	// The agent may only get its record, not watch it, so it asks often while something is going on.
	calmPoll   = 2 * time.Second
	urgentPoll = 100 * time.Millisecond
	// urgency is how long after the last change it asks that often.
	urgency     = 30 * time.Second
	readTimeout = 2 * time.Second
)

// posting is what the operator has written for the agents, in one write.
type posting struct {
	record failover.Record
	orders contract.Orders
}

// records keeps the newest posting that this process has read.
type records struct {
	// data is the agent's own.
	data string
	read func(context.Context) (posting, error)
	// changed is signalled when the posting has, and hurried when the agent expects it to.
	changed, hurried chan struct{}

	mu          sync.Mutex
	posted      *posting
	readAt      time.Time
	err         error
	urgentUntil time.Time
	// check ends the action under way if a posting calls for something else.
	check func(posting)
}

func newRecords(data string, read func(context.Context) (posting, error)) *records {
	return &records{
		data: data, read: read, changed: make(chan struct{}, 1), hurried: make(chan struct{}, 1),
		urgentUntil: time.Now().Add(urgency), check: func(posting) {},
	}
}

// latest returns the record, or nil if there is none for the agent's data; when it was last read; and why
// it could not be read since.
func (s *records) latest() (*failover.Record, time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.posted == nil || s.posted.orders.Data != s.data {
		return nil, s.readAt, s.err
	}
	return &s.posted.record, s.readAt, s.err
}

// orders returns nil until some have been read.
func (s *records) orders() *contract.Orders {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.posted == nil {
		return nil
	}
	return &s.posted.orders
}

// while returns a context that ends when a posting is read of which holds is false.
func (s *records) while(ctx context.Context, holds func(posting) bool) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	s.check = func(p posting) {
		if !holds(p) {
			cancel()
		}
	}
	s.check(*s.posted)
	return ctx, cancel
}

func (s *records) hurry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.urgentUntil = time.Now().Add(urgency)
	signal(s.hurried)
}

func (s *records) poll(ctx context.Context, settled func() bool) {
	for ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, readTimeout)
		r, err := s.read(attempt)
		cancel()
		pause := calmPoll
		if urgent := s.take(r, err); urgent && !settled() {
			pause = urgentPoll
		}
		select {
		case <-ctx.Done():
		case <-s.hurried:
		case <-time.After(pause):
		}
	}
}

func (s *records) take(p posting, err error) (urgent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err = err; err == nil {
		s.check(p)
		if s.posted == nil || p.record.Encode() != s.posted.record.Encode() || p.orders.Encode() != s.posted.orders.Encode() {
			s.urgentUntil = time.Now().Add(urgency)
			signal(s.changed)
		}
		s.posted, s.readAt = &p, time.Now()
	}
	return time.Now().Before(s.urgentUntil)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// recordReader returns a function that gets the record from the API server, with the pod's token.
func recordReader(config contract.Config) (func(context.Context) (posting, error), error) {
	ca, err := os.ReadFile(filepath.Join(contract.ServiceAccountDir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	// HTTP/1.1 drops a connection whose request timed out, where HTTP/2 would keep using a dead one.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	url := fmt.Sprintf("https://%s/api/v1/namespaces/%s/configmaps/%s",
		net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")), config.Namespace, config.Record)
	return func(ctx context.Context) (posting, error) {
		r, err := getRecord(ctx, client, url)
		if err != nil {
			return r, fmt.Errorf("read ConfigMap %s: %w", config.Record, err)
		}
		return r, nil
	}, nil
}

func getRecord(ctx context.Context, client *http.Client, url string) (posting, error) {
	token, err := os.ReadFile(filepath.Join(contract.ServiceAccountDir, "token")) // the kubelet renews it
	if err != nil {
		return posting{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return posting{}, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	response, err := client.Do(request)
	if err != nil {
		return posting{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 2<<20))
	if err != nil {
		return posting{}, err
	}
	if response.StatusCode != http.StatusOK {
		return posting{}, fmt.Errorf("the API server answers %s", response.Status)
	}
	var configMap struct{ Data map[string]string }
	if err := json.Unmarshal(body, &configMap); err != nil {
		return posting{}, err
	}
	var p posting
	if p.record, err = failover.Decode(configMap.Data[contract.RecordKey]); err != nil {
		return p, err
	}
	if err := json.Unmarshal([]byte(configMap.Data[contract.OrdersKey]), &p.orders); err != nil {
		return p, fmt.Errorf("its orders are malformed: %w", err)
	}
	return p, nil
}

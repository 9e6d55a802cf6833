package supervisor

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	pollTimeout    = time.Second
	maxAnswerBytes = 1 << 20
)

// AgentAuth holds the tokens and the CA certificates for polling a Database's agents.
type AgentAuth struct{ Token, AlternateToken, Authorities string }

// Answer is the outcome of asking one member.
type Answer struct {
	Pod    types.UID
	Status contract.Status
	// Failure is empty if the agent answered. It holds nothing that differs from one attempt to the next.
	Failure string
	// timeouts counts the attempts in a row that ran out of time.
	timeouts int
}

// poller asks the agents of one Database, over a connection to each that it keeps open.
type poller struct {
	domain      string
	port        int
	connections map[string]*connection
}

// target is what a connection depends on. When it changes, the connection is replaced.
type target struct {
	pod types.UID
	ip  string
	AgentAuth
}

// connection is the HTTP connection to one pod's agent, with the result of its last poll.
type connection struct {
	target
	url       string
	transport *http.Transport

	mu   sync.Mutex
	busy bool
	last Answer
}

// poll asks all pods that have an address at once. It does not wait for one that ran out of time
// before: that one's answer counts in the round after it arrives.
func (p *poller) poll(ctx context.Context, pods map[string]*corev1.Pod, auth AgentAuth) map[string]Answer {
	p.connect(pods, auth)
	var awaited sync.WaitGroup
	for _, c := range p.connections {
		c.mu.Lock()
		switch {
		case c.busy:
		case c.last.timeouts > 0:
			go c.ask(ctx)
		default:
			awaited.Go(func() { c.ask(ctx) })
		}
		c.busy = true
		c.mu.Unlock()
	}
	awaited.Wait()

	answers := map[string]Answer{}
	for member, c := range p.connections {
		c.mu.Lock()
		answers[member] = c.last
		c.mu.Unlock()
	}
	return answers
}

// connect opens a connection to each pod that has an address, and closes all others.
func (p *poller) connect(pods map[string]*corev1.Pod, auth AgentAuth) {
	connections := map[string]*connection{}
	for member, pod := range pods {
		// The address of a pod that has ended may be another's by now.
		if pod.Status.PodIP == "" || controller.PodEnded(pod) {
			continue
		}
		to := target{pod.UID, pod.Status.PodIP, auth}
		if connections[member] = p.connections[member]; connections[member] == nil || connections[member].target != to {
			connections[member] = p.newConnection(member, to)
		}
	}
	for member, c := range p.connections {
		if connections[member] != c {
			c.transport.CloseIdleConnections()
		}
	}
	p.connections = connections
}

func (p *poller) close() { p.connect(nil, AgentAuth{}) }

// newConnection dials the pod's address, so that failover depends on no DNS server, and uses no proxy.
func (p *poller) newConnection(member string, to target) *connection {
	port := strconv.Itoa(p.port)
	return &connection{
		target: to,
		url:    "https://" + net.JoinHostPort(member+"."+p.domain, port) + contract.StatusPath,
		transport: &http.Transport{
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return (&net.Dialer{Timeout: pollTimeout}).DialContext(ctx, network, net.JoinHostPort(to.ip, port))
			},
			TLSClientConfig:     &tls.Config{RootCAs: certificates.Pool([]byte(to.Authorities)), MinVersion: tls.VersionTLS13},
			TLSHandshakeTimeout: 5 * pollTimeout,
			IdleConnTimeout:     time.Minute,
		},
	}
}

func (c *connection) ask(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	status, err := c.get(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	next := Answer{Pod: c.pod}
	var network net.Error
	switch {
	case err == nil:
		next.Status = status
	case errors.As(err, &network) && network.Timeout():
		next.Failure, next.timeouts = fmt.Sprintf("no answer within %s", pollTimeout), c.last.timeouts+1
	default:
		next.Failure = causeOf(err)
	}
	c.last, c.busy = next, false
}

func (c *connection) get(ctx context.Context) (status contract.Status, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, nil)
	if err != nil {
		return status, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set(contract.AlternateTokenHeader, c.AlternateToken)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return status, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return status, err
	}
	if response.StatusCode != http.StatusOK {
		return status, fmt.Errorf("it answers %s", response.Status)
	}
	return status, json.Unmarshal(body, &status)
}

// causeOf leaves out the ports and times that would make each failure look new.
func causeOf(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	return err.Error()
}

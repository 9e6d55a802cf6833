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

	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	pollTimeout    = time.Second
	maxAnswerBytes = 1 << 20
)

// AgentAuth is what it takes to ask a Database's agents.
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
	domain string
	port   int
	lines  map[string]*line
}

// target is all that a line depends on.
type target struct {
	pod types.UID
	ip  string
	AgentAuth
}

// line is the way to one pod's agent.
type line struct {
	target
	url       string
	transport *http.Transport

	mu   sync.Mutex
	busy bool
	last Answer
}

// poll asks all pods that have an address at once. It does not wait for one that ran out of time
// before: that one's answer counts in the round after it arrives.
func (p *poller) poll(ctx context.Context, pods map[string]*corev1.Pod, with AgentAuth) map[string]Answer {
	p.connect(pods, with)
	var prompt sync.WaitGroup
	for _, l := range p.lines {
		l.mu.Lock()
		switch {
		case l.busy:
		case l.last.timeouts > 0:
			go l.ask(ctx)
		default:
			prompt.Go(func() { l.ask(ctx) })
		}
		l.busy = true
		l.mu.Unlock()
	}
	prompt.Wait()

	answers := map[string]Answer{}
	for member, l := range p.lines {
		l.mu.Lock()
		answers[member] = l.last
		l.mu.Unlock()
	}
	return answers
}

// connect leaves a line to each of the pods, and no other.
func (p *poller) connect(pods map[string]*corev1.Pod, with AgentAuth) {
	lines := map[string]*line{}
	for member, pod := range pods {
		// The address of a pod that has ended may be another's by now.
		if pod.Status.PodIP == "" || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		to := target{pod.UID, pod.Status.PodIP, with}
		if lines[member] = p.lines[member]; lines[member] == nil || lines[member].target != to {
			lines[member] = p.newLine(member, to)
		}
	}
	for member, l := range p.lines {
		if lines[member] != l {
			l.transport.CloseIdleConnections()
		}
	}
	p.lines = lines
}

func (p *poller) close() { p.connect(nil, AgentAuth{}) }

// newLine dials the pod's address, so that failover depends on no DNS server, and uses no proxy.
func (p *poller) newLine(member string, to target) *line {
	port := strconv.Itoa(p.port)
	return &line{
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

func (l *line) ask(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	status, err := l.get(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	next := Answer{Pod: l.pod}
	var network net.Error
	switch {
	case err == nil:
		next.Status = status
	case errors.As(err, &network) && network.Timeout():
		next.Failure, next.timeouts = fmt.Sprintf("no answer within %s", pollTimeout), l.last.timeouts+1
	default:
		next.Failure = causeOf(err)
	}
	l.last, l.busy = next, false
}

func (l *line) get(ctx context.Context) (status contract.Status, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.url, nil)
	if err != nil {
		return status, err
	}
	request.Header.Set("Authorization", "Bearer "+l.Token)
	request.Header.Set(contract.AlternateTokenHeader, l.AlternateToken)
	response, err := l.transport.RoundTrip(request)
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

package bucket

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// DialTimeout limits how long a connection may take to open.
const DialTimeout = 10 * time.Second

// TransportSetup returns what every object store's transport needs: the proxy variables, ca on top
// of the system's roots, and a connection kept for each parallel chunk.
func TransportSetup(ca []byte) (func(*http.Transport), error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if len(ca) > 0 && !roots.AppendCertsFromPEM(ca) {
		return nil, fault.Errorf(fault.InvalidInput, "the store's CA holds no PEM certificate")
	}
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return func(transport *http.Transport) {
		transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
		transport.MaxIdleConnsPerHost = 64
		// Over HTTP/2 a retry would share the stalled connection, and all chunks one TCP window.
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP1(true)
	}, nil
}

// NewTransport is for the SDKs that take a transport and do not build one.
func NewTransport(ca []byte) (*http.Transport, error) {
	setup, err := TransportSetup(ca)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: DialTimeout}).DialContext,
		TLSHandshakeTimeout: DialTimeout,
		IdleConnTimeout:     90 * time.Second,
		// An object must come as it is stored, whatever its Content-Encoding.
		DisableCompression: true,
	}
	setup(transport)
	return transport, nil
}

// Connections gives a store its Close.
type Connections struct{ Transport *http.Transport }

// Close implements store.Store.
func (c Connections) Close() error {
	c.Transport.CloseIdleConnections()
	return nil
}

// StoreClient sends the requests to a store.
func StoreClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: progressTransport{transport},
		// A redirected PUT would turn into a GET and seem to have worked.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// IdentityClient sends the requests for tokens, which may outlive the attempt that asked.
func IdentityClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: 30 * time.Second}
}

// BodyFrom returns a download from offset on. A proxy may drop Range, and then the whole object comes.
func BodyFrom(offset int64, body io.ReadCloser, ranged bool, version string) (io.ReadCloser, error) {
	if !ranged {
		if _, err := io.CopyN(io.Discard, body, offset); err != nil && !errors.Is(err, io.EOF) {
			_ = body.Close()
			return nil, err
		}
	}
	return store.VersionedReader{ReadCloser: body, Version: version}, nil
}

// progressTransport counts each byte sent or received as progress of the request's attempt.
type progressTransport struct{ next http.RoundTripper }

func (t progressTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if request.Body != nil && request.Body != http.NoBody {
		request = request.Clone(ctx)
		request.Body = progressBody{request.Body, ctx}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	store.NoteProgress(ctx)
	response.Body = progressBody{response.Body, ctx}
	return response, nil
}

type progressBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b progressBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		store.NoteProgress(b.ctx)
	}
	return n, err
}

// explainNetwork cuts the error of a request that got no answer down to its cause, and adds a remedy.
// addressHint is what to check if the host's name is wrong.
func explainNetwork(err error, addressHint string) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if _, ok := errors.AsType[x509.HostnameError](err); ok {
			return store.Permanent(fmt.Errorf("%w; check %s", invalid.Err, addressHint))
		}
		return store.Permanent(fmt.Errorf("%w; check the store's certificate, and give its CA if that is private", invalid.Err))
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return store.Permanent(fmt.Errorf("%w; begin the endpoint with http://", err))
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("look up %s: %s; check %s", lookup.Name, lookup.Err, addressHint)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w; check the endpoint and the network to it", network)
	}
	return err
}

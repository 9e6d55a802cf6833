//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	bytesPerSecond = 50_000_000
	// linkBacklog is how far ahead of the limit data is accepted, so that a late wake-up costs no bandwidth.
	linkBacklog = 4 * time.Millisecond
)

// startSlowLink returns a port on loopback that leads to the given one as if over a distance: each
// connection has the round trip, and in each direction the bandwidth.
func startSlowLink(t *testing.T, port int, roundTrip time.Duration) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				time.Sleep(roundTrip) // TCP's handshake
				server, err := new(net.Dialer).DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
				if err != nil {
					return
				}
				var both sync.WaitGroup
				both.Go(func() { relay(server, client, roundTrip/2) })
				both.Go(func() { relay(client, server, roundTrip/2) })
				both.Wait()
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

type packet struct {
	data []byte
	sent time.Time
}

// relay copies one direction, and closes to once that has all that from sent.
func relay(to, from net.Conn, delay time.Duration) {
	defer to.Close()
	inFlight := make(chan packet, 256)
	go transmit(inFlight, from)
	for p := range inFlight {
		time.Sleep(time.Until(p.sent) + delay)
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
}

func transmit(inFlight chan<- packet, from net.Conn) {
	defer close(inFlight)
	buffer := make([]byte, 128<<10)
	var busyUntil time.Time
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if now := time.Now(); busyUntil.Before(now) {
			busyUntil = now
		}
		busyUntil = busyUntil.Add(time.Duration(n) * time.Second / bytesPerSecond)
		inFlight <- packet{bytes.Clone(buffer[:n]), busyUntil}
		time.Sleep(time.Until(busyUntil) - linkBacklog)
	}
}

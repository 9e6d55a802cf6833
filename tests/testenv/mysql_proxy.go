package testenv

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// MySQLProxy stands before a server that offers no TLS, and shows a test each statement before the
// server gets it.
type MySQLProxy struct {
	Port int
	// Kill ends every connection and takes no more, which is all that a server sees of a killed client.
	Kill func()
}

// StartProxy starts a proxy that lasts until the test ends. It calls pass for one statement at a time,
// and ends the connection of one that is not to pass.
func (m *MySQL) StartProxy(t testing.TB, pass func(statement string) bool) *MySQLProxy {
	t.Helper()
	return m.StartRewritingProxy(t, func(statement string) (string, bool) { return statement, pass(statement) })
}

// StartRewritingProxy is StartProxy, and gives the server the statement that rewrite returns.
func (m *MySQL) StartRewritingProxy(t testing.TB, rewrite func(statement string) (_ string, pass bool)) *MySQLProxy {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback(0))
	require.NoError(t, err)
	p := &MySQLProxy{Port: listener.Addr().(*net.TCPAddr).Port, Kill: func() {
		cancel()
		_ = listener.Close()
	}}
	t.Cleanup(p.Kill)
	var turn sync.Mutex
	inTurn := func(statement string) (string, bool) {
		turn.Lock()
		defer turn.Unlock()
		if ctx.Err() != nil {
			return "", false
		}
		statement, pass := rewrite(statement)
		return statement, pass && ctx.Err() == nil
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(ctx, client, loopback(m.Port), inTurn)
		}
	}()
	return p
}

func relay(ctx context.Context, client net.Conn, address string, rewrite func(string) (string, bool)) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for {
		packet, err := readPacket(client)
		if err != nil {
			return
		}
		if statement, ok := statementIn(packet); ok {
			rewritten, pass := rewrite(statement)
			if !pass {
				return
			}
			packet = append(packet[:len(packet)-len(statement)], rewritten...)
			length := len(packet) - packetHeader
			packet[0], packet[1], packet[2] = byte(length), byte(length>>8), byte(length>>16)
		}
		if _, err := server.Write(packet); err != nil {
			return
		}
	}
}

// A packet has three bytes of length, its number in the exchange, and its payload.
const packetHeader = 4

func readPacket(from io.Reader) ([]byte, error) {
	packet := make([]byte, packetHeader)
	if _, err := io.ReadFull(from, packet); err != nil {
		return nil, err
	}
	packet = append(packet, make([]byte, int(packet[0])|int(packet[1])<<8|int(packet[2])<<16)...)
	_, err := io.ReadFull(from, packet[packetHeader:])
	return packet, err
}

func statementIn(packet []byte) (string, bool) {
	const query, prepare = 0x03, 0x16
	payload := packet[packetHeader:]
	if packet[3] != 0 || len(payload) < 3 || payload[0] != query && payload[0] != prepare {
		return "", false
	}
	if payload[1] == 0 { // MySQL's own clients say first that the query has no attributes.
		return string(payload[3:]), true
	}
	return string(payload[1:]), true
}

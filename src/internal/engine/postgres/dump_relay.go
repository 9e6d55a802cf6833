package postgres

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
)

// pg_dump locks every table. In a session of its own it would queue behind any TRUNCATE or DROP that waits for
// the leader; and if the leader let that through, the table would no longer be the one in the snapshot. So
// pg_dump is given a private socket, from which its messages are relayed to the leader's session. There it
// finds the snapshot taken and every lock held.

const (
	// relayPort only names the socket's file.
	relayPort = "5432"

	queryMessage        = 'Q'
	functionCallMessage = 'F'
	syncMessage         = 'S'
	terminateMessage    = 'X'
	readyMessage        = 'Z'
)

// reportedSettings are those that a server announces at login.
var reportedSettings = []string{
	"server_version", "server_encoding", "client_encoding", "standard_conforming_strings", "integer_datetimes",
	"is_superuser", "session_authorization", "in_hot_standby", "default_transaction_read_only",
	"DateStyle", "IntervalStyle", "TimeZone",
}

// runInSession runs a tool, by calling run, with the session as its connection. The session must be in a
// transaction, and is left as it was, so the tool can be run again.
func runInSession(ctx context.Context, c *session, cmd command, run func() error) error {
	dir, err := program.NewSocketDir()
	if err != nil {
		return err
	}
	defer dir.Remove()
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir.Path, ".s.PGSQL."+relayPort))
	if err != nil {
		return fmt.Errorf("make a socket for %s; set TMPDIR to a local directory: %w", filepath.Base(cmd.Path), err)
	}
	defer listener.Close()
	// libpq's variables are about the way to the server, which the session has gone already.
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "PG") })
	cmd.Args = slices.Insert(cmd.Args, 1, "--no-password", "--dbname="+conninfo(map[string]string{
		"host": dir.Path, "port": relayPort, "user": c.Config().User, "dbname": c.Config().Database,
	}))

	err = c.temporarily(ctx, func() error {
		relayed := make(chan error, 1)
		go func() { relayed <- relayOneClient(ctx, listener, c) }()
		err := run()
		_ = listener.Close() // in case the tool never connected
		return cmp.Or(err, <-relayed)
	})
	// Prepared statements outlive a rollback.
	return cmp.Or(err, c.run(ctx, "DEALLOCATE ALL"))
}

// relay passes messages between a client and a session, one request and its whole answer at a time.
type relay struct {
	session    *session
	fromClient *bufio.Reader
	toClient   *bufio.Writer
}

// relayOneClient fails only if the session is lost. A client that goes away reports its own failure.
func relayOneClient(ctx context.Context, listener net.Listener, c *session) error {
	client, err := listener.Accept()
	if err != nil {
		return nil // the tool ended without connecting
	}
	defer client.Close()
	_ = listener.Close() // a request to cancel is refused, and does not hang
	interrupt := context.AfterFunc(ctx, func() {
		_ = client.Close()
		_ = c.PgConn().Conn().SetDeadline(time.Now())
	})
	r := relay{c, bufio.NewReader(client), bufio.NewWriterSize(lossyWriter{client}, copyformat.ReadBuffer)}
	err = r.serve()
	if !interrupt() {
		err = context.Cause(ctx)
	}
	if err != nil {
		// The session is somewhere within an answer, so nothing more can be asked of it.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if ctx.Err() != nil {
			_ = c.PgConn().CancelRequest(cleanup)
		}
		_ = c.Close(cleanup)
	}
	return err
}

func (r relay) serve() error {
	if !r.acceptLogin() {
		return nil
	}
	for {
		request, ok := r.nextRequest()
		if !ok || request[0] == terminateMessage {
			return nil
		}
		if request[0] == queryMessage && string(request[copyformat.MessageHeader:]) == "BEGIN\x00" {
			// The transaction has begun, and the server would warn of that.
			r.send(&pgproto3.CommandComplete{CommandTag: []byte("BEGIN")}, &pgproto3.ReadyForQuery{TxStatus: 'T'})
			continue
		}
		if _, err := r.session.PgConn().Conn().Write(request); err != nil {
			return err
		}
		if kind := request[0]; kind == queryMessage || kind == functionCallMessage || kind == syncMessage {
			if err := r.passResponse(); err != nil {
				return err
			}
		}
	}
}

// acceptLogin asks for no password, as only this user can reach the socket.
func (r relay) acceptLogin() bool {
	var length int32
	if binary.Read(r.fromClient, binary.BigEndian, &length) != nil {
		return false
	}
	if _, err := r.fromClient.Discard(int(length) - 4); err != nil {
		return false
	}
	greeting := []pgproto3.BackendMessage{&pgproto3.AuthenticationOk{}}
	for _, name := range reportedSettings {
		greeting = append(greeting, &pgproto3.ParameterStatus{Name: name, Value: r.session.PgConn().ParameterStatus(name)})
	}
	r.send(append(greeting, &pgproto3.ReadyForQuery{TxStatus: 'I'})...)
	return true
}

func (r relay) send(messages ...pgproto3.BackendMessage) {
	for _, m := range messages {
		encoded, _ := m.Encode(nil) // only a message of gigabytes fails
		_, _ = r.toClient.Write(encoded)
	}
	_ = r.toClient.Flush()
}

// nextRequest reads a message whole, so that the server never gets part of one.
func (r relay) nextRequest() ([]byte, bool) {
	header, err := r.fromClient.Peek(copyformat.MessageHeader)
	if err != nil {
		return nil, false
	}
	request := make([]byte, max(copyformat.MessageSize(header), copyformat.MessageHeader))
	_, err = io.ReadFull(r.fromClient, request)
	return request, err == nil
}

// passResponse passes the server's messages on until it is ready for the next request.
func (r relay) passResponse() error {
	defer r.toClient.Flush() // a lossyWriter does not fail
	in := r.session.wire.Unfiltered()
	for {
		header, err := in.Peek(copyformat.MessageHeader)
		if err != nil {
			return err
		}
		kind := header[0]
		if _, err := io.CopyN(r.toClient, in, int64(copyformat.MessageSize(header))); err != nil || kind == readyMessage {
			return err
		}
	}
}

// lossyWriter drops what a client that has gone cannot take. The server's answer is then still read to its
// end, which keeps the session and its snapshot.
type lossyWriter struct{ next io.Writer }

func (w lossyWriter) Write(p []byte) (int, error) {
	_, _ = w.next.Write(p)
	return len(p), nil
}

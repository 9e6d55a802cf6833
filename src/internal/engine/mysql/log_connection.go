package mysql

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// heldEventBytes is how much of an event is gathered before it is passed on. Only one with rows is longer.
	heldEventBytes = 64 << 10
	// cannotSendLog is the server's error for any trouble with its binary logs.
	cannotSendLog = 1236
)

// logConnection is a replica's connection, which the driver for SQL cannot be. It never acknowledges a commit.
type logConnection struct {
	conn   *client.Conn
	socket net.Conn

	// head is the packet's first byte, and the start of its event. passed says that it has gone to receiver.
	head     []byte
	passed   bool
	receiver eventReceiver
	failure  error
}

// eventReceiver takes the start of each event, and then the rest of a long one. Neither outlasts the call.
type eventReceiver interface {
	begin(binlog.Event) error
	more([]byte) error
}

// connectAsReplica connects to the server of a session, with TLS if that has it.
func (l login) connectAsReplica(ctx context.Context, beside *session) (*logConnection, error) {
	row, err := beside.row(ctx, `SELECT @@server_uuid,
		(SELECT variable_value FROM performance_schema.session_status WHERE variable_name = 'Ssl_cipher')`)
	if err != nil {
		return nil, err
	}
	c := &logConnection{}
	dialer := func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		c.socket, err = (&net.Dialer{Timeout: l.timeout}).DialContext(ctx, network, address)
		return c.socket, err
	}
	c.conn, err = client.ConnectWithDialer(ctx, l.config.Net, l.config.Addr, l.config.User, l.config.Passwd, "", dialer,
		func(conn *client.Conn) error {
			if conn.ReadTimeout, conn.WriteTimeout = pollTimeout, pollTimeout; row[1] != "" {
				conn.SetTLSConfig(l.config.TLS)
			}
			conn.SetAttributes(map[string]string{"program_name": "holdfast-stream"})
			return nil
		})
	if err != nil {
		return nil, fault.Errorf(fault.Unreachable, "connect to %s as a replica: %w", l.host, err)
	}
	c.conn.EnableReadBuffering(readBuffer)
	result, err := c.conn.Execute("SELECT @@server_uuid")
	if err == nil {
		if reached, _ := result.GetString(0, 0); reached != row[0] {
			err = errors.New("two connections did not reach the same server; connect to the primary itself, not through a proxy")
		}
	}
	if err != nil {
		c.close()
		return nil, fault.Errorf(fault.Unreachable, "connect to %s as a replica: %w", l.host, err)
	}
	return c, nil
}

// close may be called at any time.
func (c *logConnection) close() { _ = c.socket.Close() }

// request has the server send all transactions but those, and an event at least once in each interval.
func (c *logConnection) request(slot string, without binlog.Set, interval time.Duration) error {
	// The variables have had two names. The write timeout outlasts the wait for a slow store.
	if _, err := c.conn.Execute(fmt.Sprintf(`SET @source_binlog_checksum = 'NONE', @master_binlog_checksum = 'NONE',
		@source_heartbeat_period = %d, @master_heartbeat_period = %[1]d, net_write_timeout = 120`, interval.Nanoseconds())); err != nil {
		return err
	}
	// The server ends an earlier connection that has the same ID. This one is far from those that people choose.
	id := uint32(xxh3.HashString(slot))>>2 | 1<<31
	const packetHeader, flags, firstOffset = 4, 0, 4
	set, le := without.Encode(), binary.LittleEndian
	packet := le.AppendUint32(le.AppendUint16(append(make([]byte, packetHeader), protocol.COM_BINLOG_DUMP_GTID), flags), id)
	packet = le.AppendUint64(le.AppendUint32(packet, 0), firstOffset) // no file is named
	c.conn.ResetSequence()
	return c.conn.WritePacket(append(le.AppendUint32(packet, uint32(len(set))), set...))
}

// receive reads one event, in bounded memory however long it is.
func (c *logConnection) receive(to eventReceiver) error {
	c.head, c.passed, c.receiver = c.head[:0], false, to
	if err := c.conn.ReadPacketTo(c); err != nil || c.passed {
		return cmp.Or(c.failure, err)
	}
	return c.passHead()
}

// Write takes a part of a packet.
func (c *logConnection) Write(part []byte) (int, error) {
	if c.passed {
		c.failure = c.receiver.more(part)
	} else if c.head = append(c.head, part...); len(c.head) > heldEventBytes {
		c.failure = c.passHead()
	}
	return len(part), c.failure
}

func (c *logConnection) passHead() error {
	switch c.passed = true; {
	case len(c.head) > 0 && c.head[0] == protocol.ERR_HEADER:
		return c.conn.HandleErrorPacket(c.head)
	case len(c.head) <= binlog.HeaderBytes || c.head[0] != protocol.OK_HEADER:
		return errors.New("the server is shutting down")
	}
	return c.receiver.begin(c.head[1:])
}

// refusalToSend returns the server's words if it has said that it cannot send its log, and otherwise "".
func refusalToSend(err error) string {
	if e, ok := errors.AsType[*protocol.MyError](err); ok && e.Code == cannotSendLog {
		return e.Message
	}
	return ""
}

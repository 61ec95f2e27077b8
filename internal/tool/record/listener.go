package record

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"statewalk/schemas"
)

const (
	// messageGap ends a message on a stream: what a client sends at one go may come in pieces.
	messageGap = 30 * time.Millisecond
	// datagramSilence ends a conversation in datagrams, where no client command tells when it is over.
	datagramSilence = 2 * time.Second
	// pollInterval is how often a wait looks whether it should end.
	pollInterval = 50 * time.Millisecond
)

type deadliner interface{ SetDeadline(time.Time) error }

// A listener is where real clients reach the server, outside its sandbox. It takes streams or datagrams.
type listener struct {
	streams   net.Listener
	datagrams net.PacketConn
	// framed says that each read of a connection is one message.
	framed bool
	// env tells a client command the address, and shown tells the user.
	env     []string
	shown   string
	scratch string
}

// openListener listens on loopback only: on the given port, or else on the server's own if that is free.
func openListener(network, address string, port int) (*listener, error) {
	l := &listener{framed: network == "unixpacket"}
	if strings.HasPrefix(network, "unix") {
		var err error
		l.scratch, err = os.MkdirTemp("", "statewalk-record")
		if err != nil {
			return nil, err
		}
		l.shown = filepath.Join(l.scratch, "socket")
		l.env = []string{"SOCKET=" + l.shown}
		_, err = l.listen(network, l.shown)
		return l, err
	}
	host, own, _ := net.SplitHostPort(address)
	if port != 0 {
		own = strconv.Itoa(port)
	}
	at, err := l.listen(network, net.JoinHostPort(host, own))
	if err != nil && port == 0 {
		at, err = l.listen(network, net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("listening for the client: %w", err)
	}
	_, own, _ = net.SplitHostPort(at.String())
	l.env = []string{"HOST=" + host, "PORT=" + own}
	l.shown = fmt.Sprintf("%s port %s of %s", strings.ToUpper(network), own, host)
	return l, nil
}

func (l *listener) listen(network, address string) (at net.Addr, err error) {
	if network == "udp" || network == "unixgram" {
		l.datagrams, err = net.ListenPacket(network, address)
		if err != nil {
			return nil, err
		}
		return l.datagrams.LocalAddr(), nil
	}
	l.streams, err = net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return l.streams.Addr(), nil
}

func (l *listener) close() {
	if l.streams != nil {
		l.streams.Close()
	} else if l.datagrams != nil {
		l.datagrams.Close()
	}
	os.RemoveAll(l.scratch) // It does nothing for an empty path.
}

// retry repeats a call until it has a result, ctx ends or the limit, if any, has
// passed. It tries once more after the end of ctx, for what a client sent as it ended.
func retry(ctx context.Context, on deadliner, limit time.Duration, call func() error) error {
	for start := time.Now(); ; {
		over := ctx.Err() != nil || limit > 0 && time.Since(start) > limit
		_ = on.SetDeadline(time.Now().Add(pollInterval))
		if err := call(); over || !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

// A client is one connection, or one exchange of datagrams. receive returns nil once it has no more to say.
type client interface {
	receive(ctx context.Context) []byte
	send(ctx context.Context, data []byte)
	close()
}

// await returns the next client, or nil at the end of ctx. idle is how long one that sends datagrams may be silent.
func (l *listener) await(ctx context.Context, idle time.Duration) client {
	if l.datagrams != nil {
		c := &datagramClient{socket: l.datagrams}
		c.first = c.receive(ctx)
		if c.first == nil {
			return nil
		}
		c.idle = idle
		return c
	}
	c := &streamClient{framed: l.framed}
	on, _ := l.streams.(deadliner)
	if retry(ctx, on, 0, func() (err error) { c.conn, err = l.streams.Accept(); return err }) != nil {
		return nil
	}
	return c
}

type streamClient struct {
	conn   net.Conn
	framed bool
}

func (c *streamClient) receive(ctx context.Context) []byte {
	buffer, size := make([]byte, schemas.MaxMessageSize), 0
	read := func() error {
		n, err := c.conn.Read(buffer[size:])
		size += n
		return err
	}
	for err := retry(ctx, c.conn, 0, read); err == nil && !c.framed && size < len(buffer); err = read() {
		_ = c.conn.SetDeadline(time.Now().Add(messageGap))
	}
	return append([]byte(nil), buffer[:size]...)
}

func (c *streamClient) send(ctx context.Context, data []byte) {
	_ = retry(ctx, c.conn, 0, func() error {
		n, err := c.conn.Write(data)
		data = data[n:]
		return err
	})
}

func (c *streamClient) close() { c.conn.Close() }

type datagramClient struct {
	socket net.PacketConn
	// from is the source of the last datagram, since a client may use a port for each.
	from  net.Addr
	first []byte
	idle  time.Duration
}

func (c *datagramClient) receive(ctx context.Context) (message []byte) {
	if c.first != nil {
		message, c.first = c.first, nil
		return message
	}
	buffer, size := make([]byte, 1<<16), 0
	for size == 0 {
		if retry(ctx, c.socket, c.idle, func() (err error) { size, c.from, err = c.socket.ReadFrom(buffer); return err }) != nil {
			return nil
		}
	}
	return append(message, buffer[:size]...)
}

func (c *datagramClient) send(_ context.Context, data []byte) {
	_ = c.socket.SetDeadline(time.Now().Add(datagramSilence))
	_, _ = c.socket.WriteTo(data, c.from)
}

func (*datagramClient) close() {}

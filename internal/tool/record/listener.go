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
	// pause ends a message on a stream: what a client sends at one go may come in pieces.
	pause = 30 * time.Millisecond
	// lull ends a conversation in datagrams, where no client command tells when it is over.
	lull = 2 * time.Second
	// glance is how often a wait looks whether it should end.
	glance = 50 * time.Millisecond
)

type deadliner interface{ SetDeadline(time.Time) error }

// A door is where real clients reach the server, outside its sandbox. It has a listener or takes datagrams.
type door struct {
	listener  net.Listener
	datagrams net.PacketConn
	// framed says that each read of a connection is one message.
	framed bool
	// env tells a client command the address, and shown tells the user.
	env     []string
	shown   string
	scratch string
}

// openDoor listens on loopback only: on the given port, or else on the server's own if that is free.
func openDoor(network, address string, port int) (*door, error) {
	d := &door{framed: network == "unixpacket"}
	if strings.HasPrefix(network, "unix") {
		var err error
		d.scratch, err = os.MkdirTemp("", "statewalk-record")
		if err != nil {
			return nil, err
		}
		d.shown = filepath.Join(d.scratch, "socket")
		d.env = []string{"SOCKET=" + d.shown}
		_, err = d.listen(network, d.shown)
		return d, err
	}
	host, own, _ := net.SplitHostPort(address)
	if port != 0 {
		own = strconv.Itoa(port)
	}
	at, err := d.listen(network, net.JoinHostPort(host, own))
	if err != nil && port == 0 {
		at, err = d.listen(network, net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("listening for the client: %w", err)
	}
	_, own, _ = net.SplitHostPort(at.String())
	d.env, d.shown = []string{"HOST=" + host, "PORT=" + own}, fmt.Sprintf("%s port %s of %s", strings.ToUpper(network), own, host)
	return d, nil
}

func (d *door) listen(network, address string) (at net.Addr, err error) {
	if network == "udp" || network == "unixgram" {
		d.datagrams, err = net.ListenPacket(network, address)
		if err != nil {
			return nil, err
		}
		return d.datagrams.LocalAddr(), nil
	}
	d.listener, err = net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return d.listener.Addr(), nil
}

func (d *door) close() {
	if d.listener != nil {
		d.listener.Close()
	} else if d.datagrams != nil {
		d.datagrams.Close()
	}
	if d.scratch != "" {
		os.RemoveAll(d.scratch)
	}
}

// patiently repeats a call until it has a result, ctx ends or the limit, if any, has
// passed. It tries once more after the end of ctx, for what a client sent as it ended.
func patiently(ctx context.Context, on deadliner, limit time.Duration, call func() error) error {
	for start := time.Now(); ; {
		over := ctx.Err() != nil || limit > 0 && time.Since(start) > limit
		_ = on.SetDeadline(time.Now().Add(glance))
		if err := call(); over || !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

// A caller is one client. receive returns nil once it has no more to say.
type caller interface {
	receive(ctx context.Context) []byte
	send(ctx context.Context, data []byte)
	close()
}

// await returns the next client, or nil at the end of ctx. idle is how long one that sends datagrams may be silent.
func (d *door) await(ctx context.Context, idle time.Duration) caller {
	if d.datagrams != nil {
		c := &datagramCaller{socket: d.datagrams}
		c.first = c.receive(ctx)
		if c.first == nil {
			return nil
		}
		c.idle = idle
		return c
	}
	c := &streamCaller{framed: d.framed}
	on, _ := d.listener.(deadliner)
	if patiently(ctx, on, 0, func() (err error) { c.conn, err = d.listener.Accept(); return err }) != nil {
		return nil
	}
	return c
}

type streamCaller struct {
	conn   net.Conn
	framed bool
}

func (c *streamCaller) receive(ctx context.Context) []byte {
	buffer, size := make([]byte, schemas.MaxMessageSize), 0
	read := func() error {
		n, err := c.conn.Read(buffer[size:])
		size += n
		return err
	}
	for err := patiently(ctx, c.conn, 0, read); err == nil && !c.framed && size < len(buffer); err = read() {
		_ = c.conn.SetDeadline(time.Now().Add(pause))
	}
	return append([]byte(nil), buffer[:size]...)
}

func (c *streamCaller) send(ctx context.Context, data []byte) {
	_ = patiently(ctx, c.conn, 0, func() error {
		n, err := c.conn.Write(data)
		data = data[n:]
		return err
	})
}

func (c *streamCaller) close() { c.conn.Close() }

type datagramCaller struct {
	socket net.PacketConn
	// from is the source of the last datagram, since a client may use a port for each.
	from  net.Addr
	first []byte
	idle  time.Duration
}

func (c *datagramCaller) receive(ctx context.Context) (message []byte) {
	if c.first != nil {
		message, c.first = c.first, nil
		return message
	}
	buffer, size := make([]byte, 1<<16), 0
	for size == 0 {
		if patiently(ctx, c.socket, c.idle, func() (err error) { size, c.from, err = c.socket.ReadFrom(buffer); return err }) != nil {
			return nil
		}
	}
	return append(message, buffer[:size]...)
}

func (c *datagramCaller) send(_ context.Context, data []byte) {
	_ = c.socket.SetDeadline(time.Now().Add(lull))
	_, _ = c.socket.WriteTo(data, c.from)
}

func (*datagramCaller) close() {}

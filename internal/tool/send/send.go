// Package send plays an input to an ordinary server, which statewalk neither starts nor sees into: `statewalk send`.
//
// After the conversation it connects again, or sends an empty datagram. The server has gone away if that is refused,
// and may hang if it greeted the first client and not the second. The crash of a forked child shows only as a closed
// connection.
package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"statewalk/internal/text"
	"statewalk/internal/wait"
	"statewalk/schemas"
)

const (
	// ioTimeout bounds connecting, and writing one message.
	ioTimeout = 10 * time.Second
	// A reply that has begun is over after a pause of a quietShare of Wait.
	quietShare = 5
	// maxReply bounds what is read after one message. It holds any datagram.
	maxReply = 1 << 20
)

// A Fate is what has become of the server, as far as a client can tell.
type Fate string

// The fates.
const (
	Alive  Fate = "the server is still there"
	Gone   Fate = "the server has gone away"
	Silent Fate = "the server no longer greets a new client, and may hang"
)

// A Client sends inputs to one address.
type Client struct {
	Address Address
	// Wait is how long a reply may take to begin.
	Wait time.Duration
	// Fix, unless nil, rewrites message number index, given the reply before it.
	Fix func(index int, reply, message []byte) ([]byte, error)
	// Out receives the conversation as it goes.
	Out io.Writer
}

// Send plays the input, and then looks whether the server is still there.
func (c Client) Send(ctx context.Context, input schemas.Input) (Fate, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot reach %s: %w; start the server first", c.Address, err)
	}
	heard, greeted, err := c.converse(conn, input)
	conn.Close()
	err = errors.Join(err, ctx.Err())
	if err != nil {
		return "", err
	}
	fate, err := c.checkAlive(ctx, greeted)
	if fate == Gone && !heard && c.Address.datagrams() {
		fmt.Fprintln(c.Out, "it never answered, so it may not have been running")
	}
	return fate, errors.Join(err, ctx.Err())
}

// dial returns a connection that the end of ctx closes.
func (c Client) dial(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: ioTimeout}).DialContext(ctx, c.Address.network, c.Address.at)
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
	}
	return conn, err
}

// converse reports whether the server said anything, and whether it spoke first.
func (c Client) converse(conn net.Conn, input schemas.Input) (heard, greeted bool, err error) {
	var reply []byte
	var ended error
	if !c.Address.datagrams() {
		reply, ended = c.receive(conn)
		greeted = len(reply) > 0
	}
	for sent := 0; ; sent++ {
		heard = heard || len(reply) > 0
		if _, err := c.Out.Write(text.AppendReply(nil, reply)); err != nil || ended == nil && sent == len(input) {
			return heard, greeted, err
		}
		if ended != nil {
			return heard, greeted, c.explain(ended, sent, len(input))
		}
		message := input[sent]
		if c.Fix != nil {
			message, err = c.Fix(sent+1, reply, message)
			if err != nil {
				return heard, greeted, err
			}
		}
		if _, err := c.Out.Write(text.AppendMessage(nil, message)); err != nil {
			return heard, greeted, err
		}
		reply, ended = c.exchange(conn, message)
	}
}

// explain tells how the conversation ended early. It returns an error if that was none of the server's doing.
func (c Client) explain(ended error, sent, all int) error {
	how := "closed the connection"
	switch {
	case errors.Is(ended, syscall.ECONNREFUSED) && sent == 1:
		return fmt.Errorf("nothing listens on %s; start the server first", c.Address)
	case errors.Is(ended, syscall.ECONNREFUSED):
		how = "closed its port"
	case errors.Is(ended, os.ErrDeadlineExceeded):
		how = "stopped reading"
	case !errors.Is(ended, io.EOF) && !errors.Is(ended, syscall.ECONNRESET) && !errors.Is(ended, syscall.EPIPE):
		return fmt.Errorf("message %d: %w", sent, ended)
	}
	_, err := fmt.Fprintf(c.Out, "the server %s after message %d of %d\n", how, sent, all)
	return err
}

func (c Client) exchange(conn net.Conn, message []byte) ([]byte, error) {
	if err := conn.SetWriteDeadline(time.Now().Add(ioTimeout)); err != nil {
		return nil, err
	}
	if _, err := conn.Write(message); err != nil {
		return nil, err
	}
	return c.receive(conn)
}

// receive takes silence for the end of a reply, and not for an error.
func (c Client) receive(conn net.Conn) (reply []byte, err error) {
	buffer, last := make([]byte, maxReply), time.Now().Add(c.Wait+ioTimeout)
	for limit := c.Wait; len(reply) < maxReply && time.Now().Before(last) && err == nil; limit = c.Wait / quietShare {
		err = conn.SetReadDeadline(time.Now().Add(limit))
		if err == nil {
			var n int
			n, err = conn.Read(buffer)
			reply = append(reply, buffer[:n]...)
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return reply, err
}

// checkAlive connects again, or sends an empty datagram, once the server has had time to deal with the client's leaving.
func (c Client) checkAlive(ctx context.Context, greeted bool) (Fate, error) {
	if wait.Sleep(ctx, c.Wait) != nil {
		return "", nil // Send reports the end of ctx.
	}
	conn, err := c.dial(ctx)
	var greeting []byte
	if err == nil {
		defer conn.Close()
		if c.Address.datagrams() {
			_, err = c.exchange(conn, nil)
		} else if greeted {
			greeting, err = c.receive(conn)
		}
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNRESET) && len(greeting) == 0:
		return Gone, nil
	case conn == nil:
		return "", fmt.Errorf("cannot tell whether the server is still there: %w", err)
	case greeted && len(greeting) == 0:
		return Silent, nil
	}
	return Alive, nil
}

// An Address is any server's, on this machine or another.
type Address struct{ network, at string }

// ParseAddress takes what text.ParseAddress does.
func ParseAddress(given string) (Address, error) {
	at, err := text.ParseAddress(given)
	if err != nil {
		return Address{}, fmt.Errorf("bad address %q: %w; write it like tcp://127.0.0.1/2200, udp://[::1]/53 or unix:///run/server.sock", given, err)
	}
	return Address{at.Network, cmp.Or(at.Path, net.JoinHostPort(at.Host, fmt.Sprint(at.Port)))}, nil
}

func (a Address) String() string { return a.network + "://" + a.at }

func (a Address) datagrams() bool { return a.network == "udp" }

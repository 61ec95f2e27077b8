package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// socketName lies in the log's folder, which only its user can enter.
const socketName = "socket"

// socketPath names the socket through an open folder, since an address has room for only 108 bytes.
func socketPath(dir *os.File) string { return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName) }

// Share lets other processes of this user Attach to the log, until Close.
func (b *Bus) Share() error {
	dir, err := os.Open(b.dir)
	if err != nil {
		return err
	}
	var listener net.Listener
	err = os.Remove(socketPath(dir))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		listener, err = net.Listen("unix", socketPath(dir))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("make a socket in %s: %w", b.dir, err), dir.Close())
	}
	b.background.Go(func() {
		<-b.lifetime.Done()
		listener.Close() // This removes the socket, whose path needs dir.
		dir.Close()
	})
	b.background.Go(func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			inner, err := b.server.InProcessConn()
			if err != nil {
				outer.Close()
				continue
			}
			b.relay(outer, inner)
			b.relay(inner, outer)
		}
	})
	return nil
}

// relay copies one direction of a connection between another process and the embedded server.
func (b *Bus) relay(to, from net.Conn) {
	b.background.Go(func() {
		defer to.Close()
		defer context.AfterFunc(b.lifetime, func() { from.Close(); to.Close() })()
		_, _ = io.Copy(to, from) // The reader sees its connection end, whatever the cause.
	})
}

// A Guest is a Log on the server of another process.
type Guest struct {
	*Log
	// Left is closed once the connection has ended.
	Left <-chan struct{}
}

type socketDialer string

func (path socketDialer) Dial(string, string) (net.Conn, error) {
	return net.Dial("unix", string(path))
}

// Attach connects to the log in dir, which another process must be sharing.
func Attach(ctx context.Context, dir string) (*Guest, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	left := make(chan struct{})
	conn, err := nats.Connect("", nats.SetCustomDialer(socketDialer(socketPath(folder))), nats.SkipHostLookup(),
		nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(left) }))
	if err != nil {
		return nil, fmt.Errorf("connect to the log in %s: %w", dir, err)
	}
	guest := &Guest{Left: left}
	js, err := jetstream.New(conn)
	if err == nil {
		guest.Log, err = openLog(ctx, &link{js: js}, localCampaign)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("connect to the log in %s: %w", dir, err)
	}
	return guest, nil
}

// Close ends the connection.
func (g *Guest) Close() error {
	g.js.Conn().Close()
	return nil
}

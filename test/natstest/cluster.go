// Package natstest gives tests and benchmarks real NATS servers of their own, as processes.
package natstest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"statewalk/internal/wait"
)

// Program is the path of nats-server, in the version that go.mod names. It is built at the first call.
var Program = sync.OnceValues(func() (string, error) {
	// Without cgo, as statewalk is built, most of its packages are compiled already.
	out, err := exec.Command("env", "CGO_ENABLED=0", "go", "tool", "-n", "nats-server").Output()
	if err != nil {
		return "", fmt.Errorf("build nats-server: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
})

// A Server keeps its ports and its data when it is killed and started again.
type Server struct {
	Name, Dir string
	// Address is where clients connect.
	Address string
	cmd     *exec.Cmd
}

// A Cluster is one server, or several that know each other.
type Cluster []*Server

// Start runs n servers in dir, on loopback. Each has extra at the end of its configuration.
func Start(ctx context.Context, dir string, n int, extra string) (c Cluster, err error) {
	addresses, err := freeAddresses(2 * n)
	if err != nil {
		return nil, err
	}
	for i := range n {
		s := &Server{Name: fmt.Sprint("n", i), Dir: filepath.Join(dir, fmt.Sprint("nats-", i)), Address: addresses[i]}
		config := fmt.Sprintf("server_name: %s\nlisten: %s\njetstream { store_dir: data }\nlog_file: log\n", s.Name, s.Address)
		if n > 1 {
			config += fmt.Sprintf("cluster { name: test, listen: %s, routes: [nats://%s] }\n", addresses[n+i], strings.Join(addresses[n:], ", nats://"))
		}
		err = errors.Join(os.MkdirAll(s.Dir, 0o700), os.WriteFile(filepath.Join(s.Dir, "nats.conf"), []byte(config+extra+"\n"), 0o600))
		c = append(c, s)
		if err == nil {
			err = s.Restart(ctx)
		}
		if err != nil {
			c.Kill()
			return nil, err
		}
	}
	return c, nil
}

// nextPort is below the ports that the kernel gives to clients, one of which might otherwise take that of a killed server.
var nextPort = struct {
	sync.Mutex
	port int
}{port: 10_000 + os.Getpid()%200*100}

func freeAddresses(n int) (addresses []string, err error) {
	nextPort.Lock()
	defer nextPort.Unlock()
	for ; len(addresses) < n && nextPort.port < 32_000; nextPort.port++ {
		var listener net.Listener
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextPort.port))
		if err == nil {
			addresses, err = append(addresses, listener.Addr().String()), listener.Close()
		}
	}
	return addresses, err
}

// Restart returns once the server accepts connections.
func (s *Server) Restart(ctx context.Context) error {
	program, err := Program()
	if err != nil {
		return err
	}
	s.cmd = exec.Command(program, "--config", "nats.conf")
	s.cmd.Dir, s.cmd.Stderr = s.Dir, os.Stderr
	if err := s.cmd.Start(); err != nil {
		return err
	}
	return wait.Until(ctx, 10*time.Millisecond, func() (bool, error) {
		if conn, refused := net.Dial("tcp", s.Address); refused == nil {
			return true, conn.Close()
		}
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.PID())); strings.Contains(string(stat), ") Z ") {
			log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
			return false, fmt.Errorf("nats-server has ended:\n%s", log)
		}
		return false, nil
	})
}

// PID is that of the running server.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Kill is kill -9. It does nothing to a server that is not running.
func (s *Server) Kill() {
	if s.cmd != nil && s.cmd.Process != nil && s.cmd.Process.Signal(syscall.SIGKILL) == nil {
		_ = s.cmd.Wait() // It was killed.
	}
}

// Kill ends all its servers.
func (c Cluster) Kill() {
	for _, s := range c {
		s.Kill()
	}
}

// URL names all its servers.
func (c Cluster) URL() string {
	var urls []string
	for _, s := range c {
		urls = append(urls, "nats://"+s.Address)
	}
	return strings.Join(urls, ",")
}

// Leader waits until a stream has one, and all its replicas are up to date.
func (c Cluster) Leader(ctx context.Context, stream string) (*Server, error) {
	conn, err := nats.Connect(c.URL())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	leader := -1
	err = wait.Until(ctx, 100*time.Millisecond, func() (bool, error) {
		var info nats.StreamInfo
		reply, err := conn.Request("$JS.API.STREAM.INFO."+stream, nil, time.Second)
		if err != nil || json.Unmarshal(reply.Data, &info) != nil || info.Cluster == nil ||
			slices.ContainsFunc(info.Cluster.Replicas, func(peer *nats.PeerInfo) bool { return !peer.Current }) {
			return false, nil
		}
		leader = slices.IndexFunc(c, func(s *Server) bool { return s.Name == info.Cluster.Leader })
		return leader >= 0, nil
	})
	if err != nil {
		return nil, err
	}
	return c[leader], nil
}

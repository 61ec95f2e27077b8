// Package clickhousetest gives tests and benchmarks a real ClickHouse server of their own.
package clickhousetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"statewalk/archiver"
	"statewalk/internal/disk"
	"statewalk/internal/wait"
)

// unpacked is where scripts/test puts the server, within the checkout.
const unpacked = ".tools/clickhouse/clickhouse-server"

// Find has this process and its children use the checkout's server if none is installed.
func Find() error {
	if _, err := archiver.FindServer(); err == nil {
		return nil
	}
	for dir, _ := os.Getwd(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if path, err := exec.LookPath(filepath.Join(dir, unpacked)); err == nil {
			return os.Setenv(archiver.ServerVariable, path)
		}
	}
	return fmt.Errorf("%w; scripts/test gets one", archiver.ErrNoServer)
}

// A Server keeps its port, password and data when it is killed and started again.
type Server struct {
	Dir string
	// URL names no database.
	URL string
	cmd *exec.Cmd
}

// Start runs a server in dir, configured as a campaign's private one is.
func Start(ctx context.Context, dir string) (*Server, error) {
	archive, err := archiver.OpenPrivate(ctx, dir, int64(disk.DefaultBudget))
	if err != nil {
		return nil, err
	}
	url, err := os.ReadFile(filepath.Join(dir, "url"))
	if err := errors.Join(err, archive.Close()); err != nil {
		return nil, err
	}
	s := &Server{Dir: dir, URL: string(url[:strings.LastIndexByte(string(url), '/')])}
	if err := s.addReaders(); err != nil {
		return nil, err
	}
	return s, s.Restart(ctx)
}

// addReaders adds the users of ReaderURL, with the password of the default one.
func (s *Server) addReaders() error {
	path := filepath.Join(s.Dir, "users.xml")
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	config := string(data)
	password := regexp.MustCompile(`<password_sha256_hex>.*`).FindString(config)
	for level := 1; level <= 2; level++ {
		config = strings.NewReplacer(
			"<profiles>", fmt.Sprintf("<profiles><reader%d><readonly>%[1]d</readonly></reader%[1]d>", level),
			"<users>", fmt.Sprintf("<users><reader%d>%s<networks><ip>127.0.0.1</ip></networks><profile>reader%[1]d</profile><quota>default</quota></reader%[1]d>", level, password),
		).Replace(config)
	}
	return os.WriteFile(path, []byte(config), 0o600)
}

// ReaderURL is URL for a user whose profile sets readonly to level, which is 1 or 2.
func (s *Server) ReaderURL(level int) string {
	return strings.Replace(s.URL, "//default:", fmt.Sprintf("//reader%d:", level), 1)
}

// Restart returns once the server answers.
func (s *Server) Restart(ctx context.Context) error {
	command, err := archiver.FindServer()
	if err != nil {
		return err
	}
	address, err := archiver.ParseURL(s.URL)
	if err != nil {
		return err
	}
	for {
		s.cmd = exec.Command(command[0], append(command[1:], "--config-file=config.xml")...)
		s.cmd.Dir, s.cmd.Env = s.Dir, append(os.Environ(), "CLICKHOUSE_WATCHDOG_ENABLE=0")
		if err := s.cmd.Start(); err != nil {
			return err
		}
		var archive *archiver.Archive
		err := wait.Until(ctx, 20*time.Millisecond, func() (bool, error) {
			archive, _ = archiver.Connect(ctx, address) // It fails until the server listens.
			return archive != nil || !s.isAlive(), nil
		})
		if archive != nil {
			return archive.Close()
		}
		// The server ends at once while some client's connection happens to have its port, so it is started again.
		s.Kill()
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
}

func (s *Server) isAlive() bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// Kill is kill -9. It does nothing to a server that is not running.
func (s *Server) Kill() {
	if s.cmd.Process.Signal(syscall.SIGKILL) == nil {
		_ = s.cmd.Wait() // It was killed.
	}
}

// PID is that of the running server.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Exec runs statements that `statewalk sql` would refuse, in the default archive.
func (s *Server) Exec(ctx context.Context, statements ...string) error {
	options, err := clickhouse.ParseDSN(s.URL + "/statewalk")
	if err != nil {
		return err
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

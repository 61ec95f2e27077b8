// Package e2e tests the statewalk command as a user at a shell runs it.
package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"statewalk/executor"
	"statewalk/test/clickhousetest"
)

const (
	// builtVariable names the folder with statewalk and the test servers.
	builtVariable = "STATEWALK_TEST_BUILT"
	// loopbackArgument makes the test binary bring up loopback and become the command that follows.
	loopbackArgument = "with-loopback"
)

// What the manual promises to scripts.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitFinding     = 3
	archiveVariable = "STATEWALK_CLICKHOUSE"
)

func TestMain(m *testing.M) {
	executor.Main()
	run := func() error { return buildAndTest(m) }
	if len(os.Args) > 2 && os.Args[1] == loopbackArgument {
		run = func() error { return execWithLoopback(os.Args[2:]) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// built returns the path of a program that TestMain has built.
func built(name string) string { return filepath.Join(os.Getenv(builtVariable), name) }

func buildAndTest(m *testing.M) error {
	dir, err := os.MkdirTemp("", "statewalk-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(os.Chmod(dir, 0o755), os.Setenv(builtVariable, dir),
		// The race detector would otherwise wait a second at each exit.
		os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"), os.Unsetenv("STATEWALK_CC"), os.Unsetenv("STATEWALK_CXX"),
		os.Unsetenv(archiveVariable), clickhousetest.Find())
	if err != nil {
		return err
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for _, command := range [][]string{
		{"go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", built("statewalk"), "statewalk/cmd/statewalk"},
		// These are the settings of a release, so that scripts/release finds its packages compiled.
		{"env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-race=false", "-trimpath", "-o", built("unchecked/statewalk"), "statewalk/cmd/statewalk"},
		{built("statewalk"), "cc", "-O1", "-o", built("server"), "testdata/server.c"},
		{built("statewalk"), "cc", "-O1", "-DREBUILT", "-o", built("rebuilt"), "testdata/server.c"},
		{"cc", "-o", built("plain"), "testdata/server.c"},
	} {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w\n%s", command, err, out)
		}
	}
	m.Run()
	return nil
}

func execWithLoopback(command []string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bringing up loopback: %w", err)
	}
	return syscall.Exec(command[0], command, os.Environ())
}

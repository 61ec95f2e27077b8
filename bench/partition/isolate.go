package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"statewalk/archiver"
)

// isolatedName is this program's name within its namespaces.
const isolatedName = "statewalk-partition"

// again prepares this program to run under another name.
func again(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", args...)
	cmd.Args[0] = name
	return cmd
}

// isolate runs this program in dir, as the first process of new namespaces. When that ends, the kernel ends all others there.
func isolate(ctx context.Context, dir string) error {
	cmd := again(ctx, isolatedName, os.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	// Every flag of a service has a variable, and the user's are meant for another cluster.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "STATEWALK_") && !strings.HasPrefix(variable, archiver.ServerVariable+"=")
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("the run has failed (%w)", err)
	}
	return nil
}

// settleIn gives the namespace a /proc with its own process IDs.
func settleIn() error {
	if os.Getpid() != 1 {
		return errors.New("this process has no namespaces of its own")
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
}

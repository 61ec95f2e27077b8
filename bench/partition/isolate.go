package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"statewalk/archiver"
	"statewalk/bench/internal/rig"
)

// isolatedName is this program's name within its namespaces.
const isolatedName = "statewalk-partition"

// again prepares this program to run under another name.
func again(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", args...)
	cmd.Args[0] = name
	return cmd
}

// isolate runs this program in dir, as the first process of new namespaces.
func isolate(ctx context.Context, dir string) error {
	cmd := again(ctx, isolatedName, os.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	// Every flag of a service has a variable, and the user's are meant for another cluster.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "STATEWALK_") && !strings.HasPrefix(variable, archiver.ServerVariable+"=")
	})
	rig.Isolate(cmd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("the run has failed (%w)", err)
	}
	return nil
}

// Package sandbox confines a server to namespaces in which it sees only
// loopback, cannot change the host's files, and has private files that can be
// returned to an earlier state.
//
// The outside process calls [Config.Prepare] and starts an agent with [Attr].
// The agent calls [Enter], and [Box.Confine] before it starts the server. Read box.go first.
// Package layout plans what the server sees, view.go and build.go mount that, and package restore
// undoes the server's changes to its private files.
//
// The host's other files are mounted read-only, which does not stop a write to a FIFO. Landlock does, from
// Linux 5.19 on. Without it, only the FIFOs that the layout's search meets are closed.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"statewalk/executor/internal/sandbox/layout"
)

// Config describes what the server needs to see. It can be sent with encoding/gob.
type Config struct {
	// Dir is the server's working folder.
	Dir string
	// Command is the server's absolute path, then its arguments.
	Command []string
	Env     []string
	// Writable are further files and folders to make private.
	Writable []string
	// Readable are files and folders to show as the host has them, though they would be left out.
	Readable []string
	// Hidden paths are left out of the view. They need not exist yet.
	Hidden []string
	// Prepare finds these: the host's Unix sockets, its home folders, and the mounts that lead round hiding those.
	Sockets, Homes, Secrets []string
}

// Prepare checks the paths, makes them absolute, and notes what can be learned
// only outside the namespaces. Call it before each start of an agent. Its
// errors are the user's to fix, and need no [Explain].
func (c *Config) Prepare() error {
	if len(c.Command) == 0 {
		return errors.New("the sandbox was given no server command")
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return fmt.Errorf("find the working folder: %w", err)
	}
	writable, err := absolute(c.Writable)
	if err != nil {
		return err
	}
	readable, err := absolute(c.Readable)
	if err != nil {
		return err
	}
	hidden, err := absolute(c.Hidden)
	if err != nil {
		return err
	}
	mounts, err := readMounts()
	if err != nil {
		return err
	}
	sockets, err := hostSockets(mounts)
	if err != nil {
		return err
	}
	c.Dir, c.Writable, c.Readable = dir, writable, readable
	c.Hidden, c.Sockets = withAliases(hidden, mounts), withAliases(sockets, mounts)
	c.Homes = withAliases(slices.DeleteFunc(homeFolders(), layout.HoldsSystem), mounts)
	c.Secrets = append(mountedParts(c.Homes, mounts), otherProcs(mounts)...)
	return c.check()
}

func absolute(paths []string) ([]string, error) {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if path == "" {
			return nil, errors.New("a writable, readable or hidden path is empty; name a file or folder")
		}
		var err error
		paths[i], err = filepath.Abs(path)
		if err != nil {
			return nil, fmt.Errorf("find %q: %w", path, err)
		}
	}
	return paths, nil
}

func (c *Config) check() error {
	if err := c.checkNamed(c.Dir); err != nil {
		return fmt.Errorf("working folder %q: %w", c.Dir, err)
	}
	if info, err := os.Stat(c.Dir); err == nil && !info.IsDir() {
		return fmt.Errorf("working folder %q: it is not a folder", c.Dir)
	}
	for _, path := range c.Writable {
		if err := c.checkNamed(path); err != nil {
			return fmt.Errorf("--writable %q: %w", path, err)
		}
	}
	for _, path := range c.Readable {
		if err := c.checkNamed(path); err != nil {
			return fmt.Errorf("--readable %q: %w", path, err)
		}
	}
	if err := c.checkVisible(c.Command[0]); err != nil {
		return fmt.Errorf("server %q: %w", c.Command[0], err)
	}
	return nil
}

func (c *Config) checkNamed(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return errors.New("it does not exist; create it, or name the folder that it will be in")
	case err != nil:
		return errors.Unwrap(err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return errors.New("it is neither a folder nor a regular file; name the folder that it is in")
	case layout.System(layout.Resolve(path)):
		return errors.New("it belongs to the kernel, and the sandbox has its own; choose a place outside /proc, /sys and /dev")
	}
	return c.checkVisible(path)
}

func (c *Config) checkVisible(path string) error {
	for _, hidden := range c.Hidden {
		if layout.Within(layout.Resolve(path), hidden) {
			return fmt.Errorf("it lies in %q, which is hidden from the server; keep the campaign in a folder of its own", hidden)
		}
	}
	return nil
}

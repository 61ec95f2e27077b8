// Package sandbox confines a server to namespaces in which it sees only loopback, cannot change the host's files, and
// has private files that can be returned to an earlier state.
//
// The outside process calls [Config.Prepare] and starts an agent with [Attr]. The agent calls [Enter], and
// [Box.Confine] before it starts the server. Read box.go first. Package layout plans what the server sees, view.go and
// build.go mount that, and package restore undoes the server's changes to its private files.
//
// The host's other files are mounted read-only, which does not stop a write to a FIFO. Landlock does, from
// Linux 5.19 on. Without it, only the FIFOs that the layout's search meets are closed.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"statewalk/executor/internal/sandbox/layout"
)

// Config describes what the server needs to see. It can be sent with encoding/gob.
// The caller leaves Sockets, Homes and Secrets to Prepare.
type Config layout.Request

// Prepare checks the paths, makes them absolute, and notes what can be learned only outside the namespaces. Call it
// before each start of an agent. Its errors are the user's to fix, and need no [Explain].
func (c *Config) Prepare() error {
	if len(c.Command) == 0 {
		return errors.New("the sandbox was given no server command")
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return fmt.Errorf("find the working folder: %w", err)
	}
	if err := cmp.Or(makeAbsolute(&c.Writable), makeAbsolute(&c.Readable), makeAbsolute(&c.Hidden)); err != nil {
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
	c.Dir = dir
	c.Hidden, c.Sockets = withAliases(c.Hidden, mounts), withAliases(sockets, mounts)
	c.Homes = withAliases(slices.DeleteFunc(homeFolders(), layout.HoldsSystem), mounts)
	c.Secrets = append(mountedParts(c.Homes, mounts), otherProcs(mounts)...)
	return c.check()
}

// makeAbsolute replaces the list by a new one, since the caller may share the old.
func makeAbsolute(list *[]string) (err error) {
	paths := slices.Clone(*list)
	for i, path := range paths {
		if path == "" {
			return errors.New("a writable, readable or hidden path is empty; name a file or folder")
		}
		paths[i], err = filepath.Abs(path)
		if err != nil {
			return fmt.Errorf("find %q: %w", path, err)
		}
	}
	*list = paths
	return nil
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

// checkNamed says why a path that the user names cannot be brought into the sandbox.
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

// homeFolders returns where people keep their files: the usual places, this
// user's own wherever they are, and the home of each person's account.
func homeFolders() []string {
	homes := []string{"/home", "/root", "/run/user"}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		homes = append(homes, os.Getenv(name))
	}
	accounts, _ := os.ReadFile("/etc/passwd") // a container may have none
	homes = append(homes, accountHomes(string(accounts), os.Geteuid())...)
	return slices.DeleteFunc(homes, func(path string) bool { return !filepath.IsAbs(path) })
}

// accountHomes leaves out the accounts of services, whose homes are their data, unless the user is one.
func accountHomes(passwd string, user int) []string {
	const firstPerson, nobody = 1000, 65534
	var homes []string
	for line := range strings.Lines(passwd) {
		fields := strings.Split(line, ":")
		if len(fields) < 7 {
			continue
		}
		if id, err := strconv.Atoi(fields[2]); err == nil && (id == 0 || id == user || id >= firstPerson && id != nobody) {
			homes = append(homes, fields[5])
		}
	}
	return homes
}

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// hostSockets returns the paths of the Unix sockets bound in this network
// namespace, and of those mounted in from another, as a container's may be.
func hostSockets(mounts []mount) ([]string, error) {
	table, err := os.ReadFile("/proc/net/unix")
	if err != nil && !errors.Is(err, os.ErrNotExist) { // absent where the kernel has no Unix sockets
		return nil, fmt.Errorf("list the host's Unix sockets: %w; make the list readable or pass --no-sandbox", err)
	}
	var paths, folders []string
	for _, name := range socketNames(string(table)) {
		if filepath.IsAbs(name) {
			paths = append(paths, name)
			continue
		}
		// The table does not say what a name was relative to.
		if folders == nil {
			folders = workingFolders()
		}
		for _, folder := range folders {
			paths = append(paths, folder+"/"+name)
		}
	}
	for _, m := range mounts {
		if m.root != "/" {
			paths = append(paths, m.point)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isSocket(path) }), nil
}

// socketNames returns the distinct paths in /proc/net/unix. They are printed
// raw, so one ends only where the next record starts.
func socketNames(table string) []string {
	record := regexp.MustCompile(`\n[0-9a-f]+: (?:[0-9A-F]+ ){5} *[0-9]+ ?`)
	names := record.Split(strings.TrimSuffix(table, "\n"), -1)[1:]
	// Abstract names, marked with @, belong to the network namespace.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name[0] == '@' })
	slices.Sort(names)
	return slices.Compact(names)
}

func workingFolders() []string {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // fails only on a bad pattern
	var folders []string
	for _, link := range links {
		if folder, err := os.Readlink(link); err == nil {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func isSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSocket != 0
}

package layout

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is the kernel's limit on symbolic links in one path.
const maxLinks = 40

// Within reports whether path is folder or lies below it. Both are clean and absolute.
func Within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Within(path, folder) })
}

// System reports whether path belongs to the kernel, and so cannot be copied.
func System(path string) bool {
	return Within(path, "/proc") || Within(path, "/sys") || Within(path, "/dev") && !Within(path, "/dev/shm")
}

// Resolve returns an absolute path without its symbolic links. The path need not exist.
func Resolve(path string) string {
	r := follow(path)
	return filepath.Join(r.reached, r.missing)
}

// A route is the way that a path takes through the host's files.
type route struct {
	reached string   // the last file that exists
	missing string   // the rest of the path
	passed  []string // the symbolic links on the way, and the folders that it leaves by ".."
}

// follow walks an absolute path name by name, as the kernel would.
func follow(path string) route {
	r := route{reached: "/"}
	for rest, links := path, 0; rest != ""; {
		name, after, _ := strings.Cut(rest, "/")
		next := filepath.Join(r.reached, name)
		if next == r.reached {
			rest = after
			continue
		}
		if name == ".." {
			r.passed = append(r.passed, r.reached)
		}
		info, err := os.Lstat(next)
		if err == nil && info.Mode()&os.ModeSymlink == 0 {
			r.reached, rest = next, after
			continue
		}
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			r.missing = rest
			break
		}
		links++
		r.passed = append(r.passed, next)
		if filepath.IsAbs(target) {
			r.reached = "/"
		}
		rest = target + "/" + after
	}
	return r
}

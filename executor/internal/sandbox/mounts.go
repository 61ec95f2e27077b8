package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/executor/internal/sandbox/layout"
)

// A mount shows the folder root of a device's file system at point. kind is the file system's type.
type mount struct{ device, root, point, kind string }

func readMounts() ([]mount, error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, fmt.Errorf("list the mounts: %w; the sandbox needs /proc, so mount it or pass --no-sandbox", err)
	}
	return parseMounts(string(text)), nil
}

func parseMounts(mountinfo string) []mount {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var mounts []mount
	for line := range strings.Lines(mountinfo) {
		if f := strings.Split(line, " "); len(f) > 5 {
			_, rest, _ := strings.Cut(line, " - ")
			kind, _, _ := strings.Cut(rest, " ")
			mounts = append(mounts, mount{f[2], unescape.Replace(f[3]), unescape.Replace(f[4]), kind})
		}
	}
	return mounts
}

// withAliases resolves the paths, and adds the others under which bind mounts show the same files.
func withAliases(paths []string, mounts []mount) []string {
	var all []string
	for _, path := range paths {
		path = layout.Resolve(path)
		all = append(all, path)
		device, inDevice := locate(path, mounts)
		for _, m := range mounts {
			if m.device != device || !layout.Within(inDevice, m.root) {
				continue
			}
			if alias := filepath.Join(m.point, strings.TrimPrefix(inDevice, m.root)); samePlace(path, alias) {
				all = append(all, alias)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// mountedParts returns where bind mounts show something that lies below one of the paths, which are resolved.
func mountedParts(paths []string, mounts []mount) []string {
	var points []string
	for _, path := range paths {
		device, inDevice := locate(path, mounts)
		for _, m := range mounts {
			if m.device == device && m.root != inDevice && layout.Within(m.root, inDevice) {
				points = append(points, m.point)
			}
		}
	}
	return points
}

// locate returns the device that holds a path, and the path within its file system.
func locate(path string, mounts []mount) (device, inDevice string) {
	var holder mount
	for _, m := range mounts {
		if layout.Within(path, m.point) && len(m.point) >= len(holder.point) {
			holder = m
		}
	}
	return holder.device, filepath.Join(holder.root, strings.TrimPrefix(path, holder.point))
}

// samePlace reports whether two paths are one file, or will be once it exists.
// An alias is not when another mount covers it.
func samePlace(a, b string) bool {
	for ; a != "/" && b != "/"; a, b = filepath.Dir(a), filepath.Dir(b) {
		if _, err := os.Lstat(a); err == nil {
			break
		}
	}
	first, errFirst := os.Lstat(a)
	second, errSecond := os.Lstat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// otherProcs returns the further mounts of the host's /proc, which show every process's command line.
func otherProcs(mounts []mount) []string {
	var points []string
	for _, m := range mounts {
		if m.kind == "proc" {
			points = append(points, m.point)
		}
	}
	return points
}

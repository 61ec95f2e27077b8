package layout

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// These limits keep the search for secrets and FIFOs to some milliseconds.
const (
	// secretDepth reaches /var/lib/NAME/FILE. The configuration folders are searched to any depth.
	secretDepth = 4
	// These bound the entries seen: outside /usr and the configuration folders, in those folders, and by closePipes.
	secretLooks = 5000
	configLooks = 20_000
	pipeLooks   = 20_000
)

// HoldsSystem reports whether path is so near the root that it is neither a home nor one server's own folder.
func HoldsSystem(path string) bool {
	path = Resolve(path)
	system := []string{"/etc", "/bin", "/usr/bin", "/usr/sbin", "/usr/lib", "/var/lib"}
	return slices.ContainsFunc(system, func(folder string) bool { return Within(folder, path) })
}

// withholdHomes plans an empty folder for each home that no flag names.
func (p *planner) withholdHomes() {
	own := Resolve(p.getenv("HOME"))
	for _, home := range slices.Sorted(slices.Values(p.Homes)) {
		if slices.Contains(p.Writable, home) || slices.Contains(p.Readable, home) {
			continue
		}
		// The homes in /home need no folder each, unless the server will look for one.
		if !p.withheld(home) || home == own || home == p.Dir || slices.Contains(p.arguments, home) {
			p.withhold(home)
		}
	}
}

// withholdSecrets leaves out what the sandbox's user may read and others may not, unless the user has named it.
func (p *planner) withholdSecrets() {
	named := slices.DeleteFunc(slices.Concat([]string{p.Dir}, p.Writable, p.Readable, p.arguments), HoldsSystem)
	for _, path := range p.Secrets {
		if !withinAny(path, named) && !p.withheld(path) {
			p.withhold(path)
		}
	}

	configuration := []string{Resolve("/etc"), Resolve("/usr/local/etc")}
	disks := devicesOf("/", "/etc", "/var", "/opt", "/srv") // the search enters no other file system
	enters := func(path string, kind fs.FileMode) bool {
		if kind&fs.ModeSymlink != 0 || p.items[path] != nil || p.hidden(path) || withinAny(path, named) {
			return false
		}
		mode, device, err := glance(path)
		needed := uint16(unix.S_IROTH)
		if kind.IsDir() {
			needed = unix.S_IXOTH
		}
		if err == nil && (kind&fs.ModeNamedPipe != 0 || mode&needed == 0 && readable(path)) {
			p.withhold(path)
		}
		return err == nil && p.items[path] == nil && slices.Contains(disks, device)
	}
	walk(configuration, configLooks, enters)
	walk([]string{"/"}, secretLooks, func(path string, kind fs.FileMode) bool {
		return path != "/usr" && !slices.Contains(configuration, path) && enters(path, kind) && strings.Count(path, "/") < secretDepth
	})
}

// withhold plans an empty folder, or a file that cannot be opened, in place of the host's.
func (p *planner) withhold(path string) {
	var status unix.Stat_t
	if p.items[path] != nil || p.hidden(path) || System(path) || unix.Lstat(path, &status) != nil {
		return
	}
	if status.Mode&unix.S_IFMT != unix.S_IFDIR {
		p.makeUp(path, Closed, unix.S_IFREG).Withheld = true
	} else if !HoldsSystem(path) {
		p.makeUp(path, Folder, openFolder).Withheld = true
	}
}

// withheld reports whether path lies in a home or is a secret, and nothing has brought it in so far.
func (p *planner) withheld(path string) bool { return p.nearest(path).Withheld }

// closePipes closes the FIFOs in the host's trees that are mounted below a private folder. The sandbox's Landlock
// rules do not guard those, since they allow writing to all that is below a private folder.
func (p *planner) closePipes() {
	var trees []string
	for _, it := range p.sorted() {
		if it.Kind == Host && it.IsFolder() && p.belowPrivate(it.Path) {
			trees = append(trees, it.Path)
		}
	}
	disks := devicesOf(trees...)
	walk(trees, pipeLooks, func(path string, kind fs.FileMode) bool {
		if kind&fs.ModeNamedPipe != 0 {
			p.withhold(path)
		}
		if !kind.IsDir() || p.items[path] != nil {
			return false
		}
		_, device, err := glance(path)
		return err == nil && slices.Contains(disks, device)
	})
}

func (p *planner) belowPrivate(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if it := p.items[path]; it != nil && it.Kind == Folder {
			return true
		}
	}
	return false
}

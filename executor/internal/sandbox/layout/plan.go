// Package layout decides what a sandboxed server sees at each path: the host's
// file, a private copy, or nothing. It reads the host and changes nothing.
//
// [New] makes the plan. It hides homes and campaigns (hide.go), withholds files that only the user may read
// (withhold.go), and admits again what the server's command and binary name (needs.go, admit.go). The searches
// are bounded and run when a sandbox starts, so a secret that is made or replaced later can be read.
package layout

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Request describes the server. Its paths are absolute, and the last three lists are as Resolve returns them.
type Request struct {
	Dir      string
	Command  []string
	Env      []string
	Writable []string
	Readable []string
	// Hidden paths are absent, whatever names them.
	Hidden []string
	// Homes hold only what the server evidently needs, unless they are Writable or Readable.
	Homes []string
	// Secrets are like Homes, but are shown if they lie in the working folder or in another path that the user names.
	Secrets []string
}

// A Kind says what stands at a path.
type Kind int

const (
	// Host is the host's file or tree, read-only.
	Host Kind = iota
	// Folder is private and writable, and holds only the items planned in it.
	Folder
	// Frame is a read-only folder that holds only the items planned in it.
	Frame
	// File is a private copy of the host's.
	File
	// Link is a symbolic link to Target.
	Link
	// Pipe is a FIFO of the sandbox's own.
	Pipe
	// Device is the host's device node.
	Device
	// Kernel is a new instance of the kernel's file system named by Target.
	Kernel
	// Closed is a file that cannot be opened.
	Closed
)

// An Item is one planned path. Paths that are not planned show what the nearest Host item above has.
type Item struct {
	Path   string
	Kind   Kind
	Stat   unix.Stat_t
	Target string
	// Withheld marks the empty Folder or the Closed file that stands for a home or a secret.
	Withheld bool

	sparse  bool // a Folder that leaves out what the host has in it
	program bool // an ELF executable or library, which nobody expects to write to
}

// IsFolder reports whether the item is a folder of any Kind.
func (it *Item) IsFolder() bool { return it.Stat.Mode&unix.S_IFMT == unix.S_IFDIR }

// A Plan is the whole view.
type Plan struct {
	// Items start with "/", and each comes before those below it.
	Items []*Item
	// ReadOnly lists what the server may expect to write to, but was not copied.
	ReadOnly []string
	// InHome says that the working folder is a home, and so holds only what is named.
	InHome bool
}

// Hides reports whether the plan leaves out or closes whatever the host may have at a resolved path.
func (p *Plan) Hides(path string) bool {
	for above := path; ; above = filepath.Dir(above) {
		i, found := slices.BinarySearchFunc(p.Items, above, func(it *Item, path string) int { return strings.Compare(it.Path, path) })
		if found {
			return p.Items[i].Kind == Closed || p.Items[i].sparse && above != path
		}
	}
}

type planner struct {
	Request
	items map[string]*Item
	// scratch are the folders such as /tmp, with their symbolic links resolved.
	scratch []string
	// spelled are Dir, Writable and Readable as requested, before their links were resolved.
	spelled []string
	// arguments are the existing paths in the command.
	arguments []string
	// ways are the folders and links that the paths to admitted files lead through.
	ways []string
	// mentioned are the paths that the command and its files name.
	mentioned []string
}

// New plans the view for a server.
func New(r Request) (*Plan, error) {
	p := &planner{Request: r, items: map[string]*Item{}, spelled: slices.Concat([]string{r.Dir}, r.Writable, r.Readable)}
	p.Dir, p.Writable, p.Readable = Resolve(r.Dir), resolveAll(r.Writable), resolveAll(r.Readable)
	for _, path := range argumentPaths(r.Command) {
		if r := p.trace(path); r.missing == "" {
			p.arguments = append(p.arguments, r.reached)
		}
	}
	if err := p.addSystem(); err != nil {
		return nil, err
	}
	p.withholdHomes()
	p.withholdSecrets()
	if err := p.copyWritable(); err != nil {
		return nil, err
	}
	if err := p.copyWorking(); err != nil {
		return nil, err
	}
	readOnly := p.readOnly()
	if err := p.addReadable(); err != nil {
		return nil, err
	}
	p.addWays()
	p.addExpected()
	if err := p.hide(); err != nil {
		return nil, err
	}
	p.closePipes()
	return &Plan{Items: p.sorted(), ReadOnly: readOnly, InHome: p.items[p.Dir].Withheld}, nil
}

func resolveAll(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		resolved = append(resolved, Resolve(path))
	}
	return resolved
}

func (p *planner) sorted() []*Item {
	items := make([]*Item, 0, len(p.items))
	for _, path := range slices.Sorted(maps.Keys(p.items)) {
		items = append(items, p.items[path])
	}
	return items
}

// nearest returns the item at path, or else the closest above it.
func (p *planner) nearest(path string) *Item {
	for p.items[path] == nil {
		path = filepath.Dir(path)
	}
	return p.items[path]
}

func (p *planner) hidden(path string) bool {
	return slices.ContainsFunc(p.Hidden, func(h string) bool { return Within(path, h) })
}

func (p *planner) readOnly() []string {
	var paths []string
	for _, it := range p.sorted() {
		inPrivate := it.Path == p.Dir || p.nearest(filepath.Dir(it.Path)).Kind == Folder
		if it.Kind == Host && !it.program && inPrivate && !slices.Contains(p.Readable, it.Path) {
			paths = append(paths, it.Path)
		}
	}
	// Those in the working folder matter most, and mere neighbours in /tmp not at all.
	outside := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return Within(path, p.Dir) || !slices.ContainsFunc(slices.Concat(p.Writable, p.mentioned), func(root string) bool { return Within(path, root) })
	})
	inside := slices.DeleteFunc(paths, func(path string) bool { return !Within(path, p.Dir) })
	return append(inside, outside...)
}

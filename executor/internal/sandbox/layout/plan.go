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

// A Request describes the server. New needs its paths absolute, and those from Hidden on as Resolve returns them.
type Request struct {
	// Dir is the server's working folder.
	Dir string
	// Command is the server's absolute path, then its arguments.
	Command []string
	Env     []string
	// Writable are further files and folders to make private.
	Writable []string
	// Readable are files and folders to show as the host has them, though they would be left out.
	Readable []string
	// Hidden paths are absent, whatever names them. They need not exist yet.
	Hidden []string
	// Homes hold only what the server evidently needs, unless they are Writable or Readable.
	Homes []string
	// Secrets are mounts that show a part of a home, or the host's /proc. They are treated like Homes,
	// but are shown if they lie in the working folder or in another path that the user names.
	Secrets []string
	// Sockets are the host's Unix sockets. Whoever carries out the plan covers those that it still shows.
	Sockets []string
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
	// named are the existing paths in the working folder or a scratch folder that the command and its
	// files name, the most evident first.
	named []string
	// tops are the entries of scratch folders that the server evidently uses something in.
	tops []string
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
	return slices.SortedFunc(maps.Values(p.items), func(a, b *Item) int { return strings.Compare(a.Path, b.Path) })
}

// nearest returns the item at path, or else the closest above it.
func (p *planner) nearest(path string) *Item {
	for p.items[path] == nil {
		path = filepath.Dir(path)
	}
	return p.items[path]
}

func (p *planner) hidden(path string) bool { return withinAny(path, p.Hidden) }

// readOnly returns Plan.ReadOnly. The paths in the working folder matter most and come first.
// Mere neighbours in /tmp do not matter at all.
func (p *planner) readOnly() []string {
	var inside, outside []string
	for _, it := range p.sorted() {
		inPrivate := it.Path == p.Dir || p.nearest(filepath.Dir(it.Path)).Kind == Folder
		switch {
		case it.Kind != Host || it.program || !inPrivate || slices.Contains(p.Readable, it.Path):
		case Within(it.Path, p.Dir):
			inside = append(inside, it.Path)
		case withinAny(it.Path, p.Writable) || withinAny(it.Path, p.named):
			outside = append(outside, it.Path)
		}
	}
	return append(inside, outside...)
}

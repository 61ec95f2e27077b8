package restore

import (
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// A State is the tree as it was at one Mark.
type State struct {
	root  *node
	nodes map[*identity]*node
}

// An identity is one file through time. States share it, so all of them learn
// the new inode when the file has to be created anew.
type identity struct {
	inode uint64
	// first is the inode that it had when it was first marked.
	first uint64
	watch int32
}

// A node is a file of any type as one State has it.
type node struct {
	*identity
	attributes
	contents *contents // of a regular file; shared among States while equal
	target   string    // of a symbolic link

	entries []entry // of a folder, oldest first
	byName  map[string]*node
	places  []entry // the folders that hold the node, with its name in each
}

type attributes struct {
	mode   uint32
	times  [2]unix.Timespec // of access and of modification
	xattrs map[string]string
}

type entry struct {
	name string
	node *node
}

func (n *node) kind() uint32 { return n.mode & unix.S_IFMT }

// path names the node in errors.
func (n *node) path() string {
	if len(n.places) == 0 {
		return Files
	}
	return path.Join(n.places[0].node.path(), n.places[0].name)
}

// equal reports whether two versions of one file are alike.
func (n *node) equal(other *node) bool {
	return n.mode == other.mode && n.times == other.times && n.contents == other.contents &&
		maps.Equal(n.xattrs, other.xattrs) &&
		slices.EqualFunc(n.entries, other.entries, func(a, b entry) bool {
			return a.name == b.name && a.node.identity == b.node.identity
		})
}

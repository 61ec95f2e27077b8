package sandbox

import (
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// A picture is all that a server could observe of some folders, in the order in which they list.
type picture struct {
	lines  []string
	paths  []string
	inodes []uint64
}

func takePicture(t testing.TB, roots ...string) picture {
	t.Helper()
	var p picture
	for _, root := range roots {
		p.add(t, root)
	}
	return p
}

func (p *picture) add(t testing.TB, path string) {
	t.Helper()
	var stat unix.Stat_t
	check(t, unix.Lstat(path, &stat))
	p.paths, p.inodes = append(p.paths, path), append(p.inodes, stat.Ino)
	var data []byte
	if stat.Mode&unix.S_IFMT == unix.S_IFREG {
		var err error
		data, err = os.ReadFile(path)
		check(t, err)
	}
	target, _ := os.Readlink(path)
	xattr := make([]byte, 16)
	n, _ := unix.Lgetxattr(path, "user.note", xattr)
	p.lines = append(p.lines, fmt.Sprintf("%q mode=%o mtime=%v size=%d links=%d first=%q crc=%x target=%q xattr=%q",
		path, stat.Mode, stat.Mtim, stat.Size, stat.Nlink, p.paths[slices.Index(p.inodes, stat.Ino)],
		crc32.ChecksumIEEE(data), target, xattr[:max(n, 0)]))
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		for _, name := range listing(t, path) {
			p.add(t, path+"/"+name)
		}
	}
}

// listing returns a folder's names unsorted.
func listing(t testing.TB, path string) []string {
	t.Helper()
	f, err := os.Open(path)
	check(t, err)
	defer f.Close()
	names, err := f.Readdirnames(0)
	check(t, err)
	return names
}

func wantPicture(t testing.TB, got, want picture) {
	t.Helper()
	for i := range min(len(got.lines), len(want.lines)) {
		if got.lines[i] != want.lines[i] {
			t.Fatalf("entry %d is\n%s\nwant\n%s", i, got.lines[i], want.lines[i])
		}
	}
	if len(got.lines) != len(want.lines) {
		t.Fatalf("the files are %q, want %q", got.paths, want.paths)
	}
}

// A marked is a State with the picture that restoring it must give.
type marked struct {
	box   *Box
	state *State
	roots []string
	want  picture
}

func mark(t testing.TB, b *Box, roots ...string) *marked {
	t.Helper()
	s, err := b.Mark()
	check(t, err)
	return &marked{b, s, roots, takePicture(t, roots...)}
}

func (m *marked) restore(t testing.TB) []uint64 {
	t.Helper()
	replaced, err := m.box.Restore(m.state)
	check(t, err)
	wantPicture(t, takePicture(t, m.roots...), m.want)
	return replaced
}

func inodeOf(t testing.TB, path string) uint64 {
	t.Helper()
	var stat unix.Stat_t
	check(t, unix.Lstat(path, &stat))
	return stat.Ino
}

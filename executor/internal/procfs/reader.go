// Package procfs asks the kernel, through /proc, about the server's processes: what their threads are doing
// (tasks.go, to be read first), which files and sockets they hold (files.go), and their memory (maps.go, usage.go).
//
// A process may end at any moment, so there are no errors: one that is gone has no threads, files or memory.
package procfs

import (
	"iter"

	"golang.org/x/sys/unix"
)

// A Reader keeps the threads' files open, since opening costs more than reading.
type Reader struct {
	// Spared processes are left out of Descendants, with all that is below them.
	Spared []int

	open   map[Thread]int
	buffer [4096]byte
}

// chunks yields what each call of read gets from a file, in a buffer that is valid until the next.
func (r *Reader) chunks(path string, read func(fd int, buffer []byte) (int, error)) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return
		}
		defer unix.Close(fd)
		for {
			if n, _ := read(fd, r.buffer[:]); n <= 0 || !yield(r.buffer[:n]) {
				return
			}
		}
	}
}

// read returns the start of a file, which is valid until the next call.
func (r *Reader) read(path string) []byte {
	for chunk := range r.chunks(path, unix.Read) {
		return chunk
	}
	return nil
}

// names lists a folder.
func (r *Reader) names(dir string) (names []string) {
	for chunk := range r.chunks(dir, unix.Getdents) {
		_, _, names = unix.ParseDirent(chunk, -1, names)
	}
	return names
}

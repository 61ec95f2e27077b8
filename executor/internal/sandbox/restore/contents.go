package restore

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

// contents are the bytes of a regular file, less its holes: a database may be
// a sparse file far larger than the tmpfs. They never change once read.
type contents struct {
	size    int64
	blocks  int64
	extents []extent
}

type span struct{ start, end int64 }

type extent struct {
	span
	data []byte
}

func openFile(dir int, name string, access int) (int, error) {
	return unix.Openat(dir, name, access|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

// readContents returns known itself, which may be nil, if the file equals it.
func readContents(dir int, name string, known *contents, buffer []byte) (*contents, error) {
	fd, err := openFile(dir, name, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, err
	}
	if known != nil && known.sized(&stat) {
		if same, err := known.matches(fd, buffer); same || err != nil {
			return known, err
		}
	}
	spans, err := dataSpans(fd, stat.Size)
	if err != nil {
		return nil, err
	}
	c := &contents{size: stat.Size, blocks: stat.Blocks}
	for _, s := range spans {
		data := make([]byte, s.end-s.start)
		if err := transfer(unix.Pread, fd, data, s.start); err != nil {
			return nil, err
		}
		c.extents = append(c.extents, extent{s, data})
	}
	return c, nil
}

func dataSpans(fd int, size int64) ([]span, error) {
	var spans []span
	for end := int64(0); end < size; {
		start, err := unix.Seek(fd, end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		}
		if err != nil {
			return nil, err
		}
		end, err = unix.Seek(fd, start, unix.SEEK_HOLE)
		if err != nil {
			return nil, err
		}
		spans = append(spans, span{start, end})
	}
	return spans, nil
}

func (c *contents) sized(stat *unix.Stat_t) bool {
	return stat.Size == c.size && stat.Blocks == c.blocks
}

// matches compares c with an open file of the same size.
func (c *contents) matches(fd int, buffer []byte) (bool, error) {
	spans, err := dataSpans(fd, c.size)
	if err != nil || !slices.EqualFunc(spans, c.extents, func(s span, e extent) bool { return s == e.span }) {
		return false, err
	}
	for _, e := range c.extents {
		at := e.start
		for want := range slices.Chunk(e.data, len(buffer)) {
			got := buffer[:len(want)]
			if err := transfer(unix.Pread, fd, got, at); err != nil || !bytes.Equal(got, want) {
				return false, err
			}
			at += int64(len(want))
		}
	}
	return true, nil
}

// restore rewrites the file in place if it differs from c. It asks for write
// access only then, since a program that is running refuses it.
func (c *contents) restore(dir int, name string, buffer []byte) (written bool, err error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return false, err
	}
	if c.sized(&stat) {
		fd, err := openFile(dir, name, unix.O_RDONLY)
		if err != nil {
			return false, err
		}
		same, err := c.matches(fd, buffer)
		unix.Close(fd)
		if same || err != nil {
			return false, err
		}
	}
	fd, err := openFile(dir, name, unix.O_WRONLY)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	return true, c.write(fd)
}

func (c *contents) write(fd int) error {
	if err := unix.Ftruncate(fd, c.size); err != nil {
		return err
	}
	var at int64
	for _, e := range c.extents {
		if err := punch(fd, span{at, e.start}); err != nil {
			return err
		}
		if err := transfer(unix.Pwrite, fd, e.data, e.start); err != nil {
			return err
		}
		at = e.end
	}
	if at == c.size {
		return nil
	}
	// Only a hole that covers the last page whole frees it.
	page := int64(unix.Getpagesize())
	return punch(fd, span{at, max(c.size, (c.size+page-1)/page*page)})
}

func punch(fd int, hole span) error {
	if hole.start == hole.end {
		return nil
	}
	return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, hole.start, hole.end-hole.start)
}

// transfer repeats pread or pwrite until all of data is done.
func transfer(call func(int, []byte, int64) (int, error), fd int, data []byte, at int64) error {
	for len(data) > 0 {
		n, err := call(fd, data, at)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return err
		case n == 0:
			return io.ErrUnexpectedEOF
		}
		data, at = data[n:], at+int64(n)
	}
	return nil
}

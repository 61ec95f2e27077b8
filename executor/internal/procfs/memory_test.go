package procfs

import (
	"errors"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestAMappedFileIsListedWithItsUse(t *testing.T) {
	size := os.Getpagesize()
	fd, err := unix.MemfdCreate("mapped file", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	var status unix.Stat_t
	if err := errors.Join(unix.Ftruncate(fd, int64(size)), unix.Fstat(fd, &status)); err != nil {
		t.Fatal(err)
	}
	data, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(data) }()
	data[0] = 1
	start := uint64(uintptr(unsafe.Pointer(&data[0])))
	want := Mapping{Start: start, End: start + uint64(size), Access: "rw-p", File: File{status.Dev, status.Ino}, Name: "/memfd:mapped"}
	maps := Maps(Thread{os.Getpid(), os.Getpid()})
	if !slices.Contains(maps, want) || !slices.ContainsFunc(maps, func(m Mapping) bool { return m.Name == "" && m.End > m.Start }) {
		t.Errorf("%+v or the anonymous mappings are not among %+v", want, maps)
	}
	if uses := Usage(os.Getpid()); !slices.Contains(uses, Use{want, int64(size), int64(size)}) {
		t.Errorf("%+v is not wholly resident and anonymous in %+v", want, uses)
	}
}

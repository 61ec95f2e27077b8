package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
	"statewalk/executor/internal/sandbox/restore"
)

const copyBufferSize = 128 << 10

// A builder carries out a plan, from inside the temporary root.
type builder struct {
	items   map[string]*layout.Item
	entries map[string][]*layout.Item // by the path of their folder
	copies  map[hostInode]string      // where the files with several links were copied to
	buffer  []byte
}

type hostInode struct{ device, inode uint64 }

// build returns the mounts below which the server may write.
func build(plan *layout.Plan) (writable []string, err error) {
	b := builder{map[string]*layout.Item{}, map[string][]*layout.Item{}, map[hostInode]string{}, make([]byte, copyBufferSize)}
	for _, it := range plan.Items {
		b.items[it.Path] = it
		if it.Path != "/" {
			b.entries[filepath.Dir(it.Path)] = append(b.entries[filepath.Dir(it.Path)], it)
		}
	}
	for i, it := range plan.Items {
		if !b.mounted(it) {
			continue
		}
		if err := b.mount(it, strconv.Itoa(i)); err != nil && !vanished(it, err) {
			return nil, fmt.Errorf("provide %q: %w", it.Path, err)
		}
		if it.Kind == layout.Folder || it.Kind == layout.File || it.Path == "/dev" {
			writable = append(writable, viewRoot+it.Path)
		}
	}
	return writable, nil
}

// vanished reports whether err only means that the host deleted the item since it was planned.
func vanished(it *layout.Item, err error) bool {
	return errors.Is(err, unix.ENOENT) && (it.Kind == layout.Host || it.Kind == layout.File || it.Withheld) &&
		unix.Access(hostRoot+it.Path, unix.F_OK) != nil
}

// mounted reports whether an item needs a mount of its own, rather than being created in its folder.
func (b *builder) mounted(it *layout.Item) bool {
	folder := b.items[filepath.Dir(it.Path)]
	switch {
	case it.Kind == layout.Link || it.Kind == layout.Pipe:
		return false
	case folder == nil || folder == it:
		return true
	case it.Kind == layout.Folder || it.Kind == layout.File:
		return folder.Kind != layout.Folder
	}
	return it.Kind != layout.Frame || folder.Kind != layout.Frame
}

// mount puts an item in the view. Whatever must be created for it gets the given name.
func (b *builder) mount(it *layout.Item, name string) error {
	point := viewRoot + it.Path
	switch it.Kind {
	case layout.Host:
		return bind(hostRoot+it.Path, point)
	case layout.Kernel:
		return mountKernel(it)
	case layout.Closed:
		// The host's mounts allow no device to be opened.
		return bind(hostRoot+os.DevNull, point)
	case layout.Device:
		if err := bind(hostRoot+it.Path, point); err != nil {
			return err
		}
		// Read-only guards the node's mode and owner, and still lets data through.
		return remount(point, readOnlyFlags&^unix.MS_NODEV)
	case layout.Frame:
		source := filepath.Join(framesRoot, name)
		if err := b.create(it, source); err != nil {
			return err
		}
		return bindReadOnly(source, point)
	default:
		source := filepath.Join(storeRoot, restore.Files, name)
		if err := b.create(it, source); err != nil {
			return err
		}
		return bind(source, point)
	}
}

func (b *builder) create(it *layout.Item, path string) (err error) {
	switch it.Kind {
	case layout.File:
		err = b.copyFile(it, path)
	case layout.Link:
		err = unix.Symlink(it.Target, path)
	case layout.Pipe:
		err = unix.Mkfifo(path, 0o600)
	default:
		err = b.createFolder(it, path)
	}
	if err == nil && it.Kind != layout.Link {
		err = unix.Chmod(path, it.Stat.Mode&^unix.S_IFMT)
	}
	if err != nil {
		return err
	}
	// The host's access time moves with every sandbox that copies the file.
	times := []unix.Timespec{it.Stat.Mtim, it.Stat.Mtim}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW)
}

func (b *builder) createFolder(folder *layout.Item, path string) error {
	if err := unix.Mkdir(path, 0o700); err != nil {
		return err
	}
	// Mount points come first, as restore.Open requires.
	for _, it := range b.entries[folder.Path] {
		if b.mounted(it) {
			if err := createMountPoint(it, filepath.Join(path, filepath.Base(it.Path))); err != nil {
				return err
			}
		}
	}
	for _, it := range b.entries[folder.Path] {
		if !b.mounted(it) {
			if err := b.create(it, filepath.Join(path, filepath.Base(it.Path))); err != nil && !vanished(it, err) {
				return fmt.Errorf("copy %q: %w", filepath.Base(it.Path), err)
			}
		}
	}
	return nil
}

func createMountPoint(it *layout.Item, path string) error {
	if it.IsFolder() {
		return unix.Mkdir(path, 0o700)
	}
	return unix.Mknod(path, unix.S_IFREG|0o600, 0)
}

func (b *builder) copyFile(it *layout.Item, path string) error {
	id := hostInode{it.Stat.Dev, it.Stat.Ino}
	if first, ok := b.copies[id]; ok {
		return unix.Link(first, path)
	}
	// O_NONBLOCK and O_NOFOLLOW, should the host have put something else there meanwhile.
	source, err := unix.Open(hostRoot+it.Path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	target, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if it.Stat.Nlink > 1 {
		b.copies[id] = path
	}
	// A file that grows is cut at its planned size, for which the store has room.
	_, err = io.CopyBuffer(descriptor(target), io.LimitReader(descriptor(source), it.Stat.Size), b.buffer)
	return err
}

// A descriptor spares each of thousands of copies the system calls that setting up an os.File takes.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Write(p []byte) (int, error) {
	n, err := unix.Write(int(d), p)
	return max(n, 0), err
}

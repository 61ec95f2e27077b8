package restore

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

const (
	entryEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	// Closing is the only trace of a write through a mapping.
	watchedEvents = entryEvents | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB
	maxEventSize  = unix.SizeofInotifyEvent + unix.NAME_MAX + 1
	noWatch       = -1
)

// A watcher is an inotify instance with a watch on every inode. Watching the
// folders alone would miss a write through a hard link in a new folder.
type watcher struct {
	fd      int
	failure error // why the watcher gave up, for good
}

type event struct {
	watch int32
	mask  uint32
	name  []byte // valid only while the event is handled
}

func newWatcher() watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	return watcher{fd: fd, failure: err}
}

func (w *watcher) add(dir int, name string) int32 {
	if w.failure != nil {
		return noWatch
	}
	// What happens to a file without a name changes no folder. Such a file may have another name, so its own watch goes on.
	watch, err := unix.InotifyAddWatch(w.fd, pathAt(dir, name), watchedEvents|unix.IN_DONT_FOLLOW|unix.IN_ONLYDIR|unix.IN_EXCL_UNLINK)
	if errors.Is(err, unix.ENOTDIR) {
		watch, err = unix.InotifyAddWatch(w.fd, pathAt(dir, name), watchedEvents|unix.IN_DONT_FOLLOW)
	}
	if err != nil {
		w.giveUp(err)
		return noWatch
	}
	return int32(watch)
}

// drain hands over the queued events, and reports false if the watcher has given up.
func (w *watcher) drain(buffer []byte, handle func(event)) bool {
	for w.failure == nil {
		n, err := unix.Read(w.fd, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return true
		}
		if err != nil {
			w.giveUp(err)
			break
		}
		for rest := buffer[:n]; len(rest) > 0; {
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			handle(event{
				watch: int32(binary.NativeEndian.Uint32(rest)),
				mask:  binary.NativeEndian.Uint32(rest[4:]),
				name:  bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"),
			})
			rest = rest[end:]
		}
		if len(buffer)-n >= maxEventSize {
			return true
		}
	}
	return false
}

// giveUp also frees the watches, which count against the user's other programs.
func (w *watcher) giveUp(err error) {
	unix.Close(w.fd)
	w.fd = -1
	w.failure = err
}

// Package procfs asks the kernel, through /proc, about the server's processes: what their threads are doing
// (this file), which files and sockets they hold (files.go), and their memory (memory.go).
//
// A process may end at any moment, so there are no errors: one that is gone has no threads, files or memory.
package procfs

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// A State is what the kernel says that a thread is doing.
type State int

// The states.
const (
	// Gone includes zombies.
	Gone State = iota
	// Asleep threads do nothing until something wakes them. Waking changes the
	// state before the waker's own call returns.
	Asleep
	// Busy includes a thread that a debugger holds.
	Busy
)

// A Thread is a thread of a process.
type Thread struct{ PID, TID int }

func (t Thread) file(name string) string {
	return fmt.Sprintf("/proc/%d/task/%d/%s", t.PID, t.TID, name)
}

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

// State returns the thread's state.
func (r *Reader) State(t Thread) State {
	fd, found := r.open[t]
	if !found {
		var err error
		fd, err = unix.Open(t.file("stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return Gone
		}
		if r.open == nil {
			r.open = map[Thread]int{}
		}
		r.open[t] = fd
	}
	n, err := unix.Pread(fd, r.buffer[:], 0)
	// The thread's name, in parentheses, may hold any character.
	if at := bytes.LastIndexByte(r.buffer[:max(n, 0)], ')') + 2; err == nil && at >= 2 && at < n {
		if state := parseState(r.buffer[at]); state != Gone {
			return state
		}
	}
	unix.Close(fd)
	delete(r.open, t)
	return Gone
}

// Forget closes the files.
func (r *Reader) Forget() {
	for _, fd := range r.open {
		unix.Close(fd)
	}
	clear(r.open)
}

func parseState(letter byte) State {
	switch letter {
	case 'Z', 'X':
		return Gone
	case 'S', 'T':
		return Asleep
	}
	return Busy
}

// Switches returns the thread's state and how often it has left a processor.
// A thread that is asleep twice with the same count did not run in between.
func (r *Reader) Switches(t Thread) (State, uint64) {
	status := r.read(t.file("status"))
	state := statusField(status, "State")
	if len(state) == 0 {
		return Gone, 0
	}
	voluntary, _ := strconv.ParseUint(string(statusField(status, "voluntary_ctxt_switches")), 10, 64)
	forced, _ := strconv.ParseUint(string(statusField(status, "nonvoluntary_ctxt_switches")), 10, 64)
	return parseState(state[0]), voluntary + forced
}

// statusField returns the value of a line in a status file, other than the first.
func statusField(status []byte, name string) []byte {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":\t"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return value
}

// Runs reports whether a thread is at work after all. State shows one as asleep from when it prepares to
// sleep. This read waits until the thread has really left its processor, or has gone on.
func (r *Reader) Runs(t Thread) bool {
	return bytes.HasPrefix(r.read(t.file("syscall")), []byte("running"))
}

// MayAwaitInput reports whether a sleeping thread is in a system call that
// input from a socket could end, as far as the kernel will say.
func (r *Reader) MayAwaitInput(t Thread) bool {
	var number, fd int
	call := string(r.read(t.file("syscall")))
	if n, _ := fmt.Sscanf(call, "%d %v", &number, &fd); n == 0 {
		// The thread may have woken or ended since it was seen asleep.
		return call == "" && r.State(t) == Asleep
	}
	switch number {
	case -1: // It is in no system call.
		return false
	case unix.SYS_READ, unix.SYS_READV:
		var status unix.Stat_t
		return unix.Stat(t.file(fmt.Sprint("fd/", fd)), &status) != nil || status.Mode&unix.S_IFMT == unix.S_IFSOCK
	case unix.SYS_FUTEX, unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
		unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_FCNTL, unix.SYS_FLOCK, unix.SYS_SEMOP,
		unix.SYS_SEMTIMEDOP, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_OPENAT:
		return false
	}
	return true
}

// Sleeps reports whether a thread only waits for time to pass.
func (r *Reader) Sleeps(t Thread) bool {
	var number int
	_, err := fmt.Sscan(string(r.read(t.file("syscall"))), &number)
	return err == nil && (number == unix.SYS_NANOSLEEP || number == unix.SYS_CLOCK_NANOSLEEP)
}

// Find returns the process below root that has the given ID in its own PID namespace, or 0.
func (r *Reader) Find(root, inner int) int {
	for _, t := range r.Descendants(root) {
		ids := bytes.Fields(statusField(r.read(t.file("status")), "NStgid"))
		if len(ids) > 0 && string(ids[len(ids)-1]) == strconv.Itoa(inner) {
			return t.PID
		}
	}
	return 0
}

// Threads lists the threads of a process.
func (r *Reader) Threads(pid int) []Thread {
	var threads []Thread
	for _, name := range r.names(fmt.Sprintf("/proc/%d/task", pid)) {
		if tid, err := strconv.Atoi(name); err == nil {
			threads = append(threads, Thread{pid, tid})
		}
	}
	return threads
}

// Children lists the processes that a thread has started or adopted.
func (r *Reader) Children(t Thread) (children []int) {
	// One read has room for only some hundred. A short one is the last, which saves a system call.
	var text []byte
	for chunk := range r.chunks(t.file("children"), unix.Read) {
		text = append(text, chunk...)
		if len(chunk) < len(r.buffer)/2 {
			break
		}
	}
	for field := range bytes.FieldsSeq(text) {
		if child, err := strconv.Atoi(string(field)); err == nil && !slices.Contains(r.Spared, child) {
			children = append(children, child)
		}
	}
	return children
}

// Descendants lists the threads of every process below pid, parents first.
func (r *Reader) Descendants(pid int) []Thread {
	threads := r.Threads(pid)
	own := len(threads)
	for i := 0; i < len(threads); i++ {
		for _, child := range r.Children(threads[i]) {
			threads = append(threads, r.Threads(child)...)
		}
	}
	return threads[own:]
}

// LastPID returns the ID that the newest thread or process got in the caller's PID namespace.
func (r *Reader) LastPID() int {
	text := bytes.TrimSpace(r.read("/proc/loadavg"))
	last, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return last
}

package procfs

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// descriptors yields each descriptor of a process, with the status of what it leads to.
func (r *Reader) descriptors(pid int) iter.Seq2[int, *unix.Stat_t] {
	return func(yield func(int, *unix.Stat_t) bool) {
		folder := fmt.Sprintf("/proc/%d/fd/", pid)
		for _, name := range r.names(folder) {
			var status unix.Stat_t
			fd, _ := strconv.Atoi(name)
			if unix.Stat(folder+name, &status) == nil && !yield(fd, &status) {
				return
			}
		}
	}
}

// Inodes returns the inode numbers of what the processes hold open, their working and root folders included.
func (r *Reader) Inodes(threads []Thread) map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, t := range threads {
		if t.TID != t.PID {
			continue
		}
		for _, link := range []string{"cwd", "root"} {
			var status unix.Stat_t
			if unix.Stat(t.file(link), &status) == nil {
				inodes[status.Ino] = true
			}
		}
		for _, status := range r.descriptors(t.PID) {
			inodes[status.Ino] = true
		}
	}
	return inodes
}

// A Socket is a listening socket, or an unconnected one for datagrams.
type Socket struct {
	// Type is SOCK_STREAM, SOCK_DGRAM or SOCK_SEQPACKET.
	Type int
	// A Unix socket has a Path in place of Local. An abstract one's starts with @.
	Local netip.AddrPort
	Path  string
	Inode uint64
}

// Listening lists the sockets among inodes on which a client could be served.
func Listening(inodes map[uint64]bool) []Socket {
	const tcpListen, udpUnconnected = "0A", "07"
	var sockets []Socket
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		kind, wanted := unix.SOCK_STREAM, tcpListen
		if strings.HasPrefix(table, "udp") {
			kind, wanted = unix.SOCK_DGRAM, udpUnconnected
		}
		// A kernel without IPv6 lacks two of the tables.
		text, _ := os.ReadFile("/proc/self/net/" + table)
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) < 10 || fields[3] != wanted {
				continue
			}
			inode, _ := strconv.ParseUint(fields[9], 10, 64)
			if local, err := parseAddress(fields[1]); err == nil && inodes[inode] {
				sockets = append(sockets, Socket{Type: kind, Local: local, Inode: inode})
			}
		}
	}
	table, _ := os.ReadFile("/proc/self/net/unix")
	return append(sockets, listeningUnix(string(table), inodes)...)
}

// unixRecord matches a line of /proc/net/unix that has a path: its flags, type, inode and path.
var unixRecord = regexp.MustCompile(`(?m)^[0-9a-f]+: \S+ \S+ (\S+) 000([125]) \S+ +([0-9]+) (.+)$`)

func listeningUnix(table string, inodes map[uint64]bool) (sockets []Socket) {
	const accepts = "00010000"
	for _, fields := range unixRecord.FindAllStringSubmatch(table, -1) {
		kind, _ := strconv.Atoi(fields[2])
		if inode, _ := strconv.ParseUint(fields[3], 10, 64); inodes[inode] && (fields[1] == accepts || kind == unix.SOCK_DGRAM) {
			sockets = append(sockets, Socket{Type: kind, Path: fields[4], Inode: inode})
		}
	}
	return sockets
}

// SocketFile returns the path at which the file of a process's Unix socket is now, whatever has been
// renamed and wherever the process has gone since. It is empty if there is none, or the kernel will not tell.
func (r *Reader) SocketFile(threads []Thread, inode uint64) string {
	for _, t := range threads {
		if t.TID != t.PID {
			continue
		}
		for fd, status := range r.descriptors(t.PID) {
			if status.Ino == inode && status.Mode&unix.S_IFMT == unix.S_IFSOCK {
				return socketFile(t.PID, fd)
			}
		}
	}
	return ""
}

// socketFile borrows the process's descriptor, and has the kernel open the file that the socket is bound to.
func socketFile(pid, fd int) string {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(process)
	socket, err := unix.PidfdGetfd(process, fd, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(socket)
	const openFile = unix.SIOCPROTOPRIVATE // SIOCUNIXFILE
	file, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), openFile, 0)
	if errno != 0 {
		return ""
	}
	defer unix.Close(int(file))
	path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file))
	return path
}

// parseAddress reads the kernel's form: 32-bit words in host order, in hexadecimal.
func parseAddress(field string) (netip.AddrPort, error) {
	host, port, _ := strings.Cut(field, ":")
	raw, _ := hex.DecodeString(host)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	ip, valid := netip.AddrFromSlice(raw)
	number, err := strconv.ParseUint(port, 16, 16)
	if !valid || err != nil {
		return netip.AddrPort{}, fmt.Errorf("bad socket address %q", field)
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(number)), nil
}

// OpenOn returns how many bytes are stored in each file of a device that a process has open.
func (r *Reader) OpenOn(pid int, device uint64) map[File]int64 {
	const blockSize = 512
	sizes := map[File]int64{}
	for _, status := range r.descriptors(pid) {
		if status.Dev == device {
			sizes[File{device, status.Ino}] = status.Blocks * blockSize
		}
	}
	return sizes
}

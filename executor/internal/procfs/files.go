package procfs

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Inodes returns the inode numbers of what the processes hold open, their
// working and root folders included.
func (r *Reader) Inodes(threads []Thread) map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, t := range threads {
		if t.TID != t.PID {
			continue
		}
		links := []string{"cwd", "root"}
		for _, fd := range r.names(t.file("fd")) {
			links = append(links, "fd/"+fd)
		}
		for _, link := range links {
			var status unix.Stat_t
			if unix.Stat(t.file(link), &status) == nil {
				inodes[status.Ino] = true
			}
		}
	}
	return inodes
}

// A Socket is a listening TCP socket or an unconnected UDP one.
type Socket struct {
	UDP   bool
	Local netip.AddrPort
}

// Listening lists the sockets among inodes on which a client could be served.
func Listening(inodes map[uint64]bool) []Socket {
	const tcpListen, udpUnconnected = "0A", "07"
	var sockets []Socket
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		udp, wanted := strings.HasPrefix(table, "udp"), tcpListen
		if udp {
			wanted = udpUnconnected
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
				sockets = append(sockets, Socket{udp, local})
			}
		}
	}
	return sockets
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

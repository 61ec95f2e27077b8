package restore

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mappableInodes returns the files of a device that some process has mapped
// shared, or has open for both reading and writing, which lets its children
// map them. A write through such a mapping raises no event, and neither does
// the child's exit, since the file stays open.
func mappableInodes(device uint64) (map[uint64]bool, error) {
	processes, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	inodes := map[uint64]bool{}
	for _, p := range processes {
		if _, err := strconv.Atoi(p.Name()); err == nil {
			addMapped(inodes, "/proc/"+p.Name()+"/maps", device)
			addOpen(inodes, "/proc/"+p.Name()+"/fd/", device)
		}
	}
	return inodes, nil
}

func addMapped(inodes map[uint64]bool, mapsFile string, device uint64) {
	text, _ := os.ReadFile(mapsFile) // a process that is gone holds nothing
	want := fmt.Sprintf("%02x:%02x", unix.Major(device), unix.Minor(device))
	for line := range strings.Lines(string(text)) {
		// range, permissions, offset, device, inode
		f := strings.Fields(line)
		if len(f) < 5 || f[3] != want || !strings.HasSuffix(f[1], "s") {
			continue
		}
		if inode, err := strconv.ParseUint(f[4], 10, 64); err == nil {
			inodes[inode] = true
		}
	}
}

func addOpen(inodes map[uint64]bool, fdFolder string, device uint64) {
	// The mode of a descriptor's link tells how it was opened.
	const readWrite = unix.S_IRUSR | unix.S_IWUSR
	descriptors, _ := os.ReadDir(fdFolder) // as in addMapped
	for _, d := range descriptors {
		var link, file unix.Stat_t
		if unix.Lstat(fdFolder+d.Name(), &link) == nil && link.Mode&readWrite == readWrite &&
			unix.Stat(fdFolder+d.Name(), &file) == nil && file.Dev == device {
			inodes[file.Ino] = true
		}
	}
}

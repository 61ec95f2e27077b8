package procfs

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A File is known by its device and its inode.
type File struct{ Device, Inode uint64 }

// A Mapping is a line of a process's maps file.
type Mapping struct {
	Start, End uint64
	// Access is in the kernel's form, such as rw-p.
	Access string
	// Offset is where in the File it starts.
	Offset uint64
	File
	// Name is the first word of the file's path, or a label such as [stack].
	Name string
}

// Shared reports whether other processes can see what is written to it.
func (m Mapping) Shared() bool { return strings.HasSuffix(m.Access, "s") }

// Maps lists a process's address space.
func Maps(t Thread) (mappings []Mapping) {
	for _, use := range readMappings(t.file("maps")) {
		mappings = append(mappings, use.Mapping)
	}
	return mappings
}

// A Use is how many bytes of a mapping are in RAM, and how many of those no file or other process has.
type Use struct {
	Mapping
	Resident, Anonymous int64
}

// Usage returns the use of each mapping. It is slow, since the kernel goes through all pages of the process.
func Usage(pid int) []Use { return readMappings(fmt.Sprintf("/proc/%d/smaps", pid)) }

// readMappings reads a maps file, or an smaps file, in which lines such as "Rss: 4 kB" follow each mapping.
func readMappings(path string) (uses []Use) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		name, figure, _ := strings.Cut(line, " ")
		if !strings.HasSuffix(name, ":") {
			uses = append(uses, Use{Mapping: parseMapping(line)})
			continue
		}
		kibibytes, _ := strconv.ParseInt(strings.Trim(figure, " kB\n"), 10, 64)
		switch name {
		case "Rss:":
			uses[len(uses)-1].Resident = kibibytes << 10
		case "Anonymous:":
			uses[len(uses)-1].Anonymous = kibibytes << 10
		}
	}
	return uses
}

// parseMapping does without package fmt, which would take longer than the kernel does to write the line.
func parseMapping(line string) Mapping {
	// The name is missing from an anonymous mapping.
	var fields [6]string
	copy(fields[:], strings.Fields(line))
	number := func(text string, base int) uint64 {
		n, _ := strconv.ParseUint(text, base, 64)
		return n
	}
	start, end, _ := strings.Cut(fields[0], "-")
	major, minor, _ := strings.Cut(fields[3], ":")
	return Mapping{
		Start: number(start, 16), End: number(end, 16), Access: fields[1], Offset: number(fields[2], 16), Name: fields[5],
		File: File{Device: unix.Mkdev(uint32(number(major, 16)), uint32(number(minor, 16))), Inode: number(fields[4], 10)},
	}
}

// Resident returns how many bytes a process has in RAM, those of its program and libraries too.
func (r *Reader) Resident(pid int) int64 {
	var size, resident int64
	_, _ = fmt.Sscan(string(r.read(fmt.Sprintf("/proc/%d/statm", pid))), &size, &resident)
	return resident * int64(os.Getpagesize())
}

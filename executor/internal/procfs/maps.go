package procfs

import (
	"bytes"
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
	File
	// Name is the first word of the file's path, or a label such as [stack].
	Name string
}

// Shared reports whether other processes can see what is written to it.
func (m Mapping) Shared() bool { return strings.HasSuffix(m.Access, "s") }

// Maps lists a process's address space.
func Maps(t Thread) (mappings []Mapping) {
	text, _ := os.ReadFile(t.file("maps"))
	for line := range bytes.Lines(text) {
		if fields := bytes.Fields(line); len(fields) >= mappingFields {
			mappings = append(mappings, parseMapping(fields))
		}
	}
	return mappings
}

// mappingFields is how many fields a mapping without a name has.
const mappingFields = 5

func parseMapping(fields [][]byte) Mapping {
	start, end, _ := bytes.Cut(fields[0], []byte("-"))
	m := Mapping{Access: string(fields[1])}
	m.Start, _ = strconv.ParseUint(string(start), 16, 64)
	m.End, _ = strconv.ParseUint(string(end), 16, 64)
	high, low, _ := bytes.Cut(fields[3], []byte(":"))
	major, _ := strconv.ParseUint(string(high), 16, 32)
	minor, _ := strconv.ParseUint(string(low), 16, 32)
	m.Device = unix.Mkdev(uint32(major), uint32(minor))
	m.Inode, _ = strconv.ParseUint(string(fields[4]), 10, 64)
	if len(fields) > mappingFields {
		m.Name = string(fields[5])
	}
	return m
}

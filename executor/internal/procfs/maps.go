package procfs

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// A Mapping is a line of a process's maps file.
type Mapping struct {
	Start, End uint64
	// Access is as in rw-p.
	Access string
	Inode  uint64
	// Name is the first word of the file's path, or as in [stack].
	Name string
}

// Shared reports whether other processes can see what is written to it.
func (m Mapping) Shared() bool { return strings.HasSuffix(m.Access, "s") }

// Maps lists a process's address space.
func Maps(t Thread) (mappings []Mapping) {
	text, _ := os.ReadFile(t.file("maps")) // A process that is gone has none.
	for line := range bytes.Lines(text) {
		fields := bytes.Fields(line)
		if len(fields) < 5 {
			continue
		}
		start, end, _ := bytes.Cut(fields[0], []byte("-"))
		m := Mapping{Access: string(fields[1])}
		m.Start, _ = strconv.ParseUint(string(start), 16, 64)
		m.End, _ = strconv.ParseUint(string(end), 16, 64)
		m.Inode, _ = strconv.ParseUint(string(fields[4]), 10, 64)
		if len(fields) > 5 {
			m.Name = string(fields[5])
		}
		mappings = append(mappings, m)
	}
	return mappings
}

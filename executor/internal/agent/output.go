package agent

import (
	"bytes"
	"fmt"

	"golang.org/x/sys/unix"
)

// output collects the end of what the server writes to stdout and stderr.
type output struct {
	read, write int
	tail        []byte
	buffer      [64 << 10]byte
}

func newOutput() (*output, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("creating a pipe for the server's output: %w", err)
	}
	// A larger pipe only spares a talkative server some waiting.
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, 256<<10)
	return &output{read: ends[0], write: ends[1]}, unix.SetNonblock(ends[0], true)
}

// drain reads a pipeful at most, so that endless output cannot hold the agent.
func (o *output) drain() {
	for range 4 {
		n, _ := unix.Read(o.read, o.buffer[:])
		if n <= 0 {
			return
		}
		o.tail = append(o.tail, o.buffer[:n]...)
		if extra := len(o.tail) - maxOutput; extra > 0 {
			o.tail = append(o.tail[:0], o.tail[extra:]...)
		}
	}
}

func (o *output) text() []byte {
	o.drain()
	return bytes.Clone(o.tail)
}

func (o *output) discard() {
	o.drain()
	o.tail = o.tail[:0]
}

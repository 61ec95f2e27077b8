// Package hook runs the user's program that fixes up each message before it is sent.
//
// The program reads one JSON object a line, and answers each with a line: the
// message to send in hexadecimal, or nothing to leave it as it is.
package hook

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"statewalk/schemas"
)

// patience is how long the program may take for one answer, its own start included.
const patience = 10 * time.Second

// A Hook is the running program. It is not safe for concurrent use.
type Hook struct {
	command string
	process *exec.Cmd
	to      io.WriteCloser
	from    io.ReadCloser
	answers *bufio.Reader
}

// Start runs a shell command in dir, until ctx ends or the Hook is closed. Its stderr is ours.
func Start(ctx context.Context, command, dir string) (*Hook, error) {
	process := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	process.Dir, process.Stderr = dir, os.Stderr
	// In a group of its own, it is spared the Ctrl-C that is meant for us, and can be ended whole.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	to, toErr := process.StdinPipe()
	from, fromErr := process.StdoutPipe()
	if err := cmp.Or(toErr, fromErr); err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("starting the hook %q: %w", command, err)
	}
	answers := bufio.NewReaderSize(from, 2*schemas.MaxMessageSize+len("\r\n"))
	return &Hook{command: command, process: process, to: to, from: from, answers: answers}, nil
}

// Fix returns what to send for a message. index counts from 1 in each conversation,
// and reply is what the server said before. After an error, the Hook is of no more use.
func (h *Hook) Fix(index int, reply, message []byte) ([]byte, error) {
	timer := time.AfterFunc(patience, h.closePipes)
	_, err := fmt.Fprintf(h.to, `{"index":%d,"reply":"%x","message":"%x"}`+"\n", index, reply, message)
	var line []byte
	if err == nil {
		line, err = h.answers.ReadSlice('\n')
	}
	switch inTime := timer.Stop(); {
	case !inTime:
		return nil, fmt.Errorf("the hook %q gave no answer within %v; it must print one line for each that it reads, and flush it", h.command, patience)
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, fmt.Errorf("the hook %q answered with more than the %d bytes that a message may have", h.command, schemas.MaxMessageSize)
	case len(line) == 0:
		return nil, fmt.Errorf("the hook %q ended without an answer; it must go on reading lines until its input ends", h.command)
	}
	message, err = parseAnswer(line, message)
	if err != nil {
		return nil, fmt.Errorf("the hook %q %w", h.command, err)
	}
	// Each later answer would go to the wrong message.
	if h.answers.Buffered() > 0 {
		return nil, fmt.Errorf("the hook %q printed more lines than it read; it must answer each with one", h.command)
	}
	return message, nil
}

func parseAnswer(line, unchanged []byte) ([]byte, error) {
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return unchanged, nil
	}
	message, err := hex.AppendDecode(nil, line)
	if err != nil {
		return nil, fmt.Errorf("answered %.40q, which is not a message in hexadecimal; print anything else to stderr", line)
	}
	return message, nil
}

// closePipes also ends a read or a write that is waiting.
func (h *Hook) closePipes() {
	h.to.Close()
	h.from.Close()
}

// Close ends the program, and waits for that.
func (h *Hook) Close() {
	h.closePipes()
	_ = h.process.Cancel()
	_ = h.process.Wait()
}

// Package hook runs the user's program that fixes up each message before it is sent.
//
// The program reads one JSON object a line, and answers each with a line: the
// message to send in hexadecimal, or nothing to leave it as it is.
package hook

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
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
	command  string
	process  *exec.Cmd
	stop     context.CancelFunc
	to, from *os.File
	answers  *bufio.Scanner
	// surplus is set once more has come than the line that was asked for.
	surplus bool
}

// Start runs a shell command in dir, until ctx ends or the Hook is closed. Its stderr is ours.
func Start(ctx context.Context, command, dir string) (*Hook, error) {
	stdin, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	from, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, to.Close())
	}
	defer stdout.Close()
	ctx, stop := context.WithCancel(ctx)
	h := &Hook{command: command, process: exec.CommandContext(ctx, "/bin/sh", "-c", command), stop: stop, to: to, from: from}
	h.answers = bufio.NewScanner(from)
	h.answers.Buffer(nil, 2*schemas.MaxMessageSize+len("\r\n"))
	h.answers.Split(h.splitAnswer)
	h.process.Dir, h.process.Stdin, h.process.Stdout, h.process.Stderr = dir, stdin, stdout, os.Stderr
	// In a group of its own, it is spared the Ctrl-C that is meant for us, and can be ended whole.
	h.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	h.process.Cancel = func() error { return syscall.Kill(-h.process.Process.Pid, syscall.SIGKILL) }
	if err := h.process.Start(); err != nil {
		h.Close()
		return nil, fmt.Errorf("starting the hook %q: %w", command, err)
	}
	return h, nil
}

func (h *Hook) splitAnswer(data []byte, atEOF bool) (used int, line []byte, err error) {
	used, line, err = bufio.ScanLines(data, atEOF)
	h.surplus = used > 0 && used < len(data)
	return used, line, err
}

// Fix returns what to send for a message. index counts from 1 in each conversation,
// and reply is what the server said before. After an error, the Hook is of no more use.
func (h *Hook) Fix(index int, reply, message []byte) ([]byte, error) {
	deadline := time.Now().Add(patience)
	err := errors.Join(h.to.SetWriteDeadline(deadline), h.from.SetReadDeadline(deadline))
	if err == nil {
		_, err = fmt.Fprintf(h.to, `{"index":%d,"reply":"%x","message":"%x"}`+"\n", index, reply, message)
	}
	if err == nil && h.answers.Scan() && h.answers.Err() == nil {
		message, err = parseAnswer(h.answers.Bytes(), message)
		if err != nil {
			return nil, fmt.Errorf("the hook %q %w", h.command, err)
		}
		// Each later answer would go to the wrong message.
		if h.surplus {
			return nil, fmt.Errorf("the hook %q printed more lines than it read; it must answer each with one", h.command)
		}
		return message, nil
	}
	problem := "ended without an answer; it must go on reading lines until its input ends"
	err = errors.Join(err, h.answers.Err())
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		problem = fmt.Sprintf("gave no answer within %v; it must print one line for each that it reads, and flush it", patience)
	case errors.Is(err, bufio.ErrTooLong):
		problem = fmt.Sprintf("answered with more than the %d bytes that a message may have", schemas.MaxMessageSize)
	}
	return nil, fmt.Errorf("the hook %q %s", h.command, problem)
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

// Close ends the program, and waits for that.
func (h *Hook) Close() {
	h.to.Close()
	h.from.Close()
	if h.process.Process != nil {
		_ = h.process.Cancel()
		_ = h.process.Wait()
	}
	h.stop()
}

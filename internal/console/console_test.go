package console

import (
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"statewalk/internal/status"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shown returns what arrives at screen when a Console writes to out.
func shown(t *testing.T, screen, out *os.File) string {
	defer screen.Close()
	c := New(out)
	c.Progress(status.Status{Executions: 1})
	c.Notify("a \x1b[2J notice")
	c.Clear()
	check(t, out.Close())
	// A terminal ends with an error where a pipe has its end of file.
	data, _ := io.ReadAll(screen)
	return string(data)
}

func TestTerminalGetsAProgressLineThatFitsAndGivesWay(t *testing.T) {
	t.Setenv("TERM", "xterm")
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	fd := int(screen.Fd())
	check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 12}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	if got, want := shown(t, screen, terminal), "0s  1 execs\r\x1b[K"+`a \x1b[2J notice`+"\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPipeGetsWholeLines(t *testing.T) {
	screen, pipe, err := os.Pipe()
	check(t, err)
	if got, want := shown(t, screen, pipe), (status.Status{Executions: 1}).Progress()+"\n"+`a \x1b[2J notice`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

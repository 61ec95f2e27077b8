package console

import (
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"statewalk/internal/log/status"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shown returns what arrives at screen when a Console that writes to out is used.
func shown(screen, out *os.File, use func(*Console)) string {
	defer screen.Close()
	go func() {
		defer out.Close()
		use(New(out))
	}()
	// A terminal ends with an error where a pipe has its end of file.
	data, _ := io.ReadAll(screen)
	return string(data)
}

func onTerminal(t *testing.T, width, height uint16, use func(*Console)) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	fd := int(screen.Fd())
	check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: height, Col: width}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	return shown(screen, terminal, use)
}

func progressAndNotice(c *Console) {
	c.Progress(status.Status{Executions: 1})
	c.Notify("a \x1b[2J notice")
	c.Clear()
}

func TestTerminalGetsAProgressLineThatFitsAndGivesWay(t *testing.T) {
	t.Setenv("TERM", "xterm")
	if got, want := onTerminal(t, 12, 24, progressAndNotice), "0s  1 execs\r\x1b[K"+`a \x1b[2J notice`+"\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPipeGetsWholeLines(t *testing.T) {
	screen, pipe, err := os.Pipe()
	check(t, err)
	if got, want := shown(screen, pipe, progressAndNotice), (status.Status{Executions: 1}).Progress()+"\n"+`a \x1b[2J notice`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLinesAreCutByTheirWidthOnATerminal(t *testing.T) {
	for _, c := range []struct {
		line    string
		columns int
		want    string
	}{
		{"日本語", 6, "日本語"}, {"日本語", 5, "日本…"}, {"日本語", 4, "日…"},
		{"e\u0301e\u0301", 2, "e\u0301e\u0301"}, {"e\u0301ab", 2, "e\u0301…"}, {"ab", 1, "…"}, {"ab", 0, ""},
	} {
		if got := fit(c.line, c.columns, "…"); got != c.want {
			t.Errorf("%q in %d columns: got %q, want %q", c.line, c.columns, got, c.want)
		}
	}
}

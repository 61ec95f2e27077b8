// Package console shows notices, and below them a progress line or a campaign's live screen.
//
// Read console.go first. live.go follows a campaign, layout.go says what its screen shows, and terminal.go draws that.
// A small terminal gets one progress line in place of the screen. A file, a pipe, TERM=dumb and a job in the background
// get a line every few seconds. NO_COLOR turns colours off.
package console

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"statewalk/internal/log/status"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// logInterval is the time between progress lines where they cannot overwrite each other.
const logInterval = 5 * time.Second

// A Console is safe for concurrent use.
type Console struct {
	mu       sync.Mutex
	out      *os.File
	terminal bool
	// showing is set while the last line is a progress line that has no end.
	showing bool
	// frame is the live screen, while that is showing.
	frame  []line
	logged time.Time
}

// New writes to out, which need not be a terminal.
func New(out *os.File) *Console {
	return &Console{out: out, terminal: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Notify shows a message that stays.
func (c *Console) Notify(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame := c.frame
	c.clear()
	fmt.Fprintln(c.out, text.EscapeLines([]byte(message)))
	c.draw(frame)
}

// Progress shows the campaign's main figures.
func (c *Console) Progress(now status.Status) { c.show(now.Progress()) }

// Meter returns a function that shows how far some work has got, once that has
// taken a second. It is cheap to call, and not for concurrent use.
func (c *Console) Meter(work string) func(done, total schemas.Position) {
	start := time.Now()
	shown := start
	return func(done, total schemas.Position) {
		if time.Since(shown) < time.Second || done == 0 {
			return
		}
		shown = time.Now()
		share := float64(done) / float64(total)
		c.show(fmt.Sprintf("%s: %.0f%%, event %d of %d, after %v", work, 100*share, done, total, time.Since(start).Round(time.Second)))
	}
}

// Counter is Meter for work that comes in a few slow steps, and begins with none done.
func (c *Console) Counter(work string) func(done, total int) {
	var start time.Time
	return func(done, total int) {
		if done == 0 {
			start = time.Now()
		} else if time.Since(start) >= time.Second {
			c.show(fmt.Sprintf("%s: %d of %d", work, done, total))
		}
	}
}

func (c *Console) show(progress string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.inFront() {
		if time.Since(c.logged) >= logInterval {
			c.logged = time.Now()
			fmt.Fprintln(c.out, progress)
		}
		return
	}
	// A line that wraps cannot be overwritten.
	if width, _, err := term.GetSize(int(c.out.Fd())); err == nil && width > 0 {
		progress = fit(progress, width-1, "")
	}
	c.clear()
	c.showing = true
	fmt.Fprint(c.out, progress)
}

// Clear removes the progress line or the live screen.
func (c *Console) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clear()
}

func (c *Console) clear() {
	if c.showing {
		fmt.Fprint(c.out, "\r\x1b[K")
		c.showing = false
	}
	if c.frame != nil {
		fmt.Fprint(c.out, eraseBelow)
		c.frame = nil
	}
}

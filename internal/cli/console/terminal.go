package console

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"statewalk/internal/text"
)

// The live screen is drawn below the cursor, which stays on an empty line above it. However a resized terminal wraps
// the old screen, erasing from the cursor down then takes all of it and no notice. No mode outlasts a write, so even a
// killed process leaves the terminal as it was.
const (
	eraseRight = "\x1b[K"
	// eraseBelow starts in the second column: from the top left corner, some terminals would move the screen to the scrollback.
	eraseBelow = "\r" + eraseRight + "\x1b[C\x1b[J\r"
	// Without wrapping, a line takes one row even if the terminal shows it wider than fit has measured.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// A style is the parameters of a terminal's graphic rendition.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	alarm   style = "31"
	warning style = "33"
)

// A line's text is escaped only when it is drawn.
type line struct {
	style style
	text  string
}

// inFront is false for a job in the background, whose terminal is the shell's.
func (c *Console) inFront() bool {
	if !c.terminal {
		return false
	}
	group, err := unix.IoctlGetUint32(int(c.out.Fd()), unix.TIOCGPGRP)
	return err != nil || int(group) == unix.Getpgrp()
}

// size guesses where the terminal does not say.
func (c *Console) size() (width, height int) {
	if width, height, err := term.GetSize(int(c.out.Fd())); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// draw puts as much of a frame as fits in place of the last one.
func (c *Console) draw(frame []line) {
	width, height := c.size()
	frame = frame[:min(len(frame), height-1)]
	if len(frame) == 0 || !c.inFront() {
		return
	}
	coloured := os.Getenv("NO_COLOR") == ""
	out := bytes.NewBufferString(wrapOff + "\r" + eraseRight)
	for _, l := range frame {
		shown := fit(strings.TrimRight(text.Line(l.text), " "), width-1, "…")
		if coloured && l.style != plain {
			shown = "\x1b[" + string(l.style) + "m" + shown + "\x1b[m"
		}
		// Erasing the whole line also makes a terminal forget that it had wrapped it.
		out.WriteString("\r\n" + eraseRight + shown)
	}
	fmt.Fprintf(out, "\x1b[J\x1b[%dA\r%s", len(frame), wrapOn)
	_, _ = out.WriteTo(c.out)
	c.frame, c.showing = frame, false
}

// fit cuts s to a number of a terminal's columns, and ends it with mark if something is left out.
func fit(s string, columns int, mark string) string {
	if uniseg.StringWidth(s) <= columns {
		return s
	}
	columns -= uniseg.StringWidth(mark)
	for characters := uniseg.NewGraphemes(s); columns >= 0 && characters.Next(); {
		columns -= characters.Width()
		if columns < 0 {
			start, _ := characters.Positions()
			return s[:start] + mark
		}
	}
	return ""
}

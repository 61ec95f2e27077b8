package console

import (
	"context"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
)

// speedSamples is how many reports, a second apart, the present speed is taken over.
const speedSamples = 5

// A Live shows a running campaign: as a screen on a terminal, and as progress lines elsewhere.
type Live struct {
	console *Console
	ctx     context.Context
	stop    context.CancelFunc
	ended   chan struct{}

	// Only Show uses these. idle counts the reports in a row that had no new execution.
	samples []sample
	idle    int
	// view is the last one shown, under the console's lock.
	view *view
}

type sample struct {
	at         time.Time
	executions int64
}

// Live takes the screen away as soon as ctx ends, since a second Ctrl-C would leave no time for that. It must be closed.
func (c *Console) Live(ctx context.Context) *Live {
	l := &Live{console: c, ended: make(chan struct{})}
	l.ctx, l.stop = context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	if c.terminal {
		signal.Notify(signals, unix.SIGWINCH)
		// A session's first group has no shell that could continue it, and Ctrl-Z does nothing there.
		if session, err := unix.Getsid(0); err == nil && session != unix.Getpgrp() && !signal.Ignored(unix.SIGTSTP) {
			signal.Notify(signals, unix.SIGTSTP)
		}
	}
	go l.watch(signals)
	return l
}

func (l *Live) watch(signals chan os.Signal) {
	defer close(l.ended)
	defer signal.Stop(signals)
	for {
		select {
		case <-l.ctx.Done():
			l.console.Clear()
			return
		case caught := <-signals:
			l.console.mu.Lock()
			if caught == unix.SIGTSTP {
				// The shell's prompt would land on the screen. Go cannot give a signal back its default action.
				l.console.clear()
				_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
			} else if l.console.frame != nil {
				l.redraw()
			}
			l.console.mu.Unlock()
		}
	}
}

// Close removes the screen. Notices stay.
func (l *Live) Close() {
	l.stop()
	<-l.ended
	l.console.Clear()
}

// Show is for one goroutine, about once a second. It keeps nothing of the fold.
func (l *Live) Show(now status.Status, t *fold.Campaign) {
	c, speed := l.console, l.measure(time.Now(), now.Executions)
	if width, height := c.size(); !c.inFront() || width < minWidth || height < minHeight {
		c.Progress(now)
		return
	}
	next := &view{status: now, speed: speed, idle: l.idle, states: explain.Of(t).States}
	for _, known := range t.Compacted.Bugs.All() {
		if known.Open() {
			next.findings = append(next.findings, finding{known.Best.Title, max(t.Hits[known.First.Signature], 1)})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.view = next
	l.redraw()
}

// redraw needs the console's lock.
func (l *Live) redraw() {
	if c := l.console; l.ctx.Err() == nil {
		c.draw(l.view.layout(c.size()))
	}
}

// measure returns the executions per second of late.
func (l *Live) measure(at time.Time, executions int64) float64 {
	l.idle++
	if len(l.samples) == 0 || l.samples[len(l.samples)-1].executions != executions {
		l.idle = 0
	}
	l.samples = append(l.samples[max(len(l.samples)-speedSamples, 0):], sample{at, executions})
	if first := l.samples[0]; at.After(first.at) {
		return float64(executions-first.executions) / at.Sub(first.at).Seconds()
	}
	return -1
}

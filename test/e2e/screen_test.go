package e2e

import (
	"context"
	"regexp"
	"strings"
	"testing"
)

// A terminal is a shell in a tmux of the test's own.
type terminal struct{ *rig }

// newTerminal's caller must close it, which a cleanup could not: the test's context has ended by then.
func newTerminal(r *rig) terminal {
	r.env = append(r.env, "HISTFILE=/dev/null", "SHELL=/bin/sh")
	term := terminal{r}
	term.tmux("new-session", "-d", "-x", "100", "-y", "30", "bash", "--norc")
	return term
}

func (term terminal) close() {
	// The server must go even if the test has run out of patience.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(term.ctx), patience/10)
	defer cancel()
	term.ctx = ctx
	if term.Failed() {
		term.Log(term.text())
	}
	term.tmux("kill-server")
	term.await("the terminal to close", func() bool { return len(term.processes()) == 0 })
}

func (term terminal) tmux(args ...string) string {
	term.Helper()
	stdout, _ := term.run(0, append([]string{"tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"}, args...)...)
	return stdout
}

// text includes the scrollback, with wrapped lines joined.
func (term terminal) text() string { return term.tmux("capture-pane", "-p", "-J", "-S", "-") }

// see waits for a pattern, and checks how many live screens there are by then.
func (term terminal) see(pattern string, screens int) (shown string) {
	term.Helper()
	term.await(pattern, func() bool {
		shown = term.text()
		return regexp.MustCompile(pattern).MatchString(shown)
	})
	for _, part := range []string{" on tcp://", "\nspeed  ", "\nstate jobs"} {
		if strings.Count(shown, part) != screens {
			term.Fatalf("want %q %d times in\n%s", part, screens, shown)
		}
	}
	return shown
}

func TestLiveScreenLeavesOnlyNoticesBehind(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	r.writeInput("seeds/crash", "login\n", "crash now\n")
	term := newTerminal(r)
	defer term.close()
	term.tmux("send-keys", "stty -g > before", "Enter", "statewalk fuzz -i seeds -o out --clickhouse off --time 5m -- ./server", "Enter")
	term.see(`(?s)/s now.*\d× SIGABRT.*executions  finds.*■`, 1)
	term.tmux("resize-window", "-x", "50", "-y", "20")
	term.see(`jobs  label`, 1)
	term.tmux("resize-window", "-x", "100", "-y", "30")
	term.see(`executions  finds`, 1)
	term.tmux("send-keys", "C-z")
	term.see(`Stopped`, 0)
	term.tmux("send-keys", "fg; stty -g > after; echo ended $?", "Enter")
	term.see(`executions  finds`, 1)
	term.tmux("send-keys", "C-c")
	shown := term.see(`ended 0`, 0)
	for _, notice := range []string{"fuzzing tcp://127.0.0.1/2200 with 3 seeds", "found: SIGABRT", "Next:"} {
		if !strings.Contains(shown, notice) {
			t.Errorf("%q is lost", notice)
		}
	}
	if modes := term.tmux("display-message", "-p", "#{wrap_flag} #{cursor_flag} #{alternate_on}"); modes != "1 1 0\n" || r.read("before") != r.read("after") {
		t.Errorf("the terminal has changed: %s", modes)
	}
}

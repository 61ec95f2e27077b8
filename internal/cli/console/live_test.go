package console

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
	"statewalk/scheduler"
	"statewalk/schemas"
)

func busyView(states int) *view {
	s := &view{speed: 1234.5, status: status.Status{
		Campaign: "ftp", Address: "tcp://127.0.0.1/21", ElapsedSeconds: 200, Executions: 200_000, ExecutionsPerSecond: 1000, Edges: 1200, SeedEdges: 800,
		Corpus: 90, Stability: 1, States: states - 1, Transitions: 9, Crashes: 4, SinceDiscovery: 125, Stalled: true,
	}}
	for i := range states {
		s.states = append(s.states, explain.State{State: scheduler.State{ID: schemas.StateID(i), Selected: 10 * i, Fuzzs: 1000 * i, Paths: i}, Label: fmt.Sprint("phase=", i)})
	}
	s.states[1].Label, s.states[1].Shortest = "", &explain.Prefix{Input: schemas.Input{[]byte("USER a\r\n")}}
	for i := range 4 {
		s.findings = append(s.findings, finding{fmt.Sprint("SIGSEGV in f", i), int64(i + 1)})
	}
	return s
}

func plainText(frame []line) (shown string) {
	for _, l := range frame {
		shown += strings.TrimRight(l.text, " ") + "\n"
	}
	return shown
}

func TestLayout(t *testing.T) {
	want := `3m20s      ftp on tcp://127.0.0.1/21
speed      1,235/s now, 1,000/s overall, 200,000 executions
coverage   1,200 edges (seeds: 800), corpus 90, stability 100.00%
states     2, with 9 transitions
discovery  2m5s ago
findings   crashes 4, hangs 0
           2× SIGSEGV in f1
           3× SIGSEGV in f2
           4× SIGSEGV in f3
stalled    nothing new for 2m5s; more seeds or a dictionary (-x) may help

state jobs               executions  finds  label
    0   0%                        0      0  (the start)
    1  33%  ■■■■■             1,000      1  (after USER a\r\n)
    2  67%  ■■■■■■■■■■        2,000      2  phase=2
`
	if got := plainText(busyView(3).layout(80, 24)); got != want {
		t.Errorf("got\n%s", got)
	}
	want = "state jobs  label\n  298   1%  phase=298\n  299   1%  phase=299\n       99%  298 other states\n"
	if got := plainText(busyView(300).layout(40, 16)); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s", got)
	}
	remapping := busyView(3)
	remapping.status.Remapping = true
	if got := plainText(remapping.layout(80, 24)); !strings.Contains(got, "states     2 so far; more was learned") {
		t.Errorf("got\n%s", got)
	}
	for height := minHeight; height < 60; height++ {
		for _, states := range []int{2, 5, 300} {
			if frame := busyView(states).layout(80, height); len(frame) >= height || !strings.Contains(plainText(frame), "stalled") {
				t.Errorf("%d rows get\n%s", height, plainText(frame))
			}
		}
	}
}

func TestSpeedIsRecentAndItsEndDrawsAWarning(t *testing.T) {
	var l Live
	s := busyView(2)
	for second := range int64(11 + idleAfter) {
		want, checked := map[int64]float64{0: -1, 1: 100, 10: 100, 12: 60, 15: 0}[second]
		s.speed, s.idle = l.measure(time.Unix(second, 0), 100*min(second, 10)), l.idle
		if warned := strings.Contains(plainText(s.layout(80, 24)), "no execution has ended"); checked && s.speed != want || warned != (second == 10+idleAfter) {
			t.Errorf("at %d s the speed is %v, and the warning %v", second, s.speed, warned)
		}
	}
}

// fuzzCompactedly shows a campaign whose name and finding try to drive the terminal.
func fuzzCompactedly(c *Console) {
	t, hostile := fold.New(), "\x1b]0;\a\r\n\u202e"+strings.Repeat("日", 100)
	t.Apply(schemas.Record{Position: 1, Event: &schemas.Finding{Outcome: schemas.OutcomeCrash, Signature: "s", Title: hostile}})
	ctx, interrupt := context.WithCancel(context.Background())
	live := c.Live(ctx)
	defer live.Close()
	live.Show(status.Status{Campaign: hostile}, t)
	c.Notify("a notice")
	interrupt()
	live.Show(status.Status{Campaign: "too late"}, t)
}

func TestLiveScreenOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	sequences := regexp.MustCompile("\x1b\\[(\\?7[hl]|[KJC]|\\d+A|\\d*m)")
	for _, noColour := range []string{"", "1"} {
		t.Setenv("NO_COLOR", noColour)
		got := onTerminal(t, 40, 24, fuzzCompactedly)
		visible := sequences.ReplaceAllString(got, "")
		if strings.ContainsAny(visible, "\x1b\a\u202e") || !strings.Contains(visible, `1× \x1b]0;\x07\r\n\u202e日`) || strings.Contains(visible, "too late") {
			t.Errorf("it shows %q", visible)
		}
		for row := range strings.FieldsFuncSeq(visible, func(r rune) bool { return r == '\r' || r == '\n' }) {
			if utf8.RuneCountInString(row) >= 40 {
				t.Errorf("%q is too long", row)
			}
		}
		if !strings.Contains(got, wrapOn+eraseBelow+"a notice\r\n"+wrapOff) || !strings.HasSuffix(got, wrapOn+eraseBelow) {
			t.Errorf("the screen does not give way: %q", got)
		}
		if strings.Contains(got, "\x1b[m") != (noColour == "") {
			t.Errorf("with NO_COLOR=%s: %q", noColour, got)
		}
	}
}

func TestLesserTerminalsGetLines(t *testing.T) {
	t.Setenv("TERM", "xterm")
	if got := onTerminal(t, 80, minHeight-1, fuzzCompactedly); strings.Count(got, "\n") != 1 || !strings.Contains(got, "0 execs") {
		t.Errorf("a low terminal gets %q", got)
	}
	t.Setenv("TERM", "dumb")
	if got := onTerminal(t, 80, 24, fuzzCompactedly); got != (status.Status{}).Progress()+"\r\na notice\r\n" {
		t.Errorf("a dumb terminal gets %q", got)
	}
}

package integration

import (
	"slices"
	"strings"
	"testing"

	"statewalk/executor"
	"statewalk/schemas"
)

const mainPort, twoPorts = "tcp://127.0.0.1/2200", "several ports: tcp://127.0.0.1/2200, tcp://127.0.0.1/9100"

// starts runs the server through the launcher, if there is one.
func starts(t *testing.T, tc toolchain, launcher, way string) executor.Options {
	t.Helper()
	return options(t, append(strings.Fields(launcher), tc.build(t, "starts.c", "-w", "-lsystemd", "-luring"), way)...)
}

func wantRefusal(t *testing.T, o executor.Options, want ...string) string {
	t.Helper()
	server, err := executor.Open(t.Context(), o)
	if err == nil {
		server.Close()
		t.Fatalf("%q is taken to be ready at %s", o.Command, server.Ready().Address)
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is refused without %q: %v", o.Command, part, err)
		}
	}
	return err.Error()
}

func TestALauncherPassesItsSocketOn(t *testing.T) {
	t.Parallel()
	const stream = "client 1|1|2"
	for name, c := range map[string]struct {
		tc                   toolchain
		flags, address, want string
		reset                schemas.Reset
	}{
		"TCP":             {gcc, "-l 127.0.0.1:2200", "", stream, schemas.ResetPrefix},
		"sanitized":       {asan, "-l 127.0.0.1:2200", "", stream, schemas.ResetPrefix},
		"UDP":             {gcc, "--datagram -l 127.0.0.1:2200", "", "|1|2", schemas.ResetPrefix},
		"Unix":            {gcc, "-l /run/first -l /run/second", "unix:///run/first", stream, schemas.ResetPrefix},
		"two ports":       {gcc, "-l 2200 -l 2100", mainPort, stream, schemas.ResetPrefix},
		"for each client": {gcc, "--accept -l 127.0.0.1:2200", "", stream, schemas.ResetCold},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := starts(t, c.tc, "systemd-socket-activate "+c.flags, "activated")
			o.Address = c.address
			server := open(t, o)
			if err := server.Calibrate([]schemas.Seed{{Input: lines("a|b")}}); err != nil || server.Ready().Reset != c.reset {
				t.Errorf("it is run as %+v, want %s: %v", server.Ready(), c.reset, err)
			}
			wantReplies(t, server, "a|b", c.want)
			if c.want == stream {
				wantCrash(t, replay(t, server, "a|CRASH"), "SIGABRT in talk")
			}
		})
	}
}

func TestAServerWithoutItsLauncherIsToldOfOne(t *testing.T) {
	t.Parallel()
	wantRefusal(t, starts(t, gcc, "", "activated"), "exited with status 3", "systemd-socket-activate -l")
}

func TestIOUringIsRefused(t *testing.T) {
	t.Parallel()
	const needs = "does not start without io_uring"
	wantRefusal(t, starts(t, gcc, "", "ring or exit"), needs, "no ring", "epoll")
	wantRefusal(t, starts(t, gcc, "", "ring or abort"), needs, "epoll")
	if said := wantRefusal(t, starts(t, gcc, "", "ring and bad settings"), "exited with status 2"); strings.Contains(said, needs) {
		t.Errorf("io_uring is blamed for another failure: %s", said)
	}

	var notices []string
	o := starts(t, gcc, "", "ring if there is one")
	o.Notify = func(notice string) { notices = append(notices, notice) }
	inBothResets(t, o, func(server *executor.Server) {
		for range 3 {
			wantReplies(t, server, "a|b", "client 1|1|2")
		}
	})
	if !slices.ContainsFunc(notices, func(notice string) bool { return strings.Contains(notice, "io_uring") }) {
		t.Errorf("the notices %q are silent on io_uring", notices)
	}
}

func TestAPortThatOpensLateIsFound(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"side, late", "side, ticking, late", "side, command", "side, late, idle"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			o := starts(t, gcc, "", way)
			o.StartTimeout = patience
			wantRefusal(t, o, twoPorts+"\n")
			o.Address = mainPort
			wantReplies(t, open(t, o), "a", "client 1|1")
		})
	}
	// Neither a Unix socket nor one that only sends leaves a doubt.
	for _, way := range []string{"control, late", "idle"} {
		if got := open(t, starts(t, gcc, "", way)).Ready().Address; got != mainPort {
			t.Errorf("%s: it is fuzzed at %s", way, got)
		}
	}
}

func TestAnIPv6WildcardMayNotTakeIPv4(t *testing.T) {
	t.Parallel()
	o := starts(t, gcc, "", "dual stack")
	o.Address = mainPort
	wantReplies(t, open(t, o), "a", "client 1|1")

	const six = "tcp://::1/2200"
	o = starts(t, gcc, "", "only six")
	o.Address = mainPort
	wantRefusal(t, o, "does not listen on "+mainPort, "try: -N "+six)
	o.Address = six
	wantReplies(t, open(t, o), "a", "client 1|1")
}

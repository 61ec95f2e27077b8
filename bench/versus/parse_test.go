package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/bench/internal/rig"
)

func TestArms(t *testing.T) {
	for _, c := range []struct {
		list  string
		peers peers
		want  string
	}{
		{"", peers{}, "statewalk"},
		{"", peers{aflnet: "a", aflplusplus: "p", libdesock: "l"}, "statewalk|aflnet|aflnet-tuned|aflplusplus"},
		{"", peers{aflplusplus: "p"}, "the arm aflplusplus needs -libdesock"},
		{"cmplog", peers{aflplusplus: "p"}, `unknown arm "cmplog"`},
		{"statewalk, statewalk  --without states", peers{}, "statewalk|statewalk --without states"},
		{"stateafl", peers{stateafl: "s"}, "the arm stateafl needs -aflnet"},
		{"statewalk,statewalk", peers{}, `the arm "statewalk" is named twice`},
		{"statewalk,", peers{}, "-arms has an empty name"},
		{"gcov", peers{}, `unknown arm "gcov"`},
		{"aflnet -K", peers{aflnet: "a"}, `unknown arm "aflnet -K"`},
	} {
		arms, err := parseArms(c.list, c.peers)
		var names []string
		for _, a := range arms {
			names = append(names, a.name)
		}
		got := strings.Join(names, "|")
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.list, got, c.want)
		}
	}
}

func TestBadSubjects(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "build must name",
		"build = 'b'\nflag = '-K'":        `unknown key "flag"`,
		"build = 'b'\nprotocol = 'FTP'":   "both protocol and flags",
		"build = 'b'\nclean = ['../src']": "not inside",
		"build = 'b'\nclean = ['a/..']":   "not inside",
	} {
		if _, err := parseSubject("/s.toml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestBundledSubjectsNameTheirScripts(t *testing.T) {
	b := parseFlags(rig.Must(filepath.Glob("subjects/*.toml")))
	for _, s := range b.subjects {
		if info, err := os.Stat(s.Build); err != nil || info.Mode()&0o100 == 0 {
			t.Errorf("%s: %s cannot be run: %v", s.name, s.Build, err)
		}
	}
}

func TestOnlyLoopbackAddresses(t *testing.T) {
	if network, address, err := parseAddress("udp://127.0.0.1/5353"); err != nil || network != "udp" || address.Port() != 5353 {
		t.Errorf("got %s, %s, %v", network, address, err)
	}
	for _, text := range []string{"", "stdin", "unix:///run/s", "tcp://192.0.2.1/21", "tcp://127.0.0.1"} {
		if _, _, err := parseAddress(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestDiscoveriesComeInOrderAndInTime(t *testing.T) {
	dir, start := t.TempDir(), time.Unix(1_700_000_000, 0)
	for name, seconds := range map[string]time.Duration{
		"id:0,orig:a": -5, "id:1,src:0": 7, "id:2,src:0,time:2500,op:havoc": 9, "id:3": 11, "README.txt": 1,
	} {
		path, at := filepath.Join(dir, name), start.Add(seconds*time.Second)
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, at, at); err != nil {
			t.Fatal(err)
		}
	}
	got := discoveries(dir, start, 10*time.Second)
	want := []discovery{
		{dir + "/id:0,orig:a", 0}, {dir + "/id:2,src:0,time:2500,op:havoc", 2500 * time.Millisecond}, {dir + "/id:1,src:0", 7 * time.Second},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExecutions(t *testing.T) {
	if n, err := parseExecutions("cycles_done       : 1\nexecs_done        : 1234\nexecs_per_sec     : 9.5\n"); n != 1234 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	if _, err := parseExecutions("cycles_done : 1\n"); err == nil {
		t.Error("no error without execs_done")
	}
}

func TestBranchesOfAHeaderCountOnce(t *testing.T) {
	const units = `
{"current_working_directory":"/s/a","files":[
 {"file":"../h.h","lines":[{"line_number":3,"function_name":"f","branches":[{"count":2},{"count":0},{"count":0}]}]},
 {"file":"/usr/include/stdlib.h","lines":[{"line_number":1,"branches":[{"count":1}]}]}]}
{"current_working_directory":"/s","files":[
 {"file":"h.h","lines":[{"line_number":3,"function_name":"f","branches":[{"count":0},{"count":5},{"count":0}]}]},
 {"file":"b.cc","lines":[{"line_number":3,"function_name":"g","branches":[{"count":1},{"count":1,"throw":true}]}]}]}`
	if taken, all := countBranches(strings.NewReader(units)); taken != 3 || all != 4 {
		t.Errorf("got %d of %d, want 3 of 4", taken, all)
	}
}

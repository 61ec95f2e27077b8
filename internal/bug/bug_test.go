package bug

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"statewalk/schemas"
)

// shown makes a finding from frames such as "parse:12" or "get16.h:3", innermost first.
// how is a signal's name, a cause, or what the server printed before it aborted.
func shown(how, frames string) *schemas.Finding {
	f, cause := &schemas.Finding{Outcome: schemas.OutcomeCrash}, ""
	switch signal := map[string]syscall.Signal{"SEGV": syscall.SIGSEGV, "BUS": syscall.SIGBUS, "FPE": syscall.SIGFPE}[how]; {
	case signal != 0:
		f.Signal = int(signal)
	case how == FaultHang:
		f.Outcome = schemas.OutcomeHang
	case how == FaultLeak, how == FaultMemory:
		cause = how
	default:
		f.Signal, f.Output = int(syscall.SIGABRT), []byte(how)
	}
	for i, field := range strings.Fields(frames) {
		name, number, _ := strings.Cut(field, ":")
		frame := schemas.Frame{Module: schemas.MapProgram, Offset: uint64(i), File: "/src/s.c"}
		var header bool
		frame.Function, header = strings.CutSuffix(name, ".h")
		if header {
			frame.File = "/src/s.h"
		}
		frame.Line, _ = strconv.Atoi(number)
		f.Stack = append(f.Stack, frame)
	}
	Identify(f, 0, cause)
	return f
}

func TestEachRowIsOneBug(t *testing.T) {
	const asan, ubsan = "SUMMARY: AddressSanitizer: ", "s.c:5:1: runtime error: "
	freedAt := func(line int) string {
		return fmt.Sprintf("freed by thread T0 here:\n    #0 release /src/s.c:2 ([program]+0x1)\n    #1 quit /src/s.c:%d ([program]+0x2)\n\n"+
			"previously allocated by thread T0 here:\n"+asan+"heap-use-after-free", line)
	}
	variable := func(host string, line, offset int) string {
		return fmt.Sprintf("WRITE of size 1\nAddress 0x1 is located in stack of thread T0 at offset 40 in frame\n    #0 %s /src/s.c:1 ([program]+0x1)\n\n"+
			"    [32, 40) 'n' (line %d) <== Memory access at offset %d overflows this variable\n"+asan+"stack-buffer-overflow", host, line, offset)
	}
	block := func(access, maker string) string {
		return access + " of size 9\n0x1 is located 0 bytes to the right of 8-byte region\nallocated by thread T0 here:\n" +
			"    #0 xmalloc /src/s.c:1 ([program]+0x1)\n    #1 " + maker + " /src/s.c:2 ([program]+0x2)\n\n" + asan + "heap-buffer-overflow"
	}
	rows := [][]*schemas.Finding{
		{shown(variable("user", 110, 40), "fill:100 user:111 main:90"), shown("SEGV", "fill:100 user:111 main:90")},
		{shown(variable("dir", 120, 40), "fill:100 dir:121 main:90"), shown(variable("dir", 120, 40), "fill:100 dir:122 main:91")},
		{shown(block("WRITE", "note"), "fill:100 note:131 main:90")},
		{
			shown(variable("number", 101, 40), "number:102 user:111 main:90"), shown(variable("number", 101, 40), "number:102 dir:121 main:90"),
			shown(variable("dir", 120, 40), "number:102 dir:121 main:90"),
		},
		{shown(variable("user", 110, 48), "poke:103 user:111 main:90"), shown(variable("dir", 120, 48), "poke:103 dir:121 main:90")},
		{shown(block("READ", "user"), "scan:104 user:111 main:90"), shown(block("READ", "dir"), "scan:104 dir:121 main:90")},
		{shown(block("WRITE", "copy"), "copy:105 user:111 main:90"), shown(block("WRITE", "copy"), "copy:105 dir:121 main:90")},
		{shown(freedAt(80), "greet:81 main:90"), shown(freedAt(80), "alert:82 main:91")},
		{shown(freedAt(85), "resume:86 main:90")},
		{
			shown(asan+"heap-buffer-overflow", "parse:5 get:20 main:90"), shown(asan+"heap-use-after-free", "parse:5 put:30 main:91"),
			shown("SEGV", "parse:5 main:92"), shown("BUS", "parse:5 main:92"), shown(ubsan+"index 12 out of bounds for type", "parse:5 main:9"),
			shown("SEGV", "my_strlcpy:70 parse:5 main:92"), shown("SEGV", "my_strlcpy:71 parse:5 main:92"),
		},
		{shown("SEGV", "parse:6 get:20 main:90"), shown("SEGV", "my_strlcpy:70 parse:6 main:90")},
		{shown("FPE", "parse:5 main:90"), shown(ubsan+"signed integer overflow: 1 + 2", "parse:5 main:90"), shown(ubsan+"1e+10 is outside the range", "parse:5 main:90")},
		{shown("", "die:3 check:9 get:21 main:90"), shown("", "die:3 check:9 get:21 main:91")},
		{shown("", "die:3 check:9 get:22 main:90")},
		{shown("s: s.c:3: Assertion `ok' failed.", "my_assert:3 put:31 main:90")},
		{shown("", "check_name:40 get:21 main:90"), shown("", "check_name:40 put:31 main:90")},
		{shown("SEGV", "get16.h:3 hello:50 main:90"), shown("SEGV", "get16.h:4 hello:50 main:90")},
		{shown("SEGV", "get16.h:3 finished:60 main:90")},
		{
			shown("SEGV", "skip:1 "+strings.Repeat("value:10 array:20 ", 30)), shown("SEGV", strings.Repeat("object:30 value:11 ", 32)),
			shown(asan+"stack-overflow", strings.Repeat("value:10 array:20 ", 32)),
		},
		{shown("SEGV", strings.Repeat("expand:10 ", 64))},
		{shown("SEGV", "leaf:2 "+strings.Repeat("expand:10 ", 40)+"main:90")},
		{shown("*** stack smashing detected ***", "copy:19 main:90"), shown("SEGV", "copy:17"), shown("SEGV", "copy:19")},
		{shown(FaultLeak, "xmalloc:2 get:23 main:90"), shown(FaultLeak, "xmalloc:2 get:23 main:91")},
		{shown(FaultLeak, "xmalloc:2 get:24 main:90")},
		{shown(FaultMemory, "xmalloc:2 grow:7 main:90"), shown(FaultMemory, "grow:8 main:90"), shown(FaultHang, "grow:7 main:90")},
		{shown(FaultHang, "spin:7 main:90"), shown(FaultHang, "spin:8 main:91")},
	}
	if uses := rows[7]; !Keeps(uses[0], uses[0]) || Keeps(uses[0], uses[1]) {
		t.Error("a smaller input may use a dangling pointer elsewhere")
	}
	var set Set
	for i, row := range rows {
		for _, f := range row {
			set.Add(f, time.Time{})
			if len(set.All()) != i+1 || set.Find(f.Keys...).First != row[0] || !Same(row[0], f) {
				t.Fatalf("row %d: %q gives %d bugs, and is taken for %q", i, f.Title, len(set.All()), set.Find(f.Keys...).First.Title)
			}
		}
	}
}

func TestTitlesHaveNoValues(t *testing.T) {
	for output, want := range map[string]string{
		"ERROR: AddressSanitizer: attempting free on address 0x60\nSUMMARY: AddressSanitizer: bad-free s.c:1": "bad-free",
		"runtime error: shift exponent 40 is too large":                                                       "shift exponent",
		"runtime error: store to address 0x6020 with insufficient space":                                      "store to address",
		"runtime error: -nan is outside the range of representable values":                                    "conversion out of range",
		"free(): double free detected in tcache 2":                                                            "double free",
		"malloc(): corrupted top size":                                                                        "heap corruption",
		"bye":                                                                                                 "SIGABRT",
	} {
		if got := shown(output, "f:1 main:2").Title; got != want+" in f (s.c:1)" {
			t.Errorf("%q gives %q", output, got)
		}
	}
}

func TestALoopIsBlamedAndNotWhatItCalls(t *testing.T) {
	f := shown(FaultHang, "next:1 scan:10 main:90")
	Settle(f, []*schemas.Finding{shown(FaultHang, "peek:5 scan:11 main:90")})
	var set Set
	set.Add(f, time.Time{})
	for frames, want := range map[string]bool{"scan:12 main:90": true, "peek:6 scan:11 main:90": true, "next:1 other:20 main:90": false} {
		if other := shown(FaultHang, frames); set.Find(other.Keys...) != nil != want || Same(f, other) != want {
			t.Errorf("%q against %s: want %v", f.Title, frames, want)
		}
	}
}

func TestMovedFindingsAreRecognised(t *testing.T) {
	f, moved := shown("SEGV", "parse:5 main:9"), shown("BUS", "parse:8 main:12")
	if Same(f, moved) || !Resembles(f, moved) || Resembles(f, shown("SEGV", "other:5 main:9")) {
		t.Error("only Resembles should overlook the line")
	}
}

func TestTheSmallestRevisionWins(t *testing.T) {
	var set Set
	got := ""
	for _, r := range []struct{ rounds, size int }{{0, 9}, {0, 1}, {1, 5}, {1, 5}, {2, 7}, {2, 5}} {
		f := shown("SEGV", "parse:5 main:9")
		f.Rounds, f.Input = r.rounds, schemas.Input{make([]byte, r.size)}
		got += fmt.Sprint(set.Add(f, time.Time{}) != nil, " ")
	}
	if b := set.All()[0]; got != "true false true false false true " || b.First.Input.Size() != 9 || b.Best.Rounds != 2 {
		t.Errorf("kept: %s; %+v", got, b)
	}
}

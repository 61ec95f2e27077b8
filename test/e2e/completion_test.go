package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestBashCompletes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// A session of its own keeps an interactive shell from the terminal of whoever runs the tests.
	r.attr = &syscall.SysProcAttr{Setsid: true}
	r.env = append(r.env, "PATH="+built("unchecked")+":"+os.Getenv("PATH"), "TERM=dumb", "INPUTRC=/dev/null", "HISTFILE=/dev/null")
	r.write("out/statewalk-campaign", "statewalk campaign folder, format 1\n")
	r.write("other/deep er/file", "")
	r.write("words.dict", "")
	cases := [][2]string{
		{"fuz", "fuzz "},
		{"fuzz --dicti", "fuzz --dictionary "},
		{"fuzz --reset f", "fuzz --reset fork "},
		{"fuzz --reset=c", "fuzz --reset=cold "},
		{"run --real clock,p", "run --real clock,pid "},
		{"fuzz -N tcp:", "fuzz -N tcp://127.0.0.1/"},
		{"fuzz -o ot", "fuzz -o other/"},
		{"fuzz -o w", "fuzz -o w"},
		{"fuzz -x w", "fuzz -x words.dict "},
		{"fuzz --time w", "fuzz --time w"},
		{"fuzz -i seeds -- ./w", "fuzz -i seeds -- ./words.dict "},
		{"status ", "status out "},
		{"findings o", "findings out "},
		{"replay other/", "replay other/deep er/"},
		{"status out w", "status out w"},
		{"sql out --format j", "sql out --format json "},
		{"version w", "version w"},
	}
	// Each line is typed with a Tab, ended with a mark, and then given to echo with Ctrl-A.
	keys, want := "source <(statewalk completion bash)\n", ""
	for _, c := range cases {
		keys, want = keys+"statewalk "+c[0]+"\t_\x01echo \n", want+"statewalk "+c[1]+"_\n"
	}
	r.write("keys", keys)
	stdout, _ := r.shell(0, "bash --norc -i <keys 2>/dev/null")
	if stdout != want {
		t.Errorf("got:\n%s\nwant:\n%s", stdout, want)
	}
}

func TestBothWaysToAskForTheVersionAgree(t *testing.T) {
	t.Parallel()
	r := newRig(t).unchecked()
	flag, _ := r.statewalk("--version").wait(0)
	if command, _ := r.statewalk("version").wait(0); command != flag || !strings.Contains(flag, ", runtime ") {
		t.Errorf("got %q and %q", flag, command)
	}
}

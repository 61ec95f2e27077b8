package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestASettingsFileIsAllThatTheCommandsNeed(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	const good = "\ufeffcommand = ['./server']\r\ninput = 'seeds'\r\noutput = 'out'\r\nclickhouse = 'off'\r\n"
	r.write("statewalk.toml", good)
	fuzzing := r.statewalk("fuzz")
	fuzzing.await("out", grown)
	_, stderr := fuzzing.interrupt()
	r.contains(stderr, "using the settings in statewalk.toml: ./server")
	stdout, _ := r.shell(0, "cd seeds && "+r.program+" run --config ../statewalk.toml member")
	r.contains(stdout, "< welcome")

	for line, want := range map[string]string{
		"dictonary = 'a'":   `statewalk.toml:5: unknown setting "dictonary"; did you mean "dictionary"?`,
		"json = true":       `unknown setting "json"`,
		"reset = 'warm'":    `statewalk.toml:5: reset: unknown reset "warm"`,
		"workers = 0":       "statewalk.toml:5: workers: use a number",
		"no-sandbox = true": "may not switch the sandbox off",
	} {
		r.write("statewalk.toml", good+line)
		_, stderr = r.statewalk("run seeds").wait(exitUsage)
		r.contains(stderr, want)
	}
	r.statewalk("cc --version").wait(0)
	r.statewalk("findings out").wait(0)
	_, stderr = r.statewalk("run --no-config seeds").wait(exitUsage)
	r.contains(stderr, "no server command")
	_, stderr = r.statewalk("fuzz --wrokers 2").wait(exitUsage)
	r.contains(stderr, "did you mean --workers?")
}

func TestAnAFLNetCommandLineWorksAsItStands(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	r.write("clean", "#!/bin/sh\ntouch "+r.path("cleaned"))
	r.check(os.Chmod(r.path("clean"), 0o755))
	line := func(seeds, output string) []string {
		return append([]string{"statewalk", "fuzz", "-N", "tcp://127.0.0.1/2200 "}, strings.Fields(fmt.Sprintf(
			"-d %s -o %s -m none -t 5000+ -P FTP -D 10000 -q 3 -s 3 -EKR -F -W 5 -w 100 -r 1 -e 20 -l 5061 -u ./server -U . -T x -b 3 -h 2 -c ./clean ./server -i",
			seeds, output))...)
	}
	r.env = append(r.env, archiveVariable+"=off")
	r.run(0, "mkdir", "out")
	first := r.start(line("-i seeds", "out")...)
	first.await("out", grown)
	_, stderr := first.interrupt()
	r.contains(stderr, "-D -W -w -r ", "-e  ", "-E -R -b -h ", "-K -F ", "-l  ", "-u -U ", "-T  ", "the script is not run")
	if _, err := os.Stat(r.path("cleaned")); err == nil || strings.Count(stderr, "no longer needed") != 1 {
		t.Errorf("the script was run, or there is not one notice:\n%s", stderr)
	}
	before := r.status("out")
	resumed := r.start(line("-i-", "out")...)
	resumed.await("out", fuzzedSince(before))
	resumed.interrupt()

	r.write("old/queue/id:000000", "get\n")
	r.write("old/fuzzer_stats", "")
	_, stderr = r.run(exitFailure, line("-i-", "old")...)
	r.contains(stderr, "give -i old and a new folder to -o")
	_, stderr = r.statewalk("fuzz -Q -i seeds -o new ./server").wait(exitUsage)
	r.contains(stderr, "no QEMU mode")
}

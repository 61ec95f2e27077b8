package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// prepared returns the command as it is just before its work.
func prepared(t *testing.T, line string, environment secrets) *cobra.Command {
	t.Helper()
	cmd, args, err := rootCommand(environment).Find(strings.Fields(line))
	if err = cmp.Or(err, cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args())); err == nil && cmd.PreRunE != nil {
		err = cmd.PreRunE(cmd, nil)
	}
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return cmd
}

func TestEachCommandTakesTheSettingsThatMeanTheSameToIt(t *testing.T) {
	dir := t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "statewalk.toml"), []byte(`command = ["./server", "-c", "a"]
input = "seeds"
output = "out"
time = "1m"
seed = 7
timeout = 100
writable = ["a", "b"]
clickhouse = "off"
nats = "file"
campaign = "ftp"
listen = 9100
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	environment := secrets{"STATEWALK_NATS": "variable", "STATEWALK_WRITABLE": "v", archiveVariable: "off"}
	for _, c := range []struct {
		line        string
		environment secrets
		want        string
	}{
		{"fuzz", nil, "args=./server,-c,a dir=DIR input=DIR/seeds output=DIR/out time=1m0s seed=7 timeout=100 writable=[DIR/a,DIR/b] clickhouse=off"},
		{"fuzz -t 5 --writable c -o new | -- ./other", environment, "args=./other dir= input=DIR/seeds output=new timeout=5 writable=[c] clickhouse="},
		{"run x", nil, "args=x,./server,-c,a timeout=100"},
		{"seeds record", nil, "args=./server,-c,a output= listen=0 timeout=100"},
		{"doctor", nil, "input=DIR/seeds timeout=100"},
		{"submit", nil, "input=DIR/seeds time=1m0s nats=file campaign=ftp"},
		{"executor", environment, "args=./server,-c,a nats=variable writable=[v]"},
		{"executor --nats typed", environment, "nats=typed"},
	} {
		own, server, _ := strings.Cut(c.line, " | ")
		flags := prepared(t, own+" --config "+dir+" "+server, c.environment).Flags()
		for pair := range strings.FieldsSeq(c.want) {
			name, want, _ := strings.Cut(pair, "=")
			got := strings.Join(flags.Args(), ",")
			if name != "args" {
				got = flags.Lookup(name).Value.String()
			}
			if got = strings.ReplaceAll(got, dir, "DIR"); got != want {
				t.Errorf("%s: %s is %q, want %q", c.line, name, got, want)
			}
		}
	}
	keys := settingKeys()
	walk(rootCommand(nil), func(cmd *cobra.Command) {
		if name := cmd.Name(); name != "fuzz" && name != "doctor" && takes(cmd, keys["output"].Flag) {
			t.Errorf("%s would write to the campaign's folder", cmd.CommandPath())
		}
	})
}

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

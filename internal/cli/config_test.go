package cli

import (
	"cmp"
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
	err = cmp.Or(err, cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()))
	err = cmp.Or(err, cmd.Root().PersistentPreRunE(cmd, nil))
	if err == nil && cmd.PreRunE != nil {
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
			got = strings.ReplaceAll(got, dir, "DIR")
			if got != want {
				t.Errorf("%s: %s is %q, want %q", c.line, name, got, want)
			}
		}
	}
	for _, cmd := range All(Root()) {
		output := cmd.Flags().Lookup("output")
		if name := cmd.Name(); name != "fuzz" && name != "doctor" && output != nil && Setting.On(output) {
			t.Errorf("%s would write to the campaign's folder", cmd.CommandPath())
		}
	}
}

func TestAVariableTurnsOffTheCheckForLeaks(t *testing.T) {
	t.Setenv("STATEWALK_LEAKS", "false")
	cmd, server := serverOnly()
	Variable.putAll(cmd.Flags())
	err := cmp.Or(setServer(cmd, []string{"./server"}), secrets{}.fill(cmd.Flags()))
	options, refusal := server.alone(cmd)
	if err := cmp.Or(err, refusal); err != nil || !options.NoLeaks {
		t.Errorf("NoLeaks is %v (%v)", options.NoLeaks, err)
	}
}

package integration

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/executor"
	"statewalk/internal/seeds"
	"statewalk/internal/tool/record"
)

func TestRecordingSavesWhatEachClientSaid(t *testing.T) {
	t.Parallel()
	for shape, scheme := range map[string]string{"forking": "tcp", "udp": "udp"} {
		o := record.Options{Server: options(t, gcc.build(t, "shapes.c"), shape), Output: t.TempDir()}
		// Each line waits for its reply, so that it is a message of its own.
		talk := func(words string) string {
			greeting := map[string]string{"tcp": "head -n 1 <&3;"}[scheme]
			return `bash -c 'exec 3<>/dev/` + scheme + `/$HOST/$PORT; ` + greeting + ` for w in ` + words + `; do echo $w >&3; head -n 1 <&3; done' >>heard`
		}
		o.Clients = []string{talk("WHO LOGIN WHO"), talk("WHO")}
		var results strings.Builder
		if err := record.Run(t.Context(), o, &results); err != nil || strings.Count(results.String(), "the same replies") != 2 {
			t.Fatalf("%s: %v\n%s", shape, err, &results)
		}
		found, _, err := seeds.Options{}.Load(filepath.Join(o.Output, "recorded.raw"))
		if err != nil || !slices.EqualFunc(found[0].Input, lines("WHO|LOGIN|WHO"), bytes.Equal) {
			t.Errorf("%s: the seed is %q (%v)", shape, found, err)
		}
		// The second client finds a fresh server.
		heard, _ := os.ReadFile(filepath.Join(o.Server.Dir, "heard"))
		if got := strings.ReplaceAll(string(heard), "hello\n", ""); got != "guest\nwelcome\nmember\nguest\n" {
			t.Errorf("%s: the clients heard %q", shape, heard)
		}
		o.Clients = []string{"true"}
		if err := record.Run(t.Context(), o, &results); err == nil || !strings.Contains(err.Error(), "said nothing") {
			t.Errorf("%s: a silent client gave %v", shape, err)
		}
	}
}

func TestARecordedHandshakeReplaysToItsEnd(t *testing.T) {
	t.Parallel()
	libraries := strings.Fields("-w -levent_openssl -levent -lssl -lcrypto -lgnutls -lgcrypt -lsodium -lmbedcrypto")
	o := options(t, toolchain{compiler: "g++", flags: "-O0"}.build(t, "secure.cc", libraries...))
	// Addresses are among what OpenSSL stirs into its generator.
	o.Real, o.StartTimeout = []string{"addresses"}, patience
	makeKey := exec.Command("openssl", strings.Fields("req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout server.pem -out server.pem")...)
	makeKey.Dir = o.Dir
	if out, err := makeKey.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var results strings.Builder
	saved := t.TempDir()
	// The client goes when it has its answer.
	const client = `mkfifo in; (echo ask; exec sleep 600) >in & openssl s_client -quiet -no_ign_eof -connect $HOST:$PORT 2>/dev/null <in | { head -n 1 >answer; kill $!; }`
	if err := record.Run(t.Context(), record.Options{Server: o, Output: saved, Clients: []string{client}}, &results); err != nil {
		t.Fatal(err)
	}
	answer, _ := os.ReadFile(filepath.Join(o.Dir, "answer"))
	if numbers := strings.Fields(string(answer)); len(numbers) != 6 || slices.Contains(numbers, "0") || !strings.Contains(results.String(), "the same replies") {
		t.Fatalf("the client got %q, and the result is %s", answer, &results)
	}
	found, _, err := seeds.Options{}.Load(filepath.Join(saved, "recorded.raw"))
	if err != nil {
		t.Fatal(err)
	}
	input := found[0].Input
	var all []string
	inBothResets(t, o, func(server *executor.Server) {
		r, err := server.Replay(input)
		if err != nil || r.Execution.Run.Delivered != len(input) || len(r.Calls) < 2 {
			t.Fatalf("the replay gave %+v, %v", r, err)
		}
		all = append(all, replies(r))
	})
	o.Real = []string{"random"}
	if r, err := open(t, o).Replay(input); err != nil || all[0] != all[1] || replies(r) == all[0] {
		t.Errorf("the replies must be the same in forks and cold starts, and others with real randomness (%v)", err)
	}
}

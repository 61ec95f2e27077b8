package e2e

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"statewalk/archiver"
	"statewalk/internal/log/status"
	"statewalk/schemas"
)

func busierThan(before status.Status) func(status.Status) bool {
	return func(now status.Status) bool { return now.Executions > before.Executions+100 }
}

func TestArchiveSurvivesKills(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	server := r.useClickHouse()
	const args = "fuzz -i seeds -o out --trace all -- ./server"
	archived := func() string { return r.sql("", "SELECT count() FROM events") }

	first := r.statewalk(args)
	shown := first.await("out", grown)
	r.await("the first batch", func() bool { return archived() != "0" })
	before := archived()
	server.Kill()
	shown = first.await("out", busierThan(shown))
	r.check(server.Restart(r.ctx))
	r.await("the archiver to catch up", func() bool { return archived() != before })
	// That was the first of a batch's inserts, so this is likely to fall among the others.
	first.kill()
	server.Kill()

	second := r.statewalk(args)
	second.await("out", fuzzedSince(shown))
	r.check(server.Restart(r.ctx))
	_, stderr := second.interrupt()
	r.contains(stderr, "cannot reach ClickHouse", "Fuzzing goes on", "the archive has caught up")

	now, events := r.status("out"), r.events("out")
	r.expect("", "SELECT count(), uniqExact(position) FROM events", len(events), len(events))
	r.expect("", "SELECT executions, messages, sessions FROM campaigns", now.Executions, now.Messages, 2)
	address, err := archiver.ParseURL(server.URL)
	r.check(err)
	archive, err := archiver.Connect(r.ctx, address)
	r.check(err)
	defer archive.Close()
	steps := 0
	r.check(archive.Read(r.ctx, archiver.Stream{Campaign: now.Campaign}, 1, events[len(events)-1].Position, func(got schemas.Stored) error {
		want := events[0]
		events = events[1:]
		if got.Position != want.Position || !got.Time.Equal(want.Time) || !bytes.Equal(got.Body, want.Body) {
			t.Errorf("event %d differs", want.Position)
		}
		record, err := want.Record()
		if sequence, ok := record.Event.(*schemas.StateSequence); ok {
			steps += len(sequence.States) - 1
		}
		return err
	}))
	r.expect("", "SELECT count() FROM transitions", steps)
	if len(events) > 0 || steps == 0 {
		t.Errorf("%d events are missing, and there are %d steps", len(events), steps)
	}
	r.checkReplay("out")
}

func TestPrivateArchiveServesARunningCampaignAndComesBack(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	fuzzer := r.statewalk("fuzz -i seeds -o out -- ./server")
	shown := fuzzer.await("out", grown)
	covers := fmt.Sprintf("SELECT count() >= %d FROM coverage WHERE inference = 'live'", shown.Edges)
	r.expect("out", covers, 1)
	if got := r.replay("out"); got.Executions == 0 || got.SequencesChanged != 0 {
		t.Errorf("while it runs, the replay gives %+v", got)
	}

	serverID := func() (pid int) {
		data, _ := os.ReadFile(r.path("out/clickhouse/data/status"))
		_, _ = fmt.Sscanf(string(data), "PID: %d", &pid)
		return pid
	}
	killed := serverID()
	if killed == 0 {
		t.Fatal("no private server is running")
	}
	r.check(syscall.Kill(killed, syscall.SIGKILL))
	r.await("another server", func() bool { return serverID() != killed && serverID() != 0 })
	r.expect("out", covers, 1)
	fuzzer.kill()
	r.expect("out", "SELECT count() FROM events", len(r.events("out")))
}

func TestWithoutClickHouseOnlySQLWaits(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	installed := r.env
	r.uninstallClickHouse()
	r.contains(r.fuzzUntil("-i seeds -- ./server", grown), "no ClickHouse server is installed")
	replayed := r.checkReplay("out")
	r.replay("out --epsilon 40")
	_, stderr := r.run(exitFailure, "statewalk", "sql", "out", "SELECT 1")
	r.contains(stderr, "apt install clickhouse-server", "--clickhouse URL", "Nothing is lost")

	r.env = installed
	r.expect("out", "SELECT uniqExact(inference), count() FROM paths", 2, 2*replayed.Executions)
}

func TestArchiveErrorsKeepSecrets(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	server := r.useClickHouse()
	good, err := url.Parse(server.URL)
	r.check(err)
	password, _ := good.User.Password()
	// The server exits if it can see the variable.
	stdout, stderr := r.statewalk("fuzz -i seeds -o out --name ftp --time 1s --clickhouse " + server.URL + " -- ./server").wait(0)
	said := stdout + stderr
	r.contains(stderr, "archived as ftp in clickhouse://default@"+good.Host+"/statewalk")

	wrong := " --clickhouse clickhouse://default:" + password + "x@" + good.Host
	for args, want := range map[string]string{
		"fuzz -i seeds -o new" + wrong + " -- ./server": "refused the user name or password",
		"fuzz -i seeds -o new --name ftp -- ./server":   "has a campaign named ftp already",
		"sql out SELECT(1)" + wrong:                     "refused the user name or password",
		"replay --campaign ftp" + wrong:                 "refused the user name or password",
		"replay --campaign smtp":                        "no campaign named smtp; it has: ftp",
		"replay":                                        "with --campaign: ftp",
		"sql out SELECT(nope)":                          "nope",
		"sql " + server.URL + " SELECT(1)":              "does not exist",
		"sql " + strings.TrimPrefix(server.URL, "clickhouse://") + " SELECT(1)": "does not exist",
		"replay --campaign ftp --clickhouse " + server.URL + "/typo":            "typo doesn't exist",
		"replay out " + server.URL:                       "at most 1",
		"fuzz " + server.URL + " -o new -- ./server":     "unexpected argument",
		"replay out --clickhouse " + server.URL + "/a/b": "only letters",
	} {
		p := r.statewalk(args)
		<-p.ended
		if p.cmd.ProcessState.ExitCode() == 0 {
			t.Errorf("%s succeeded", args)
		}
		r.contains(p.stderr.String(), want)
		said += p.stderr.String()
	}
	r.check(server.Exec(r.ctx, "INSERT INTO schema_versions SELECT 99"))
	_, stderr = r.statewalk("sql out SELECT(1)").wait(exitFailure)
	r.contains(stderr, "schema is version 99", "upgrade statewalk")
	server.Kill()
	_, stderr = r.statewalk("sql out SELECT(1)").wait(exitFailure)
	r.contains(stderr, "cannot reach ClickHouse", good.Host)

	files := r.files(".")
	for _, event := range r.events("out") {
		files["the log"] += string(event.Body)
	}
	files["the output"] = said + stderr
	for name, data := range files {
		if strings.Contains(data, password) || strings.HasPrefix(name, "new") {
			t.Errorf("%s has the password, or should not exist", name)
		}
	}

	r.write("out/statewalk-campaign", "statewalk campaign folder, format 99\n")
	for _, args := range []string{"sql out SELECT(1)", "replay out"} {
		_, stderr = r.statewalk(args).wait(exitFailure)
		r.contains(stderr, "a newer statewalk made it", "upgrade")
	}
}

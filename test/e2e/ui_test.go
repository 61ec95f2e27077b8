package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"statewalk/internal/log/status"
	"statewalk/test/browsertest"
)

// browse starts `statewalk ui`, and opens the address that it prints.
func (r *rig) browse(args string) (*process, *browsertest.Tab) {
	r.Helper()
	ui := &daemon{process: r.statewalk("ui " + args), args: args}
	ui.await("its address", func() bool { return strings.HasSuffix(ui.stdout.String(), "\n") })
	r.contains(ui.stdout.String(), "http://127.0.0.1:")
	return ui.process, browsertest.Open(r.T, strings.TrimSpace(ui.stdout.String()))
}

// findLogin selects the transition that logs in to the test server.
func findLogin(tab *browsertest.Tab) {
	tab.Await("the login", func() bool {
		tab.Type(kb.Escape + `/login\n` + kb.Enter)
		return strings.Contains(tab.Text("#panel .reply"), "welcome")
	})
}

func TestUIFollowsACampaignAndLetsItResume(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	fuzzer := r.statewalk("fuzz -i seeds -o out --clickhouse off -- ./server")
	fuzzer.await("out", grown)
	ui, tab := r.browse("out")
	tab.Expect("header", "running", "server", "learned inference")
	before := tab.Text("[data-figure=executions]")
	tab.Await("more executions", func() bool { return tab.Text("[data-figure=executions]") != before })
	fuzzer.interrupt()

	stopped := r.status("out")
	tab.Expect("header, #size, #radius", "stopped", fmt.Sprint(stopped.States, " states"), "A sweep of")
	findLogin(tab)
	tab.Expect("#panel h4, #panel .values", "What it changes", "role")
	tab.Click("#epsilon")
	tab.Type(kb.Home)
	tab.Expect("#radius", "ε = 0 in the sweep")
	tab.Expect("#graph .label", "role")

	fuzzer = r.statewalk("fuzz -o out --clickhouse off -- ./server")
	fuzzer.await("out", fuzzedSince(stopped))
	tab.Expect("header, #radius", "running", "ε = 0 in the sweep")
	fuzzer.interrupt()
	tab.Expect("header", "stopped", "it was interrupted")
	stopped = r.status("out")

	fuzzer = r.statewalk("fuzz -o out --clickhouse off -- ./server")
	fuzzer.await("out", fuzzedSince(stopped))
	r.check(fuzzer.cmd.Process.Kill())
	fuzzer.wait(-1)
	tab.Expect("#phase", "killed")
	ui.interrupt()
	if now := r.status("out"); stopped.Killed || !now.Killed || now.Running || !strings.Contains(now.StopReason, "killed") {
		t.Errorf("the status is %+v when stopped, and %+v when killed", stopped, now)
	}
	r.await("the server to end", func() bool { return len(r.processes()) == 0 })
}

func TestUIAndReportReadACluster(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	r.useNATS(1, "")
	r.statewalk("submit -i seeds -- ./server").wait(0)
	r.statewalk("report -o empty.html").wait(0)
	ui, tab := r.browse("--sweep 0:100:50")
	tab.Expect("header, #size", "main", "running", "0 states")
	services := []*daemon{r.serve("executor -- ./server"), r.serve("scheduler"), r.serve("analyzer")}
	findLogin(tab)
	tab.Expect("#radius", "A sweep of")
	r.statewalk("stop").wait(0)
	drain(services...)
	tab.Expect("header", "stopped")
	ui.interrupt()
	page, _ := r.statewalk("report main -o - --sweep off").wait(0)
	r.contains(page, `"name":"main"`, `"welcome\\n"`, "No sweep was asked for")
	_, stderr := r.statewalk("report other -o -").wait(exitFailure)
	r.contains(stderr, "no campaign", "other")
}

func TestUIAndReportReadAnArchiveByName(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	archive := r.useClickHouse().URL
	r.fuzzUntil("-i seeds -- ./server", grown)
	name := r.status("out").Campaign
	r.check(os.RemoveAll(r.path("out")))
	_, stderr := r.statewalk("report -o -").wait(exitFailure)
	r.contains(stderr, "one of the archive's campaigns: "+name)
	page, _ := r.statewalk("report --clickhouse " + archive + " " + name + " -o - --sweep off").wait(0)
	r.contains(page, `"name":"`+name, `"phase":"stopped"`, `"welcome\\n"`, `"changes":[`)
	_, stderr = r.statewalk("ui other").wait(exitFailure)
	r.contains(stderr, "no campaign named other")
}

func TestAReportAloneReproducesItsFinding(t *testing.T) {
	t.Parallel()
	const secret = "swordfish"
	r := newServerRig(t).unchecked()
	r.writeInput("seeds/crash", "login\n", "crash now\n")
	fuzzer := r.start("statewalk", "fuzz", "-i", "seeds", "-o", "out", "--clickhouse", "off", "--env", "KEY="+secret, "--", "./server", "it's  two words")
	fuzzer.await("out", func(now status.Status) bool { return now.Crashes > 0 })
	fuzzer.interrupt()
	found := r.findings("out")[0]
	r.statewalk("report out -o report.html --sweep off").wait(0)
	if strings.Contains(r.read("report.html"), secret) {
		t.Error("the report has the value of --env")
	}
	input := r.read(found.Input)
	r.check(os.RemoveAll(r.path("out")))

	tab := browsertest.Open(t, r.path("report.html")+"#/finding/"+found.ID)
	finding := "[data-finding='" + found.ID + "']"
	saved, err := filepath.Rel(r.dir, tab.Download(finding+" .download", r.path("downloads")))
	r.check(err)
	if got := r.read(saved); got != input {
		t.Errorf("the download is %q, want %q", got, input)
	}
	tab.Screenshot("reproduce")
	shown, _ := r.shell(exitFinding, "cd downloads; export KEY=another; "+tab.Text(finding+" .command"))
	r.contains(shown, found.Title)
}

func TestStoredCampaignHasAReport(t *testing.T) {
	t.Parallel()
	r := newRig(t).unchecked()
	r.unpack("campaign-1dcccce-paper.tar.gz")
	if _, stderr := r.statewalk("report out -o report.html").wait(0); strings.Contains(stderr, "warning") {
		t.Error(stderr)
	}
	tab := browsertest.Open(t, r.path("report.html")+"#login")
	tab.Expect("header, #size, #radius", "stored", "paper inference", "202,443", "2 states, 5 transitions", "A sweep of 184 executions")
	tab.Expect("#findings", "SIGABRT", "answer", `crash now\n`, `giving up \x1b[2J`)
	tab.Expect("#panel", "Transition", "welcome")
	tab.Screenshot("stored")

	r.uninstallClickHouse()
	_, stderr := r.statewalk("report out -o report.html").wait(0)
	r.contains(stderr, "warning: the page has no slider")
}

func TestPageCommandsRefuseBadUsage(t *testing.T) {
	t.Parallel()
	r := newRig(t).unchecked()
	r.write("out/statewalk-campaign", "statewalk campaign folder, format 1\n")
	for _, c := range []struct {
		args, cause string
		exit        int
	}{
		{"report out", "give -o FILE.html", exitUsage},
		{"report -o a.html", "no campaign", exitUsage},
		{"report out -o a.html --sweep 5", "FROM:TO:STEP", exitUsage},
		{"report out -o out", "is a folder", exitFailure},
		{"report out -o missing/a.html", "no such file", exitFailure},
		{"report nowhere -o a.html", "does not exist", exitFailure},
		{"ui nowhere", "does not exist", exitFailure},
		{"ui out --listen everywhere", "give a port", exitUsage},
		{"report out -o empty.html", "wrote empty.html", 0},
	} {
		_, stderr := r.statewalk(c.args).wait(c.exit)
		r.contains(stderr, c.cause)
	}
}

package ui

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"statewalk/internal/seeds"
	"statewalk/schemas"
	"statewalk/test/browsertest"
)

func TestFindingsSayHowToReproduceThem(t *testing.T) {
	r := newRig(t)
	// Stored campaigns have the values of --env in their logs.
	flags := []string{"--env", "KEY=swordfish", "--env=OTHER=swordfish"}
	r.publish(&schemas.Campaign{Name: "ftpd", Settings: schemas.Settings{Method: schemas.MethodPaper}, Command: []string{"./ftpd", "a b"}, Inference: 1, RunFlags: flags, CommandLine: append([]string{"statewalk"}, flags...)},
		&schemas.Ready{Address: "tcp://127.0.0.1/21"})
	// The page shows only the start of this input, and as the hook rewrote it.
	input := schemas.Input{bytes.Repeat([]byte("\x00\xff<"), maxMessage), {}}
	r.crash("mended")
	r.crash("mended", func(f *schemas.Finding) { f.Rechecks, f.Verdict = 1, schemas.VerdictFixed })
	r.crash("garbage", func(f *schemas.Finding) {
		f.Input, f.Sent, f.Unzeroed = input, schemas.Input{[]byte("rewritten")}, true
	})
	r.crash("huge", func(f *schemas.Finding) {
		f.Input = schemas.Input{make([]byte, schemas.MaxMessageSize), make([]byte, schemas.MaxMessageSize)}
	})
	r.crash("gone", func(f *schemas.Finding) {
		f.Fault, f.Rounds, f.Minimal = schemas.FaultExit, 1, true
		f.Schedule, f.Threads = schemas.Schedule{Seed: 9, From: 2}, [][]schemas.Frame{{{Function: "sweep"}}}
	})
	tab := r.report("off")
	of := func(id string) string { return "[data-finding=" + id + "] " }

	tab.Expect("#finding-counts", "3 open, 1 fixed")
	tab.Expect(of("mended")+".tag.good", "fixed")
	tab.Expect(of("gone")+".tag.bad", "exit")
	tab.Expect(of("gone"), "needs --schedule 9@2", "The other threads", "sweep")
	tab.Expect(of("huge"), "Its input is left out")
	tab.Expect(of("garbage")+".command", "--env KEY", "--unzeroed", "crash-garbage.raw -- ./ftpd 'a b'")
	for selector, want := range map[string]int{of("garbage") + ".unzeroed": 1, ".unzeroed": 1, ".download": 3, ".finding[open]": 1, of("mended") + ".bad": 0} {
		if got := tab.Count(selector); got != want {
			t.Errorf("the page has %d of %s, want %d", got, selector, want)
		}
	}
	if all := tab.Text("#findings h4"); strings.Count(all, "Smallest") != 1 || !strings.Contains(tab.Text(of("gone")+"h4"), "Smallest conversation") {
		t.Errorf("only the minimal one has the smallest conversation, but the headings are:\n%s", all)
	}
	if strings.Contains(tab.Text("html"), "swordfish") {
		t.Error("the page has a value of --env")
	}
	saved, err := os.ReadFile(tab.Download(of("garbage")+".download", t.TempDir()))
	check(t, err)
	if !bytes.Equal(saved, seeds.Encode(input)) {
		t.Errorf("the download is %q", saved)
	}
	tab.Screenshot("findings")

	tab.Click(of("gone") + ".permalink")
	tab.Await("the finding that the link names", func() bool {
		return browsertest.Eval[bool](tab, `location.hash === "#/finding/gone" && document.activeElement.matches("[data-finding=gone][open] summary")`)
	})
	tab.Resize(390, 844)
	checkNothingIsClipped(t, tab)
}

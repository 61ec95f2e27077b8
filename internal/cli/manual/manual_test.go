package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"statewalk/internal/cli"
)

func TestTheCommittedReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../../docs/reference.md")
	if err != nil || string(committed) != reference() {
		t.Errorf("docs/reference.md is stale (%v); remake it in the project's root with:\n%s", err, remake)
	}
}

// The reference describes a shared flag as its first command has it.
func TestSharedFlagsDifferOnlyInTheirDefaults(t *testing.T) {
	for _, g := range groupsOf(cli.All(cli.Root())) {
		for _, d := range g.flags {
			if names(d) != names(g.flags[0]) {
				t.Errorf("%s: --%s is for %s, and the first flag for %s", g.title, d[0].flag.Name, names(d), names(g.flags[0]))
			}
			wantSpelling, wantHelp, _ := d[0].help()
			for _, u := range d {
				if spelling, help, _ := u.help(); spelling != wantSpelling || help != wantHelp {
					t.Errorf("%s has %s: %s, and the reference %s: %s", nameOf(u.cmd), spelling, help, wantSpelling, wantHelp)
				}
			}
		}
	}
}

func TestEachCommandHasADatedManPage(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "1718000000")
	dir := filepath.Join(t.TempDir(), "man1")
	if err := writeManPages(dir); err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, cmd := range cli.All(cli.Root()) {
		page, err := os.ReadFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"))
		if err != nil || !strings.Contains(string(page), `"Jun 2024"`) {
			t.Errorf("%s: %v\n%s", cmd.CommandPath(), err, page)
		}
		pages[cmd.Name()] = string(page)
	}
	for _, want := range []string{`src or '*`, `'\\r\\n\\r\\n'`} {
		if !strings.Contains(pages["coverage"], want) {
			t.Errorf("the page of coverage lacks %s:\n%s", want, pages["coverage"])
		}
	}
}

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// installRelease builds the release, checks that its two archives hold the same files, and unpacks them into usr.
func (r *rig) installRelease() {
	r.Helper()
	script, err := filepath.Abs("../../scripts/release")
	r.check(err)
	stdout, _ := r.run(0, script, "dist")
	tarball, deb, _ := strings.Cut(strings.TrimSpace(stdout), "\n")
	r.run(0, "dpkg-deb", "--extract", deb, "deb")
	r.run(0, "tar", "--extract", "--file", tarball, "--one-top-level=usr", "--strip-components=1")
	r.run(0, "diff", "--recursive", "--no-dereference", "deb/usr", "usr")
	control, _ := r.run(0, "dpkg-deb", "--field", deb)
	r.contains(control, "Package: statewalk\n", "Depends: gcc")

	if exec.Command("ldd", r.path("usr/bin/statewalk")).Run() == nil {
		r.Error("the program needs shared libraries")
	}
	for _, compiler := range []string{"cc", "c++"} {
		want, _ := r.run(0, compiler, "--version")
		if got, _ := r.run(0, "usr/bin/statewalk-"+compiler, "--version"); got != want {
			r.Errorf("statewalk-%s --version gives %q, want %q", compiler, got, want)
		}
	}
	for _, completion := range []string{"bash-completion/completions/statewalk", "zsh/vendor-completions/_statewalk", "fish/vendor_completions.d/statewalk.fish"} {
		r.contains(r.read("usr/share/"+completion), "__complete")
	}
	page, _ := r.run(0, "zcat", "usr/share/man/man1/statewalk-fuzz.1.gz")
	r.contains(page, ".TH ", "--until-crash")
	r.contains(r.read("usr/share/doc/statewalk/docs/reference.md"), "--until-crash")
}

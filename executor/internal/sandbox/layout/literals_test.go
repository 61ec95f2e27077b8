package layout

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAbsolutePaths(t *testing.T) {
	for text, want := range map[string]string{
		"--root=/tmp/ftp":             "/tmp/ftp",
		"-c/tmp/a.conf":               "/tmp/a.conf",
		"url file:///var/tmp/x\r\n":   "/var/tmp/x",
		`root "/tmp/my files"; # why`: "/tmp/my files",
		"<dir>/run/x</dir>":           "/run/x",
		"Include /etc/x.conf":         "/etc/x.conf",
	} {
		if got := absolutePaths(text); !slices.Contains(got, want) {
			t.Errorf("found %q in %q, want %q among them", got, text, want)
		}
	}
}

func TestProgramPaths(t *testing.T) {
	dir := t.TempDir()
	cc := exec.Command("cc", "-g", "-fdebug-prefix-map="+dir+"=/tmp/built-here", "-xc", "-", "-o", "server",
		"-Wl,-rpath,$ORIGIN/../lib:/opt/lib")
	cc.Dir = dir
	cc.Stdin = strings.NewReader(`const char *conf = "/tmp/served/conf"; int main(void) { return *conf; }`)
	if output, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	libraries, literals := searchProgram(dir+"/server", loaderPaths), searchProgram(dir+"/server", programLiterals)
	if want := []string{dir + "/../lib", "/opt/lib"}; len(libraries) != 3 || !slices.Equal(libraries[:2], want) || !isCode(Resolve(libraries[2])) {
		t.Errorf("got libraries %q, want %q and the loader", libraries, want)
	}
	if want := []string{"/tmp/served/conf"}; !slices.Equal(literals, want) {
		t.Errorf("got literals %q, want %q", literals, want)
	}
}

func TestResolve(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.MkdirAll(dir+"/a/b", 0o755)
	}
	for name, target := range map[string]string{"deep": "a/b", "dangling": dir + "/a/later", "loop": "loop"} {
		if err == nil {
			err = os.Symlink(target, dir+"/"+name)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/deep/..": "/a", "/deep/new/out": "/a/b/new/out", "/dangling/out": "/a/later/out", "/loop": "/loop",
	} {
		if got := Resolve(dir + path); got != dir+want {
			t.Errorf("%s resolves to %s, want %s", dir+path, got, dir+want)
		}
	}
}

package layout

import (
	"slices"
	"strings"
	"testing"
)

func FuzzPaths(f *testing.F) {
	f.Add("# a comment\nRoot \"/tmp/my files\"; log=file:///var/tmp/x\r\ninclude conf.d/a")
	f.Fuzz(func(t *testing.T, text string) {
		absolute, relative := absolutePaths(text), Words(text)
		for _, path := range slices.Concat(absolute, relative) {
			if path == "" || !strings.Contains(text, path) || strings.ContainsAny(path, "\x00\n\r") {
				t.Fatalf("%q is found in %q", path, text)
			}
		}
		if len(relative) > maxWords || slices.ContainsFunc(absolute, func(path string) bool { return path[0] != '/' }) {
			t.Fatalf("%q gives %q and %q", text, absolute, relative)
		}
	})
}

package folder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyTheProjectsPathsFollowAMove(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"new/deeper/project/out", "new/deeper/project/server", "new/deeper/project/etc", "old", "data"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	paths := strings.NewReplacer("OLD", top+"/old/project", "NEW", top+"/new/deeper/project", "TOP", top)
	m := moveOf(paths.Replace("OLD/out"), paths.Replace("NEW/out"), paths.Replace("OLD"), "./server")
	for word, want := range map[string]string{
		"OLD": "NEW", "--config=OLD/etc": "--config=NEW/etc", "unix://OLD/socket": "unix://NEW/socket", "db -d 'OLD/etc' &": "db -d 'NEW/etc' &",
		"LIBS=OLD/etc:/usr/lib:OLD": "LIBS=NEW/etc:/usr/lib:NEW",
		"TOP/old":                   "TOP/old", "TOP/data": "TOP/data", "/": "/", "etc": "etc", "tcp://127.0.0.1/21": "tcp://127.0.0.1/21",
	} {
		if got := m.word(paths.Replace(word)); got != paths.Replace(want) {
			t.Errorf("%s has become %s, want %s", word, got, want)
		}
	}
}

package folder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Near lists the campaign folders that lie directly in dir or hold one of the
// files, unless they hold dir too. A server in dir has no business seeing them.
func Near(dir string, files ...string) []string {
	dir, _ = filepath.Abs(dir)
	var candidates []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			candidates = append(candidates, filepath.Join(dir, entry.Name()))
		}
	}
	for _, file := range files {
		for path, _ := filepath.Abs(file); path != filepath.Dir(path); path = filepath.Dir(path) {
			candidates = append(candidates, path)
		}
	}
	slices.Sort(candidates)
	return slices.DeleteFunc(slices.Compact(candidates), func(path string) bool {
		_, err := os.Lstat(filepath.Join(path, markerName))
		return err != nil || strings.HasPrefix(dir+"/", path+"/")
	})
}

package layout

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLibraries bounds the mounts, one for each, that the libraries in home folders take.
const maxLibraries = 2000

// argumentPaths returns whatever in a command may be a path.
func argumentPaths(command []string) []string {
	var paths []string
	for _, arg := range command {
		_, value, _ := strings.Cut(arg, "=")
		paths = slices.Concat(paths, []string{arg, value}, absolutePaths(arg))
		// As in -c../server.conf.
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			paths = append(paths, arg[2:])
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// trace follows a path from the working folder, as the server would.
func (p *planner) trace(path string) route {
	if !filepath.IsAbs(path) {
		path = p.Dir + "/" + path
	}
	return follow(path)
}

// admit brings in the file or folder that a route leads to, if that is withheld, and the way there. Of a file
// that is yet to be made, it brings in the folder alone. A home itself stays empty.
func (p *planner) admit(r route) {
	p.ways = slices.Concat(p.ways, r.passed, []string{r.reached})
	if r.missing == "" && p.withheld(r.reached) && !p.hidden(r.reached) && !slices.Contains(p.Homes, r.reached) {
		_, _ = p.item(r.reached) // a socket or a device stays out
	}
}

// addReadable shows the Readable paths where they would be absent.
func (p *planner) addReadable() error {
	for _, path := range p.Readable {
		if !p.nearest(path).sparse {
			continue
		}
		it, err := p.item(path)
		if err == nil && it.sparse {
			var names []string
			names, err = readNames(path, maxFrameEntries)
			p.open(it, p.unplanned(path, names))
		}
		if err != nil {
			return fmt.Errorf("--readable %q: %w; name the files or folders in it that the server needs", path, err)
		}
	}
	return nil
}

// addWays adds the folders and links that lead to what has been planned in a sparse folder.
func (p *planner) addWays() {
	for _, it := range p.sorted() {
		p.addAlone(filepath.Dir(it.Path))
	}
	for _, path := range p.ways {
		if it, err := inspect(path); err == nil && (it.IsFolder() || it.Kind == Link) {
			p.addAlone(path)
		}
	}
}

// admitCode brings in a withheld program or library with the libraries that it needs, or the libraries in a
// folder. Code is no secret, so it is enough that some script or configuration names it.
func (s *search) admitCode(r route) {
	if r.missing != "" || len(s.loaded) >= maxLibraries || s.hidden(r.reached) {
		return
	}
	it, err := inspect(r.reached)
	switch {
	case err != nil || s.loaded[it.Path]:
	case it.IsFolder() && s.withheld(it.Path):
		s.loaded[it.Path] = true
		names, _ := readNames(it.Path, workingEntries) // as many as can be had
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, ".so") }) {
			if library := follow(it.Path + "/" + name); isCode(library.reached) {
				s.admitCode(library)
			}
		}
	case isCode(it.Path):
		s.admit(r)
		s.loaded[it.Path] = true
		for _, path := range searchProgram(it.Path, loaderPaths) {
			s.reach(path)
		}
	}
	if s.loaded[r.reached] {
		s.ways = append(s.ways, r.passed...)
	}
}

// admitPlugins brings in what the libraries in the working folder need. The server may load any of them, by a name that nothing spells out.
func (s *search) admitPlugins() {
	left := workingEntries
	_ = filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error { // It returns only what this does.
		left--
		switch {
		case left < 0:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && (s.hidden(path) || slices.Contains(s.Homes, path)):
			return fs.SkipDir
		case !entry.IsDir() && strings.Contains(entry.Name(), ".so"):
			s.admitCode(follow(path))
		}
		return nil
	})
}

func isCode(path string) bool {
	it, err := inspect(path)
	return err == nil && it.Kind == Host && !it.IsFolder() && isProgram(it)
}

// systemLibraryFolders returns the folders that the machine's configuration adds to the loader's.
func systemLibraryFolders() []string {
	files, _ := filepath.Glob("/etc/ld.so.conf.d/*.conf") // fails only on a bad pattern
	var folders []string
	for _, file := range append(files, "/etc/ld.so.conf") {
		text, _ := os.ReadFile(file) // one that is absent adds none
		folders = append(folders, absolutePaths(string(text))...)
	}
	return folders
}

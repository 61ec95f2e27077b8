package layout

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
)

// These limits bound the search for paths in a huge or odd working folder.
const (
	// maxHops is the length of a chain of files that name one another.
	maxHops = 3
	// maxTextSize covers a configuration file or script.
	maxTextSize = 256 << 10
	maxTexts    = 256
	maxLookups  = 10_000
	// maxNamed bounds the paths that are given a place before any budget is asked.
	maxNamed = 500
)

// A search follows paths from the command through the files that it names.
type search struct {
	*planner
	tried map[string]bool
	read  map[string]bool
	// loaded are the programs, libraries and folders of libraries that admitCode has been through.
	loaded map[string]bool
	texts  []text
}

// A text is a file to look for paths in.
type text struct {
	path string
	hops int
	// named is false for a file that merely lies in the working folder.
	named bool
}

// findNeeds fills in named and tops, and admits what the command names and the code that it may load.
func (p *planner) findNeeds() {
	s := &search{planner: p, tried: map[string]bool{}, read: map[string]bool{}, loaded: map[string]bool{}}
	for _, path := range p.spelled {
		s.ways = append(s.ways, follow(path).passed...)
		s.reach(path)
	}
	for _, path := range argumentPaths(p.Command) {
		s.admit(p.trace(path))
		s.name(path, 0, true)
	}
	for _, key := range []string{"LD_LIBRARY_PATH", "LD_PRELOAD", "PATH"} {
		for _, path := range filepath.SplitList(p.getenv(key)) {
			s.reach(path)
		}
	}
	for _, path := range systemLibraryFolders() {
		s.reach(path)
	}
	for _, word := range p.Command {
		for _, folder := range filepath.SplitList(p.getenv("PATH")) {
			s.admitCode(p.trace(folder + "/" + word))
		}
	}
	if len(p.Command) > 0 {
		for _, path := range searchProgram(Resolve(p.Command[0]), programLiterals) {
			s.name(path, 1, true)
		}
	}
	s.readTexts()

	names, _ := readNames(p.Dir, workingEntries) // as many as can be had
	for _, name := range names[:min(len(names), maxLookups/4)] {
		if r, ok := s.reach(name); ok {
			s.queue(text{path: r.reached, hops: 1})
		}
	}
	s.readTexts()
	s.admitPlugins()
}

// reach notes the scratch entries that a path leads through, and admits the code that
// it leads to. It reports whether the path is new, and leads to a file that the server may see.
func (s *search) reach(path string) (route, bool) {
	if path == "" || s.tried[path] || len(s.tried) >= maxLookups {
		return route{}, false
	}
	s.tried[path] = true
	r := s.trace(path)
	s.admitCode(r)
	for _, step := range append(r.passed, r.reached) {
		top, ok := s.topEntry(step)
		if ok && !s.hidden(step) && !s.withheld(step) && len(s.tops) < maxNamed && !slices.Contains(s.tops, top) {
			s.tops = append(s.tops, top)
		}
	}
	return r, r.missing == "" && !s.hidden(r.reached) && !s.withheld(r.reached) && !System(r.reached)
}

// name notes a path that was found after reading hops files, and queues its file to be searched in turn.
// evident is false for a path from a file that nothing names.
func (s *search) name(path string, hops int, evident bool) {
	r, ok := s.reach(path)
	if !ok {
		return
	}
	top, _ := s.topEntry(r.reached)
	private := (slices.Contains(s.tops, top) || Within(r.reached, s.Dir)) && !Within(s.Dir, r.reached)
	if evident && private && len(s.named) < maxNamed && !slices.Contains(s.named, r.reached) && plain(r.reached) {
		s.named = append(s.named, r.reached)
	}
	s.queue(text{r.reached, hops + 1, evident})
}

// plain reports whether path is a folder or a regular file.
func plain(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && (info.IsDir() || info.Mode().IsRegular())
}

func (s *search) queue(t text) {
	if t.hops <= maxHops {
		s.texts = append(s.texts, t)
	}
}

func (s *search) readTexts() {
	for ; len(s.texts) > 0 && len(s.read) < maxTexts && len(s.tried) < maxLookups; s.texts = s.texts[1:] {
		t := s.texts[0]
		info, err := os.Lstat(t.path)
		if err != nil || s.read[t.path] || !info.Mode().IsRegular() || info.Size() > maxTextSize {
			continue
		}
		s.read[t.path] = true
		data := readStart(t.path, int(info.Size()))
		if bytes.IndexByte(data, 0) >= 0 {
			continue
		}
		data = bytes.TrimPrefix(data, []byte("#!"))
		paths := absolutePaths(string(data))
		if t.named {
			paths = append(paths, Words(string(data))...)
		}
		for _, path := range paths {
			s.name(path, t.hops, t.named)
		}
	}
}

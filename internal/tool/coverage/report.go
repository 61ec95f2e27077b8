package coverage

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"text/tabwriter"

	"statewalk/internal/text"
)

// A Share is how many of some things were covered.
type Share struct {
	Covered int `json:"covered"`
	Total   int `json:"total"`
	// Percent is rounded down to a tenth, so that 100 means all. It is 0 of nothing.
	Percent float64 `json:"percent"`
}

func (s *Share) add(inputs int32) {
	s.Total++
	s.Covered += int(min(inputs, 1))
	s.Percent = float64(1000*s.Covered/s.Total) / 10
}

// cells are its two columns of the table.
func (s Share) cells() string {
	if s.Total == 0 {
		return "-\t\t"
	}
	return fmt.Sprintf("%.1f%%\t%d/%d\t", s.Percent, s.Covered, s.Total)
}

// A Summary is the coverage of one file, or of all.
type Summary struct {
	Lines     Share `json:"lines"`
	Branches  Share `json:"branches"`
	Functions Share `json:"functions"`
}

func (s *Summary) add(f *File) {
	for _, line := range f.lines {
		s.Lines.add(line.inputs)
	}
	for _, function := range f.functions {
		s.Functions.add(function.inputs)
	}
	for _, branch := range f.branches {
		for _, inputs := range branch.arms {
			s.Branches.add(inputs)
		}
	}
}

// A File is a source file's coverage.
type File struct {
	Path string `json:"path"`
	Summary

	// Each of these is in order of line.
	lines, functions []count
	branches         []branch
}

// A count is how many inputs ran a line, or the function that has a name.
type count struct {
	definition
	inputs int32
}

// A branch has the number of inputs that took each arm of a decision.
type branch struct {
	line int
	arms []int32
}

// A Report is the coverage of some inputs, and what --json prints.
type Report struct {
	// Inputs counts all, including those that crashed or hung the server.
	Inputs  int `json:"inputs"`
	Crashes int `json:"crashes"`
	Hangs   int `json:"hangs"`
	Summary
	// Files are in order of path.
	Files []*File `json:"files"`
}

func (s *sources) report(filter Filter) *Report {
	r := new(Report)
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if f := s.files[name].report(name); len(f.lines) > 0 && filter.keeps(name) {
			f.add(f)
			r.add(f)
			r.Files = append(r.Files, f)
		}
	}
	return r
}

func (s *sourceFile) report(name string) *File {
	f := &File{Path: name}
	lines := map[int]int32{}
	// lcov's tools want a count for each line that has a function or a branch, and none less than theirs.
	atLeast := func(line int, inputs int32) { lines[line] = max(lines[line], inputs) }
	for line, c := range s.lines {
		if c.observable {
			atLeast(line, c.inputs)
		}
	}
	for function, c := range s.functions {
		if c.observable {
			f.functions = append(f.functions, count{function, c.inputs})
			atLeast(function.line, c.inputs)
		}
	}
	for _, d := range s.decisions {
		if arms := d.observed(); len(arms) > 1 {
			f.branches = append(f.branches, branch{d.line, arms})
			atLeast(d.line, slices.Max(arms))
		}
	}
	for line, inputs := range lines {
		f.lines = append(f.lines, count{definition{line: line}, inputs})
	}
	byLine := func(a, b count) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.name, b.name)) }
	slices.SortFunc(f.lines, byLine)
	slices.SortFunc(f.functions, byLine)
	slices.SortStableFunc(f.branches, func(a, b branch) int { return cmp.Compare(a.line, b.line) })
	return f
}

func (d *decision) observed() (arms []int32) {
	for _, arm := range d.arms {
		if arm.observable {
			arms = append(arms, arm.inputs)
		}
	}
	return arms
}

// WriteText writes a table for people, with the total last.
func (r *Report) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	heading, dir := "file", r.commonDir()
	if dir != "" {
		heading += " in " + text.Escape([]byte(dir))
	}
	fmt.Fprintf(table, "lines\t\tbranches\t\tfunctions\t\t  %s\n", heading)
	write := func(s Summary, name string) {
		fmt.Fprintf(table, "%s%s%s  %s\n", s.Lines.cells(), s.Branches.cells(), s.Functions.cells(), name)
	}
	for _, f := range r.Files {
		write(f.Summary, text.Escape([]byte(strings.TrimPrefix(f.Path, dir))))
	}
	total := "total of " + text.Count(r.Inputs, "input")
	if r.Crashes+r.Hangs > 0 {
		total += fmt.Sprintf(" (%d crashed, %d hung)", r.Crashes, r.Hangs)
	}
	write(r.Summary, total)
	return table.Flush()
}

// commonDir is empty or ends in a slash.
func (r *Report) commonDir() (dir string) {
	for i, f := range r.Files {
		if i == 0 {
			dir, _ = path.Split(f.Path)
		}
		for !strings.HasPrefix(f.Path, dir) {
			dir, _ = path.Split(strings.TrimSuffix(dir, "/"))
		}
	}
	return dir
}

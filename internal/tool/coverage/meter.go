package coverage

import (
	"errors"
	"fmt"
	"path/filepath"

	"statewalk/executor"
)

// A meter turns the steps of inputs into counts for the source.
type meter struct {
	sources sources
	// modules has nil for those that cannot be read.
	modules map[string]*module
	// dir is the server's working folder, by which it may name a library.
	dir    string
	notify func(string)
	input  inputID
}

// newMeter fails if none of the modules can be read.
func newMeter(dir string, paths []string, notify func(string)) (*meter, error) {
	m := &meter{sources: sources{}, modules: map[string]*module{}, dir: dir, notify: notify}
	var problems []error
	for _, path := range paths {
		if err := m.open(path); err != nil {
			problems = append(problems, err)
		}
	}
	if len(problems) == len(paths) {
		return nil, errors.Join(problems...)
	}
	for _, problem := range problems {
		notify(problem.Error())
	}
	return m, nil
}

func (m *meter) open(path string) error {
	file := path
	if !filepath.IsAbs(path) {
		file = filepath.Join(m.dir, path)
	}
	opened, err := openModule(file, m.sources)
	m.modules[path] = opened
	if err != nil {
		return fmt.Errorf("cannot measure the coverage of %s: %w", path, err)
	}
	if n := len(opened.undecoded); n > 0 {
		m.notify(fmt.Sprintf("left out %d of the functions of %s, such as %v", n, path, opened.undecoded[0]))
	}
	return nil
}

// module returns the module at a path, and opens it if the server has loaded it during a conversation.
func (m *meter) module(path string) *module {
	if _, known := m.modules[path]; !known {
		if err := m.open(path); err != nil {
			m.notify(err.Error())
		}
	}
	return m.modules[path]
}

// add counts one input.
func (m *meter) add(steps []executor.Step) {
	m.input++
	var reached []*region
	reach := func(f *function, probe *node) {
		r := regionAfter(probe)
		if r.reached == m.input {
			return
		}
		probe.count(m.input)
		r.reached, f.entered = m.input, m.input
		reached = append(reached, r)
		if r.returns {
			f.left = m.input
		}
	}
	for _, step := range steps {
		f, to := m.module(step.Module).probeAt(step.To)
		if to == nil {
			continue
		}
		reach(f, to)
		// An exception, a longjmp or a computed goto makes a step that is not in the graph.
		if from := f.graph.probeAt(step.From); from == nil || !regionAfter(from).pass(to, m.input) {
			regionAfter(f.graph.entry).pass(to, m.input)
		}
	}
	for _, r := range reached {
		if r.passed != m.input {
			r.finish(m.input)
		}
	}
}

// probeAt gives a nil node unless a call of the probe returns to the address. The module may be nil.
func (m *module) probeAt(address uint64) (*function, *node) {
	if m == nil {
		return nil, nil
	}
	f := m.functionAt(address - 1)
	if f == nil {
		return nil, nil
	}
	if f.graph == nil {
		f.graph = m.graph(f)
	}
	return f, f.graph.probeAt(address)
}

func regionAfter(probe *node) *region {
	if probe.region == nil {
		probe.region = newRegion(probe)
	}
	return probe.region
}

// An inputID numbers the inputs from 1.
type inputID int32

// A counter counts the inputs that ran a line or a function, or took an arm.
type counter struct {
	inputs int32
	last   inputID
	// observable says that a run could raise it.
	observable bool
}

// A definition is a function of the source, of which the compiler may have made many copies.
type definition struct {
	name string
	line int
}

type sourceFile struct {
	lines     map[int]*counter
	functions map[definition]*counter
	decisions []*decision
}

// sources are the files of all modules, by path.
type sources map[string]*sourceFile

func (s sources) file(path string) *sourceFile {
	if s[path] == nil {
		s[path] = &sourceFile{lines: map[int]*counter{}, functions: map[definition]*counter{}}
	}
	return s[path]
}

func counterOf[K comparable](counters map[K]*counter, key K) *counter {
	if counters[key] == nil {
		counters[key] = new(counter)
	}
	return counters[key]
}

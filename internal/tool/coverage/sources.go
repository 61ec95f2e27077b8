package coverage

// An inputID numbers the inputs from 1.
type inputID int32

// A counter counts the inputs that ran a line or a function, or took an arm.
type counter struct {
	inputs int32
	last   inputID
	// observable says that a run could raise it.
	observable bool
}

func (c *counter) count(input inputID) {
	if c.last != input {
		c.inputs++
		c.last = input
	}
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
type sources struct{ files map[string]*sourceFile }

func (s *sources) file(path string) *sourceFile {
	if s.files[path] == nil {
		if s.files == nil {
			s.files = map[string]*sourceFile{}
		}
		s.files[path] = &sourceFile{lines: map[int]*counter{}, functions: map[definition]*counter{}}
	}
	return s.files[path]
}

func counterOf[K comparable](counters map[K]*counter, key K) *counter {
	if counters[key] == nil {
		counters[key] = new(counter)
	}
	return counters[key]
}

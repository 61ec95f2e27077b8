package capture

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"statewalk/executor/internal/symbols"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A Library holds the symbols of the modules seen so far.
type Library struct {
	// pieces is memory that one snapshot leaves to the next.
	pieces []piece

	shared *contract.Shared
	files  map[string]*file
}

// A file is a module on disk. symbols is nil if it cannot be read.
type file struct {
	symbols               *symbols.Module
	globals, threadLocals []schemas.Symbol
}

// A module is a file as one process has loaded it.
type module struct {
	schemas.Mapping
	path string
	// key is 0 unless the module is instrumented.
	key uint64
}

// NewLibrary reads the modules that the runtime lists in shared.
func NewLibrary(shared *contract.Shared) *Library {
	return &Library{shared: shared, files: map[string]*file{}}
}

func (l *Library) modules() []module {
	listed := &l.shared.Map
	modules := make([]module, min(listed.Count, contract.MaxModules))
	for i := range modules {
		m := &listed.Modules[i]
		path, _, _ := bytes.Cut(m.Path[:], []byte{0})
		name := filepath.Base(string(path))
		if i == 0 {
			name = schemas.MapProgram
		}
		modules[i] = module{schemas.Mapping{Name: name, Start: m.Start, End: m.End, Bias: m.Bias}, string(path), m.Key}
	}
	return modules
}

func (l *Library) instrumented() []module {
	var own []module
	for _, m := range l.modules() {
		if m.key != 0 {
			own = append(own, m)
		}
	}
	return own
}

func moduleAt(modules []module, address uint64) *module {
	for i := range modules {
		if address >= modules[i].Start && address < modules[i].End {
			return &modules[i]
		}
	}
	return nil
}

func (l *Library) file(m *module) *file {
	f, found := l.files[m.path]
	if !found {
		f = &file{}
		if opened, err := symbols.Open(m.path); err == nil {
			f = &file{opened, opened.Globals(), opened.ThreadLocals()}
		}
		l.files[m.path] = f
	}
	return f
}

// Files lists the instrumented modules that are loaded.
func (l *Library) Files() (paths []string) {
	for _, m := range l.instrumented() {
		paths = append(paths, m.path)
	}
	return paths
}

// Build identifies the instrumented modules that are loaded, by their contents.
func (l *Library) Build() (string, error) {
	hash := sha256.New()
	for _, m := range l.instrumented() {
		f, err := os.Open(m.path)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(hash, f)
		f.Close()
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

// Describe returns the symbols of each instrumented module that is loaded.
func (l *Library) Describe() []*schemas.Symbols {
	var all []*schemas.Symbols
	for _, m := range l.instrumented() {
		// Describing reads all debug information, which is not worth keeping.
		opened, err := symbols.Open(m.path)
		if err != nil {
			continue
		}
		described := opened.Describe()
		opened.Close()
		described.Module, described.Path = m.Name, m.path
		all = append(all, described)
	}
	return all
}

package seeds

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"statewalk/internal/seeds/pcap"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// maxCauses is how many skipped files the error for a useless folder lists.
const maxCauses = 5

// maxListed is how many files that were read the same way get a line each.
const maxListed = 20

const seedAdvice = "a seed is a file with what a client sends: a packet capture, the bare bytes, " +
	"or messages in the replayable format (each after its length, as 4 bytes little-endian)"

// Options say how to read files that are not replayable.
type Options struct {
	Delimiter Delimiter
	// Protocol, if it is set, takes the place of Delimiter.
	Protocol Protocol
	Capture  pcap.Options
}

// Inputs reads each file, and the files of each folder. Their names are paths.
// A file that is named here and cannot be used is an error.
func (o Options) Inputs(paths []string, notify func(string)) ([]schemas.Seed, error) {
	l := loader{Options: o}
	defer func() {
		for _, line := range l.lines() {
			notify(line)
		}
	}()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if err := l.addFolder(path, path); err != nil {
				return nil, err
			}
		} else if err := l.add(path, path); err != nil {
			return nil, fmt.Errorf("cannot use input %s: %w", printable(path), err)
		}
	}
	return l.seeds, nil
}

// Load reads one file, or every file below a folder in order of name. A seed's name is its path within the folder. The
// notes are for the user: they say how each file was read, and why one was skipped. It is an error if no seed is left.
func (o Options) Load(path string) (seeds []schemas.Seed, notes []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read seeds from %s: %w; name a seed or a folder of them (%s)",
			printable(path), cause(err), seedAdvice)
	}
	l := loader{Options: o}
	if info.IsDir() {
		err = l.addFolder(path, "")
	} else if why := l.add(path, filepath.Base(path)); why != nil {
		err = fmt.Errorf("no seeds in %s: %w", printable(path), why)
	}
	return l.seeds, l.lines(), err
}

// A loader gathers seeds, and what there is to say about their files.
type loader struct {
	Options
	seeds []schemas.Seed
	notes []note
}

// A note is a line for the user. If it says how a file was read, how is set.
type note struct{ line, how string }

func (l *loader) add(path, name string) error {
	r, err := l.read(path)
	if err != nil {
		return err
	}
	l.seeds = append(l.seeds, r.seeds(name)...)
	l.notes = append(l.notes, note{fmt.Sprintf("read %s: %s", printable(path), r), r.how})
	for _, what := range r.warnings {
		l.notes = append(l.notes, note{line: warning(path, what)})
	}
	return nil
}

func warning(path, what string) string { return fmt.Sprintf("warning: %s: %s", printable(path), what) }

// addFolder skips the files that cannot be used, and fails if that is all of them. The seeds' names begin with prefix.
func (l *loader) addFolder(path, prefix string) error {
	var causes []string
	skip := func(file string, why error) {
		line := fmt.Sprintf("%s: %v", printable(file), why)
		causes = append(causes, line)
		l.notes = append(l.notes, note{line: "skipped seed " + line})
	}
	before := len(l.seeds)
	if queue, isOutput := queueOf(path); isOutput {
		l.notes = append(l.notes, note{line: fmt.Sprintf("%s is a fuzzer's output folder, so its %s/ is read", printable(path), queue)})
	}
	for _, name := range listFiles(path, skip) {
		if err := l.add(filepath.Join(path, name), filepath.Join(prefix, name)); err != nil {
			skip(filepath.Join(path, name), err)
		}
	}
	if len(l.seeds) == before {
		return fmt.Errorf("no seeds in %s%s; put at least one there: %s", printable(path), summarise(causes), seedAdvice)
	}
	return nil
}

// lines returns the notes. More than maxListed files that were read the same way share one line.
func (l *loader) lines() []string {
	counts := map[string]int{}
	for _, n := range l.notes {
		counts[n.how]++
	}
	var lines []string
	summarised := map[string]bool{}
	for _, n := range l.notes {
		switch {
		case n.how == "" || counts[n.how] <= maxListed:
			lines = append(lines, n.line)
		case !summarised[n.how]:
			summarised[n.how] = true
			lines = append(lines, fmt.Sprintf("read %s: %s", text.Count(counts[n.how], "file"), n.how))
		}
	}
	return lines
}

func summarise(causes []string) string {
	if len(causes) == 0 {
		return ""
	}
	if more := len(causes) - maxCauses; more > 0 {
		causes = append(causes[:maxCauses:maxCauses], fmt.Sprintf("and %d more", more))
	}
	return " (" + strings.Join(causes, "; ") + ")"
}

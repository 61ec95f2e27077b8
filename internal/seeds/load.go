package seeds

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/schemas"
)

// maxFileSize is the largest input in the replayable format.
const maxFileSize = schemas.MaxInputSize + lengthSize*schemas.MaxMessages

// maxCauses is how many skipped files the error for a useless folder lists.
const maxCauses = 5

const seedAdvice = "a seed is a file with what a client sends: one message, " +
	"or several in the replayable format (each after its length, as 4 bytes little-endian)"

// ReadFile reads one input, which has at least one message, none of them
// empty, and is within the limits of schemas.
func ReadFile(path string) (schemas.Input, error) {
	in, _, err := readInput(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use input %s: %w", printable(path), err)
	}
	return in, nil
}

// Load reads one file, or every file below a folder in order of name. A seed's
// name is its path within the folder. A file that is skipped, or perhaps not
// read as its owner meant, gets a warning. It is an error if no seed is left.
func Load(path string) (seeds []schemas.Seed, warnings []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read seeds from %s: %w; name a seed or a folder of them (%s)",
			printable(path), cause(err), seedAdvice)
	}
	var causes []string
	skip := func(file string, why error) {
		text := fmt.Sprintf("%s: %v", printable(file), why)
		causes, warnings = append(causes, text), append(warnings, "skipped seed "+text)
	}
	read := func(file, name string) {
		in, doubt, err := readInput(file)
		if err != nil {
			skip(file, err)
			return
		}
		if doubt != "" {
			warnings = append(warnings, fmt.Sprintf("seed %s %s", printable(file), doubt))
		}
		seeds = append(seeds, schemas.Seed{Name: name, Input: in})
	}
	if info.IsDir() {
		for _, name := range listFiles(path, skip) {
			read(filepath.Join(path, name), name)
		}
	} else {
		read(path, filepath.Base(path))
	}
	if len(seeds) == 0 {
		return nil, warnings, fmt.Errorf("no seeds in %s%s; put at least one there: %s",
			printable(path), summarise(causes), seedAdvice)
	}
	return seeds, warnings, nil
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

// readInput also returns a remark if the file may have been meant differently.
func readInput(path string) (in schemas.Input, doubt string, err error) {
	data, err := readLimited(path, maxFileSize)
	if err != nil {
		return nil, "", err
	}
	in, replayable := Decode(data)
	switch {
	case len(in) == 0:
		return nil, "", errors.New("it is empty")
	case slices.ContainsFunc(in, isEmpty):
		in = slices.Clone(slices.DeleteFunc(in, isEmpty))
		doubt = "has empty messages, which are left out"
	case replayable:
	case looksLikeCapture(data):
		doubt = "looks like a packet capture, and counts as one message; save the client's messages in the replayable format instead"
	case looksTruncated(data):
		doubt = "looks like a replayable file that was cut short, and counts as one message; check its last length"
	}
	return in, doubt, in.Check()
}

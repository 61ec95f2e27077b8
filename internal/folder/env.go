package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"statewalk/schemas"
)

// envName is the one file that has the values of --env. Only its owner can read it. Each NAME=VALUE entry ends in a NUL.
const envName = "env"

// An env has a NAME=VALUE entry for each name.
type env map[string]string

// readEnv returns what the campaign in dir has been given. The file's entries replace the older ones.
func readEnv(dir string, older []string) (env, error) {
	data, err := os.ReadFile(filepath.Join(dir, envName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the campaign's values of --env: %w; give each as --env NAME=VALUE", err)
	}
	kept := env{}
	kept.add(slices.Concat(older, strings.Split(string(data), "\x00")))
	return kept, nil
}

func (e env) add(entries []string) {
	for _, entry := range entries {
		if name, _, hasValue := strings.Cut(entry, "="); hasValue {
			e[name] = entry
		}
	}
}

// KeepEnv adds NAME=VALUE entries to the campaign's file of them.
func (f *Folder) KeepEnv(entries []string) error { return f.mergeEnv(nil, entries) }

// keepLoggedEnv copies into the file the values that a stored campaign has in its log. A finding's commands
// name the variables only, and take the values from the file.
func (f *files) keepLoggedEnv(sessions []*schemas.Campaign) error {
	var logged []string
	for _, session := range sessions {
		_, entries := schemas.HideEnv(session.RunFlags)
		logged = append(logged, entries...)
	}
	return f.mergeEnv(logged, nil)
}

// mergeEnv lets the file's entries replace older ones, and newer ones replace the file's.
func (f *files) mergeEnv(older, newer []string) error {
	if len(older)+len(newer) == 0 {
		return nil
	}
	kept, err := readEnv(f.path, older)
	if err != nil {
		return err
	}
	kept.add(newer)
	return f.write(envName, []byte(strings.Join(slices.Sorted(maps.Values(kept)), "\x00")+"\x00"), time.Time{})
}

package seeds

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"statewalk/internal/text"
)

// readLimited reads a file or a pipe of at most limit bytes. Its errors leave
// it to the caller to name the file.
func readLimited(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cause(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", info.Size(), limit)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, cause(err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", limit)
	}
	return data, nil
}

// listFiles returns the regular files below root in order of name, relative to
// root. It leaves out hidden names, and reports to skip what it cannot enter.
// Links to folders are not followed, since they can form a loop.
func listFiles(root string, skip func(path string, why error)) []string {
	entries, err := os.ReadDir(root)
	if err != nil {
		skip(root, cause(err))
	}
	var names []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(root, entry.Name())
		switch info, err := os.Stat(path); {
		case err != nil:
			skip(path, cause(err))
		case entry.IsDir():
			for _, name := range listFiles(path, skip) {
				names = append(names, filepath.Join(entry.Name(), name))
			}
		case info.IsDir():
			skip(path, errors.New("it is a link to a folder; link to its files instead"))
		case info.Mode().IsRegular():
			names = append(names, entry.Name())
		}
	}
	return names
}

// cause strips the unescaped path from a file system error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// printable keeps a name from driving a terminal.
func printable(name string) string { return text.Escape([]byte(name)) }

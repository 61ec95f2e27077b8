package seeds

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/internal/text"
)

// readLimited reads a file or a pipe of at most limit bytes. Its errors leave it to the caller to name the file.
func readLimited(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cause(err)
	}
	defer file.Close()
	return readRest(file, file, limit)
}

// readRest is readLimited for a file that is open, and read through r.
func readRest(file *os.File, r io.Reader, limit int64) ([]byte, error) {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", info.Size(), limit)
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, cause(err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", limit)
	}
	return data, nil
}

// listFiles returns the regular files below root in order of name, relative to root. It leaves out hidden names, and
// reports to skip what it cannot enter. Links to folders are not followed, since they can form a loop. Of a fuzzer's
// output folder, only the queue is listed.
func listFiles(root string, skip func(path string, why error)) []string {
	entries, err := os.ReadDir(root)
	if err != nil {
		skip(root, cause(err))
	}
	queue, isOutput := queueOf(root)
	var names []string
	for _, entry := range entries {
		if isHidden(entry.Name()) || isOutput && entry.Name() != queue {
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

// isHidden is true for names with a leading dot, and for the files that Windows and macOS leave in folders and archives.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ":Zone.Identifier") ||
		slices.Contains([]string{"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "icon\r"}, strings.ToLower(name))
}

// queueOf reports whether dir is the output of AFLNet, StateAFL or statewalk,
// and names the folder in it that has the corpus.
func queueOf(dir string) (queue string, isOutput bool) {
	const replayable, bare = "replayable-queue", "queue"
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	visible := func(name string) []os.DirEntry {
		entries, _ := os.ReadDir(filepath.Join(dir, name))
		return slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return isHidden(entry.Name()) })
	}
	if len(visible(replayable)) > 0 {
		return replayable, true
	}
	entries := visible(bare)
	return bare, slices.ContainsFunc([]string{replayable, "fuzzer_stats", "plot_data", "fuzz_bitmap", "statewalk-campaign"}, has) ||
		len(entries) > 0 && strings.HasPrefix(entries[0].Name(), "id:")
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

package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/text"
)

// files writes the files of one folder, each in one step.
type files struct {
	// path is absolute. scratch holds files until they are complete.
	path, scratch string
	// settled says that status.json is final for the log as it stands.
	settled atomic.Bool
}

// borrow lets work write to a folder that this process has not claimed, with a scratch folder of its own.
func borrow(dir string, work func(*files) error) error {
	path, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(path, scratchName)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return work(&files{path: path, scratch: scratch})
}

func (f *files) join(name string) string { return filepath.Join(f.path, name) }

// write replaces a file in one step, unless it has these contents already. A
// zero mtime means now. Nothing is synced, since the log can rebuild it.
func (f *files) write(name string, data []byte, mtime time.Time) error {
	path := f.join(name)
	if old, err := readFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	draft := filepath.Join(f.scratch, filepath.Base(name))
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(draft, data, modeOf(name))
	}
	if err == nil {
		err = os.Chtimes(draft, mtime, mtime)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", shown(path), err)
	}
	return nil
}

// openFile does not wait for a writer if a FIFO has the name.
func openFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is no ordinary file", shown(path)), err, file.Close())
	}
	return file, nil
}

func readFile(path string) ([]byte, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func modeOf(name string) os.FileMode {
	switch filepath.Base(name) {
	case scriptName:
		return 0o777
	case envName:
		return 0o600
	}
	return 0o666
}

// extend is write for a file that only grows: it appends if the file still has
// the first written bytes of data, going by its size.
func (f *files) extend(name string, data []byte, written int) error {
	if info, err := os.Stat(f.join(name)); written == 0 || err != nil || info.Size() != int64(written) {
		return f.write(name, data, time.Time{})
	}
	file, err := os.OpenFile(f.join(name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data[written:])
	return errors.Join(err, file.Close())
}

func shown(s string) string { return text.Escape([]byte(s)) }

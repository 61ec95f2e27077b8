package folder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"statewalk/internal/text"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// maxNamePart keeps file names far below the usual limit of 255 bytes.
const maxNamePart = 80

// write replaces a file in one step, unless it has these contents already. A
// zero mtime means now. Nothing is synced, since the log can rebuild it.
func (f *Folder) write(name string, data []byte, mtime time.Time) error {
	path := f.join(name)
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	draft := filepath.Join(f.join(scratchName), filepath.Base(name))
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(draft, data, 0o666)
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

// extend is write for a file that only grows: it appends if the file still has
// the first written bytes of data, going by its size.
func (f *Folder) extend(name string, data []byte, written int) error {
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

func entryName(entry *scheduler.Entry) string {
	if entry.Parent < 0 {
		return fmt.Sprintf("id:%06d,orig:%s", entry.ID, namePart(entry.Seed))
	}
	operator := "stacked"
	if len(entry.Operators) == 1 {
		operator = namePart(entry.Operators[0])
	}
	return fmt.Sprintf("id:%06d,src:%06d,op:%s,+%s", entry.ID, entry.Parent, operator, entry.Kept)
}

func findingName(id int, finding *schemas.Finding) string {
	name := fmt.Sprintf("id:%06d", id)
	if finding.Outcome != schemas.OutcomeHang {
		name += fmt.Sprintf(",sig:%02d", finding.Signal)
	}
	if finding.Task.Mutates() {
		return name + fmt.Sprintf(",src:%06d", finding.Entry)
	}
	return name + ",op:" + namePart(string(finding.Task))
}

// namePart keeps only characters that mean nothing to a shell, a terminal or a path.
func namePart(s string) string {
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, s)
	return safe[:min(len(safe), maxNamePart)]
}

func shown(s string) string { return text.Escape([]byte(s)) }

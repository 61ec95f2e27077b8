// Package settings reads statewalk.toml, which holds a target's server command and flags.
//
// file.go parses it: TOML without tables, of at most 1 MiB, in UTF-8 or in UTF-16 with a byte order mark. In a key, _ may
// stand for -. keys.go checks each value against its flag, lets paths start from the file's folder, and says which keys
// a file that the user did not name may not use. Which flags are keys is declared in internal/cli.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"statewalk/internal/text"
)

// Name is the file that is looked for in the working folder.
const Name = "statewalk.toml"

const maxSize = 1 << 20

// A File is well-formed, but its keys have not been checked.
type File struct {
	Path    string
	trusted bool
	entries []entry
}

// A kind is a TOML type, as an error names it.
type kind string

const (
	kindText   kind = "a string"
	kindNumber kind = "a number"
	kindSwitch kind = "true or false"
	kindList   kind = "a list of strings"
	kindOther  kind = "a date, a table or a list of other things than strings"
)

// An entry has its value as a command line would spell it.
type entry struct {
	key    string
	line   int
	kind   kind
	values []string
}

// Load reads the file at path. It is trusted if the user named it, and did not just happen to be in its folder.
func Load(path string, trusted bool) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the settings: %w", err)
	case len(data) > maxSize:
		return nil, fmt.Errorf("%s: a settings file may have %d MiB at most", path, maxSize>>20)
	}
	return parse(path, data, trusted)
}

func parse(path string, data []byte, trusted bool) (*File, error) {
	data = []byte(text.ToUTF8(data))
	f := &File{Path: path, trusted: trusted}
	var values map[string]any
	if err := toml.Unmarshal(data, &values); err != nil {
		return nil, f.malformed(err, data)
	}
	// Only the parser knows where each key is.
	var parser unstable.Parser
	for parser.Reset(data); parser.NextExpression(); {
		keys := parser.Expression().Key()
		keys.Next()
		key, line := string(keys.Node().Data), parser.Shape(keys.Node().Raw).Start.Line
		if parser.Expression().Kind != unstable.KeyValue || !keys.IsLast() {
			return nil, f.errorf(line, "%q is a table, and the settings have none: write each as key = value", key)
		}
		e := entry{key: strings.ReplaceAll(key, "_", "-"), line: line}
		if i := slices.IndexFunc(f.entries, func(earlier entry) bool { return earlier.key == e.key }); i >= 0 {
			return nil, f.errorf(line, "%s is already set in line %d", e.key, f.entries[i].line)
		}
		e.kind, e.values = spell(values[key])
		f.entries = append(f.entries, e)
	}
	return f, nil
}

func spell(value any) (kind, []string) {
	switch value := value.(type) {
	case string:
		return kindText, []string{value}
	case bool:
		return kindSwitch, []string{strconv.FormatBool(value)}
	case int64, float64:
		return kindNumber, []string{fmt.Sprint(value)}
	case []any:
		var all []string
		for _, item := range value {
			// A port among a server's arguments is easily left unquoted.
			kind, one := spell(item)
			if _, whole := item.(int64); kind != kindText && !whole {
				return kindOther, nil
			}
			all = append(all, one...)
		}
		return kindList, all
	}
	return kindOther, nil
}

func (f *File) malformed(err error, data []byte) error {
	problem := "not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := decoding.Position()
		// The parser names only the first byte of a character that a word processor put in.
		if r := runeAt(data, line, column); r >= utf8.RuneSelf && r != utf8.RuneError {
			problem = fmt.Sprintf("not valid TOML: unexpected %#U; write plain quotes and spaces", r)
		}
		return fmt.Errorf("%s:%d:%d: %s", f.Path, line, column, problem)
	}
	return fmt.Errorf("%s: %s", f.Path, problem)
}

// runeAt counts lines and bytes from 1.
func runeAt(data []byte, line, column int) rune {
	lines := bytes.Split(data, []byte("\n"))
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return utf8.RuneError
	}
	r, _ := utf8.DecodeRune(lines[line-1][column-1:])
	return r
}

func (f *File) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.Path, line, fmt.Errorf(format, args...))
}

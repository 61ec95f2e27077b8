package seeds

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"statewalk/internal/text"
)

// Limits on a dictionary. It is stored in the log once a session, and the
// deterministic walk tries every token at every byte of a message.
const (
	maxTokenSize      = 1 << 10
	maxTokens         = 1 << 14
	maxDictionarySize = 4 << 20
)

const lineForm = `expected "value", name="value" or name@level="value", with the escapes \\, \" and \xNN`

// LoadDictionary reads the tokens that spec names: a folder with one token per
// file, or FILE[@level] in AFL's syntax. Tokens above the level, which is 0
// unless given, are left out, and so are repeats. An empty result is an error.
func LoadDictionary(spec string) ([][]byte, error) {
	path, level := splitLevel(spec)
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read dictionary %s: %w; name FILE, FILE@level or a folder with one token per file",
			printable(path), cause(err))
	}
	if info.IsDir() {
		return readTokenFolder(path)
	}
	data, err := readLimited(path, maxDictionarySize)
	if err != nil {
		return nil, fmt.Errorf("cannot read dictionary %s: %w", printable(path), err)
	}
	return parseDictionary(printable(path), data, level)
}

// splitLevel takes @level off spec, unless a file has that very name.
func splitLevel(spec string) (path string, level uint64) {
	at := strings.LastIndexByte(spec, '@')
	if _, err := os.Stat(spec); err == nil || at < 0 {
		return spec, 0
	}
	level, err := strconv.ParseUint(spec[at+1:], 10, 64)
	if err != nil {
		return spec, 0
	}
	return spec[:at], level
}

// A tokenSet holds distinct tokens in order of first appearance.
type tokenSet struct {
	tokens [][]byte
	seen   map[string]bool
}

func (s *tokenSet) add(token []byte) error {
	switch {
	case len(token) > maxTokenSize:
		return fmt.Errorf("the token has %d bytes, and the limit is %d; make it a seed instead", len(token), maxTokenSize)
	case s.seen[string(token)]:
		return nil
	case len(s.tokens) == maxTokens:
		return fmt.Errorf("there are more tokens than the limit of %d; remove some", maxTokens)
	}
	s.seen[string(token)] = true
	s.tokens = append(s.tokens, token)
	return nil
}

func readTokenFolder(root string) ([][]byte, error) {
	var failure error
	fail := func(path string, why error) {
		if failure == nil {
			failure = fmt.Errorf("cannot use dictionary token %s: %w", printable(path), why)
		}
	}
	set := tokenSet{seen: map[string]bool{}}
	for _, name := range listFiles(root, fail) {
		path := filepath.Join(root, name)
		token, err := readLimited(path, maxTokenSize)
		if err == nil && len(token) > 0 {
			err = set.add(token)
		}
		if err != nil {
			fail(path, fmt.Errorf("%w (each file of a dictionary folder is one token)", err))
		}
	}
	if failure != nil {
		return nil, failure
	}
	if len(set.tokens) == 0 {
		return nil, fmt.Errorf("dictionary folder %s has no tokens; put each in a file of its own", printable(root))
	}
	return set.tokens, nil
}

func parseDictionary(name string, data []byte, maxLevel uint64) ([][]byte, error) {
	label := regexp.MustCompile(`^[\pL\pN_.-]*(?:@([0-9]{1,9}))?[\s\pZ=]*$`)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.Decode(data))
	set := tokenSet{seen: map[string]bool{}}
	number, above := 0, false
	for line := range strings.Lines(text) {
		number++
		// A byte order mark can start any line of files that were concatenated.
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if line == "" || line[0] == '#' {
			continue
		}
		token, level, err := parseLine(line, label)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; %s", name, number, err, lineForm)
		}
		if level > maxLevel {
			above = true
		} else if err := set.add(token); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	switch {
	case len(set.tokens) > 0:
		return set.tokens, nil
	case above:
		return nil, fmt.Errorf("dictionary %s has no tokens up to level %d; ask for more with FILE@level", name, maxLevel)
	default:
		return nil, fmt.Errorf("dictionary %s has no tokens; %s", name, lineForm)
	}
}

// parseLine reads a trimmed line. As in AFL, the value runs from the first
// quote to the last, so quotes within it need no escape.
func parseLine(line string, label *regexp.Regexp) (token []byte, level uint64, err error) {
	before, rest, opened := strings.Cut(line, `"`)
	value, closed := strings.CutSuffix(rest, `"`)
	match := label.FindStringSubmatch(before)
	switch {
	case strings.Contains(line, "\x00"):
		return nil, 0, errors.New("the line holds a zero byte, so the file is binary or UTF-16 (save it as UTF-8)")
	case !opened:
		return nil, 0, errors.New("the value is not in straight double quotes")
	case match == nil:
		return nil, 0, fmt.Errorf("%.40q before the value is no name or level", before)
	case !closed && strings.Contains(rest, `"`):
		return nil, 0, errors.New("text follows the closing quote (a comment needs a line of its own)")
	case !closed:
		return nil, 0, errors.New("the closing quote is missing")
	case value == "":
		return nil, 0, errors.New("the value is empty")
	}
	if match[1] != "" {
		if level, err = strconv.ParseUint(match[1], 10, 64); err != nil {
			return nil, 0, err
		}
	}
	token, err = unescape(value)
	return token, level, err
}

func unescape(value string) ([]byte, error) {
	var token []byte
	for {
		plain, rest, escaped := strings.Cut(value, `\`)
		token = append(token, plain...)
		switch {
		case !escaped:
			return token, nil
		case rest == "":
			return nil, errors.New("the closing quote is escaped")
		case rest[0] == '\\' || rest[0] == '"':
			token, value = append(token, rest[0]), rest[1:]
		case rest[0] == 'x':
			b, err := strconv.ParseUint(rest[1:min(3, len(rest))], 16, 8)
			if err != nil || len(rest) < 3 {
				return nil, errors.New(`\x needs two hexadecimal digits`)
			}
			token, value = append(token, byte(b)), rest[3:]
		default:
			return nil, fmt.Errorf(`\%s is no escape (a line end is \x0d\x0a)`, printable(rest[:1]))
		}
	}
}

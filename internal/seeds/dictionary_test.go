package seeds

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"statewalk/schemas"
)

const sampleDictionary = `# Commands
user="USER"
"PASS "

line_end@0 = "\x0d\x0A"
quoted"a\"b\\c"
inner="say "hi" #1"
name="café"
again[1]="USER"
@2="SITE"
`

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func unexpected(t *testing.T) func(string) {
	return func(note string) { t.Errorf("unexpected note: %s", note) }
}

func wantTokens(t *testing.T, spec string, want ...string) {
	t.Helper()
	if got, err := LoadDictionary(spec, unexpected(t)); err != nil || !reflect.DeepEqual(schemas.Input(got), input(want...)) {
		t.Errorf("%s: got %q and error %v, want %q", spec, got, err, want)
	}
}

func TestDictionaryAsEditorsSaveIt(t *testing.T) {
	crlf := strings.ReplaceAll(sampleDictionary, "\n", "\r\n")
	files := map[string]string{
		"plain":          sampleDictionary,
		"crlf":           crlf,
		"cr":             strings.ReplaceAll(sampleDictionary, "\n", "\r"),
		"bom":            "\ufeff" + crlf,
		"utf-16le":       inUTF16(binary.LittleEndian, "\ufeff"+crlf),
		"utf-16be":       inUTF16(binary.BigEndian, "\ufeff"+crlf),
		"spaces":         strings.ReplaceAll(sampleDictionary, "\n", " \t\n\n\t "),
		"no-final-break": strings.TrimSpace(sampleDictionary),
		"concatenated":   "\ufeff" + sampleDictionary + "\ufeff" + sampleDictionary,
	}
	folder(t, files)
	for name := range files {
		wantTokens(t, name, "USER", "PASS ", "\r\n", `a"b\c`, `say "hi" #1`, "café")
	}
}

func TestDictionaryLevels(t *testing.T) {
	folder(t, map[string]string{"d": "\"a\"\nb@1=\"b\"\nc@10=\"c\"", "e@1": `"own"`, "high": `x@3="x"`})
	wantTokens(t, "d", "a")
	wantTokens(t, "d@9", "a", "b")
	wantTokens(t, "d@10", "a", "b", "c")
	wantTokens(t, "e@1", "own")
	_, err := LoadDictionary("high@2", unexpected(t))
	wantError(t, err, "high has no tokens up to level 2")
	_, err = LoadDictionary("d@x", unexpected(t))
	wantError(t, err, "d@x: no such file", "FILE@level")
}

func TestDictionaryFolder(t *testing.T) {
	folder(t, map[string]string{
		"d/2": "\"two\"\n", "d/1": "\x00\xff", "d/3": "\x00\xff", "d/.swap": "x", "d/empty": "",
		"long/token": strings.Repeat("x", maxTokenSize+1), "none/.keep": "",
	})
	wantTokens(t, "d", "\x00\xff", "\"two\"\n")
	_, err := LoadDictionary("long", unexpected(t))
	wantError(t, err, "long/token", "the limit is 1024")
	_, err = LoadDictionary("none", unexpected(t))
	wantError(t, err, "none has no tokens")
}

func TestMalformedLinesAreNamedAndTheRestLoads(t *testing.T) {
	for _, c := range []struct {
		line, cause string
		tokens      []string
	}{
		{`USER`, "left out: the value is not in straight double quotes", nil},
		{`“USER”`, "not in straight double quotes", nil},
		{`a="USER`, "closing quote is missing", nil},
		{`"`, "closing quote is missing", nil},
		{`"USER" # hi`, "text follows the closing quote", nil},
		{`a@b="USER"`, `"a@b=" before the value`, nil},
		{`a=""`, "value is empty", nil},
		{`"\"`, "value is empty", nil},
		{`"\x41\r\n"`, `\n is taken both as \x0a and, as in AFL++, as n`, []string{"Arn", "A\r\n"}},
		{`"USER\"`, "backslash", []string{"USER"}},
		{`"\d\x1\x+1\101"`, "backslash", []string{"dx1x+1101"}},
	} {
		var notes string
		got, err := parseDictionary("ftp.dict", []byte("# first\r\n\r\n"+c.line+"\n\"fine\"\n"), 0, func(note string) { notes += note })
		if err != nil || !reflect.DeepEqual(schemas.Input(got), input(append(c.tokens, "fine")...)) {
			t.Errorf("%s: got %q and error %v", c.line, got, err)
		}
		wantError(t, errors.New(notes), "warning: dictionary ftp.dict has 1 malformed line (line 3", c.cause, `name="value"`)
	}
}

func TestDictionaryWithNoUsableLine(t *testing.T) {
	for content, cause := range map[string]string{
		"a=“USER”\n":                        "line 1 is left out: the value is not in straight double quotes",
		"a='USER'\n":                        "not in straight double quotes",
		strings.Repeat("\"USER\n", 100):     "and 95 more",
		inUTF16(binary.BigEndian, `"USER"`): "UTF-16",
	} {
		_, err := parseDictionary("ftp.dict", []byte(content), 0, unexpected(t))
		wantError(t, err, "ftp.dict", cause)
	}
}

func TestWordList(t *testing.T) {
	var notes string
	got, err := parseDictionary("words", []byte("# \"operators\"\n!=\r\n\nDEBUG=\n+@ \n"), 0, func(note string) { notes += note })
	if err != nil || !reflect.DeepEqual(schemas.Input(got), input("!=", "DEBUG=", "+@")) || !strings.Contains(notes, "each line is a token") {
		t.Errorf("got %q, error %v and notes %q", got, err, notes)
	}
}

func TestDictionaryLimits(t *testing.T) {
	var many strings.Builder
	for i := range maxTokens + 1 {
		fmt.Fprintf(&many, "\"%d\"\n", i)
	}
	longest := strings.Repeat("x", maxTokenSize)
	folder(t, map[string]string{
		"longest": `"` + longest + `"`, "long": `"x` + longest + `"`, "many": many.String(),
		"large": strings.Repeat("#", maxDictionarySize+1), "comments": "# nothing\n",
	})
	wantTokens(t, "longest", longest)
	for name, want := range map[string]string{
		"long":     "long:1: the token has 1025 bytes, and the limit is 1024",
		"many":     "many:16385: there are more tokens than the limit of 16384",
		"large":    "large: it has 4194305 bytes, and the limit is 4194304",
		"comments": "comments has no tokens",
	} {
		_, err := LoadDictionary(name, unexpected(t))
		wantError(t, err, want)
	}
}

func FuzzDictionary(f *testing.F) {
	for _, data := range []string{sampleDictionary, inUTF16(binary.BigEndian, "\ufeff"+sampleDictionary), `"\x`, "\x1b[2J\""} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var notes string
		tokens, err := parseDictionary("d", data, 1, func(note string) { notes += note })
		if said := fmt.Sprint(notes, err); strings.ContainsAny(said, "\x1b\r\n") {
			t.Fatalf("%q holds a control character", said)
		}
		if err != nil {
			return
		}
		var escaped []byte
		for _, token := range tokens {
			escaped = append(escaped, '"')
			for _, b := range token {
				escaped = fmt.Appendf(escaped, `\x%02x`, b)
			}
			escaped = append(escaped, "\"\n"...)
		}
		if again, err := parseDictionary("d", escaped, 0, unexpected(t)); err != nil || !reflect.DeepEqual(again, tokens) {
			t.Fatalf("%q came back as %q, with error %v", tokens, again, err)
		}
	})
}

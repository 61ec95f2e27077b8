package seeds

import (
	"encoding/binary"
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
again="USER"
@2="SITE"
`

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func wantTokens(t *testing.T, spec string, want ...string) {
	t.Helper()
	if got, err := LoadDictionary(spec); err != nil || !reflect.DeepEqual(schemas.Input(got), input(want...)) {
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
	_, err := LoadDictionary("high@2")
	wantError(t, err, "high has no tokens up to level 2")
	_, err = LoadDictionary("d@x")
	wantError(t, err, "d@x: no such file", "FILE@level")
}

func TestDictionaryFolder(t *testing.T) {
	folder(t, map[string]string{
		"d/2": "\"two\"\n", "d/1": "\x00\xff", "d/3": "\x00\xff", "d/.swap": "x", "d/empty": "",
		"long/token": strings.Repeat("x", maxTokenSize+1), "none/.keep": "",
	})
	wantTokens(t, "d", "\x00\xff", "\"two\"\n")
	_, err := LoadDictionary("long")
	wantError(t, err, "long/token", "the limit is 1024")
	_, err = LoadDictionary("none")
	wantError(t, err, "none has no tokens")
}

func TestBadDictionaryLine(t *testing.T) {
	for line, cause := range map[string]string{
		`USER`:        "not in straight double quotes",
		`“USER”`:      "not in straight double quotes",
		`a="USER`:     "closing quote is missing",
		`"`:           "closing quote is missing",
		`"USER\"`:     "closing quote is escaped",
		`"USER" # hi`: "text follows the closing quote",
		`a@b="USER"`:  `"a@b=" before the value`,
		`a=""`:        "value is empty",
		`"\r\n"`:      `\r is no escape`,
		"\"\\\x1b\"":  `\\x1b is no escape`,
		`"\x1"`:       "two hexadecimal digits",
		`"\x+1"`:      "two hexadecimal digits",
		`a@9="\xzz"`:  "two hexadecimal digits",

		inUTF16(binary.LittleEndian, `"USER"`): "UTF-16",
	} {
		_, err := parseDictionary("ftp.dict", []byte("# first\r\n\r\n"+line+"\n\"fine\"\n"), 0)
		wantError(t, err, "ftp.dict:3: ", cause, `name="value"`)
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
		_, err := LoadDictionary(name)
		wantError(t, err, want)
	}
}

func FuzzDictionary(f *testing.F) {
	for _, data := range []string{sampleDictionary, inUTF16(binary.BigEndian, "\ufeff"+sampleDictionary), `"\x`, "\x1b[2J\""} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tokens, err := parseDictionary("d", data, 1)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\r\n") {
				t.Fatalf("the error holds a control character: %q", err)
			}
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
		if again, err := parseDictionary("d", escaped, 0); err != nil || !reflect.DeepEqual(again, tokens) {
			t.Fatalf("%q came back as %q, with error %v", tokens, again, err)
		}
	})
}

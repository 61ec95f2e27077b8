package runtime

import (
	"os"
	"strings"
	"testing"
)

func TestParseInvocation(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"outer": "'-o' \"a.o\"\n@inner", "inner": "-c a.c", "loop": strings.Repeat("@loop @./loop ", 100) + "-shared a.o"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	nothing := invocation{output: outputObject}
	program := invocation{hasInput: true, output: outputProgram}
	scripted := invocation{hasInput: true, output: outputProgram, scripted: true}
	library := invocation{hasInput: true, output: outputLibrary}
	object := invocation{hasInput: true, output: outputObject}
	for args, want := range map[string]invocation{
		"":                            nothing,
		"--version":                   nothing,
		"-I dir -D NAME -o out -v":    nothing,
		"-x":                          nothing,
		"a.c":                         program,
		"-o -c a.o":                   program,
		"-MD -MF a.d a.c":             program,
		"-Xlinker -E a.o":             program,
		"-x c -":                      program,
		"-xc a.h":                     program,
		"-include a.h a.c":            program,
		"-x c-header a.h -x none a.c": program,
		"-o server -L. -lserver":      program,
		"-Wl,--whole-archive,a.a":     program,
		"@absent":                     program,
		"-shared a.o":                 library,
		"-nostdlib a.o":               library,
		"@loop":                       library,
		"-c a.c":                      object,
		"-c a.c -lm -Wl,-O1":          object,
		"a.c -S":                      object,
		"-E -":                        object,
		"-MM a.c":                     object,
		"-c -shared a.c":              object,
		"-r -nostdlib a.o":            object,
		"a.h":                         object,
		"-xc++-header a.inc":          object,
		"@outer":                      object,

		"-Wl,-O1,--version-script=v a.o":           scripted,
		"-Xlinker -version-script -Xlinker v a.o":  scripted,
		"-T script a.o":                            scripted,
		"-Wl,@arguments a.o":                       scripted,
		"a.o symbols.lds":                          scripted,
		"-Wl,-Map,a.map -DA-Tt a-T.o":              program,
		"-fsanitize=address a.o":                   {hasInput: true, sanitized: true},
		"-fsanitize=address -fno-sanitize=all a.o": program,
		"-fsanitize=address -static-libasan a.o":   {hasInput: true, sanitized: true, staticSanitizer: true},
	} {
		if got := parseInvocation(strings.Fields(args)); got != want {
			t.Errorf("%q: got %+v, want %+v", args, got, want)
		}
	}
}

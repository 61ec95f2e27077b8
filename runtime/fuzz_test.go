package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func FuzzParseCustom(f *testing.F) {
	f.Add("put:1; flush", "get:0")
	f.Add("a;a", "b:6")
	f.Fuzz(func(t *testing.T, send, receive string) {
		functions, err := parseCustom(send, receive)
		if err != nil {
			return
		}
		lists := map[bool]string{}
		for _, function := range functions {
			// The name is pasted into C and assembler.
			if function.name == "" || strings.ContainsFunc(function.name, func(r rune) bool { return r > 'z' || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
				t.Fatalf("%q passes as a function", function.name)
			}
			lists[function.sends] += strings.TrimSuffix(fmt.Sprint(function.name, ":", function.buffer), ":-1") + ";"
		}
		if again, err := parseCustom(lists[true], lists[false]); err != nil || !slices.Equal(again, functions) {
			t.Fatalf("%v became %v, %v", functions, again, err)
		}
	})
}

func FuzzParseInvocation(f *testing.F) {
	f.Add("-O2 -o server server.c -lssl -fsanitize=address")
	f.Add("-x c-header a -c\n-shared -o")
	file := filepath.Join(f.TempDir(), "args")
	f.Fuzz(func(t *testing.T, line string) {
		// An @ would read whatever file the fuzzer names.
		line = strings.ReplaceAll(line, "@", "")
		if err := os.WriteFile(file, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		args := strings.Fields(line)
		call, fromFile := parseInvocation(args), parseInvocation([]string{"@" + file})
		if !strings.ContainsAny(line, `"'\`) && fromFile != call {
			t.Fatalf("%q is %+v, but %+v in a response file", line, call, fromFile)
		}
		if !call.hasInput && call.output != outputObject || parseInvocation(append([]string{"-c"}, args...)).output != outputObject {
			t.Fatalf("%q would get the runtime with nothing to link", line)
		}
	})
}

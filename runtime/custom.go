package runtime

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"statewalk/internal/contract"
)

const (
	sendVariable    = "TRACE_CUSTOM_SEND"
	receiveVariable = "TRACE_CUSTOM_RECEIVE"
)

// A customFunction is one that the user declared to do I/O with the client.
// Calls from other files reach it through the linker's --wrap, which also sees
// its arguments. Calls within its own file are seen by -finstrument-functions.
type customFunction struct {
	name  string
	sends bool
	// buffer is the index of the argument that points to the I/O buffer, or -1.
	buffer int
}

var customPattern = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)(?::([0-5]))?$`)

func parseCustom(send, receive string) ([]customFunction, error) {
	var functions []customFunction
	for _, list := range []struct{ variable, text string }{{sendVariable, send}, {receiveVariable, receive}} {
		for item := range strings.SplitSeq(list.text, ";") {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			match := customPattern.FindStringSubmatch(item)
			if match == nil {
				return nil, fmt.Errorf("%s: %q is not of the form function or function:N, with N from 0 to 5", list.variable, item)
			}
			if slices.ContainsFunc(functions, func(f customFunction) bool { return f.name == match[1] }) {
				return nil, fmt.Errorf("%s: %s is named twice", list.variable, match[1])
			}
			buffer, err := strconv.Atoi(match[2])
			if err != nil {
				buffer = -1
			}
			functions = append(functions, customFunction{match[1], list.variable == sendVariable, buffer})
		}
	}
	return functions, nil
}

// wrapperSource passes a call on with all its arguments, whatever they are.
// The reference is weak because other programs of the same build lack the function.
func wrapperSource(functions []customFunction) string {
	var out strings.Builder
	out.WriteString("#include \"wrap.h\"\n")
	var listing string
	for _, f := range functions {
		sends, direction := 0, contract.CustomReceive
		if f.sends {
			sends, direction = 1, contract.CustomSend
		}
		fmt.Fprintf(&out, "SWK_WRAP(%s, %d, %d)\n", f.name, sends, f.buffer)
		listing += direction + f.name + "\n"
	}
	fmt.Fprintf(&out, "__asm__(%q);\n", fmt.Sprintf(".pushsection %s,\"\"\n.ascii %q\n.popsection", contract.CustomSection, listing))
	return out.String()
}

// customArgs returns the linker's arguments for the functions.
func (k *kit) customArgs(functions []customFunction) ([]string, error) {
	if len(functions) == 0 {
		return nil, nil
	}
	text := wrapperSource(functions)
	sum := sha256.Sum256([]byte(text))
	object, err := k.ensure(fmt.Sprintf("custom-%x.o", sum[:8]), func(scratch, out string) error {
		if err := os.WriteFile(filepath.Join(scratch, "wrappers.c"), []byte(text), 0o644); err != nil {
			return err
		}
		return k.compile(scratch, out, "-c", "wrappers.c")
	})
	// A weak reference alone brings in neither a library nor an archive's member.
	args := []string{object, "-Wl,--no-as-needed"}
	for _, f := range functions {
		args = append(args, "-Wl,--wrap="+f.name+",--undefined="+f.name)
	}
	return args, err
}

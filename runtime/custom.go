package runtime

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"statewalk/runtime/contract"
)

const (
	sendVariable    = "TRACE_CUSTOM_SEND"
	receiveVariable = "TRACE_CUSTOM_RECEIVE"
)

// A customFunction is one that the user declared to do I/O with the client. Calls from other files reach it through the
// linker's --wrap, which also sees its arguments. Calls within its own file are seen by -finstrument-functions, without
// them. The wrappers are only for x86-64, and need ar.
type customFunction struct {
	name  string
	sends bool
	// buffer is the index of the argument that points to the I/O buffer, or -1. The object that it points
	// into is left out of states from there on.
	buffer int
}

var customPattern = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)(?::([0-5]))?$`)

func parseCustom(send, receive string) ([]customFunction, error) {
	var functions []customFunction
	for _, list := range []struct{ variable, text string }{{sendVariable, send}, {receiveVariable, receive}} {
		for item := range strings.SplitSeq(list.text, ";") {
			item = strings.TrimSpace(item)
			if item == "" {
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

// customSources returns the C that lists the functions for the executor, and a wrapper for each.
func customSources(functions []customFunction) (listing string, wrappers []string) {
	for _, f := range functions {
		sends, direction := 0, contract.CustomReceive
		if f.sends {
			sends, direction = 1, contract.CustomSend
		}
		wrappers = append(wrappers, fmt.Sprintf("#include \"stub.h\"\nSWK_WRAP(%s, %d, %d)\n", f.name, sends, f.buffer))
		listing += direction + f.name + "\n"
	}
	section := fmt.Sprintf(".pushsection %s,\"\"\n.ascii %q\n.popsection", contract.CustomSection, listing)
	return fmt.Sprintf("__asm__(%q);\n", section), wrappers
}

// customArgs returns what follows the user's arguments in a link. The wrappers
// are members of an archive, so that a program which lacks a function does not
// get its wrapper either. The user's libraries come again, to supply the real ones.
func (k *kit) customArgs(functions []customFunction, userArgs []string) ([]string, error) {
	listing, wrappers := customSources(functions)
	sum := sha256.Sum256([]byte(strings.Join(wrappers, "")))
	name := fmt.Sprintf("custom-%x", sum[:8])
	object, err := k.ensure(name+".o", func(scratch, out string) error { return k.compileText(scratch, out, listing) })
	if err != nil {
		return nil, err
	}
	archive, err := k.ensure(name+".a", func(scratch, out string) error {
		ar := []string{"rcs", out}
		for i, wrapper := range wrappers {
			member := fmt.Sprintf("wrapper%d.o", i)
			if err := k.compileText(scratch, member, wrapper); err != nil {
				return err
			}
			ar = append(ar, member)
		}
		return compiler{"ar"}.run(scratch, ar...)
	})
	args := []string{"-x", "none", object, archive}
	for _, f := range functions {
		args = append(args, "-Wl,--wrap="+f.name)
	}
	for _, arg := range joinValues(userArgs) {
		if libraryPattern.MatchString(arg) {
			args = append(args, arg)
		}
	}
	return args, err
}

var libraryPattern = regexp.MustCompile(`^-l.|^[^-].*\.(a|so[.0-9]*)$`)

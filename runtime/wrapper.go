// Package runtime holds the C probes that are linked into a server, and the
// compiler wrapper that carries them. The probes are compiled on first use by
// the user's own compiler, and kept in the user's cache folder.
package runtime

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// A Language picks the compiler driver.
type Language int

// The languages.
const (
	C Language = iota
	CXX
)

// Command returns the compiler's command line for the arguments that
// `statewalk cc` or `statewalk c++` was given. Warnings go to stderr.
func Command(language Language, args []string, stderr io.Writer) ([]string, error) {
	cc, err := findCompiler(language)
	if err != nil {
		return nil, err
	}
	call := parseInvocation(args)
	command := cc.command()
	if !call.hasInput {
		return append(command, args...), nil
	}
	custom, err := parseCustom(os.Getenv(sendVariable), os.Getenv(receiveVariable))
	if err != nil {
		return nil, err
	}
	kit, err := openKit(cc)
	if err != nil {
		return nil, err
	}
	linked, err := kit.linkArgs(call)
	if err != nil {
		return nil, err
	}

	// The user's arguments may override -g, but not what the probes depend on.
	command = append(append(command, "-g"), linked...)
	for _, arg := range args {
		switch {
		case call.output == outputProgram && isStatic(arg):
			fmt.Fprintf(stderr, "statewalk: ignoring %s, because the probes need a dynamically linked libc\n", arg)
		case call.output == outputProgram && slices.ContainsFunc(expandResponseFiles([]string{arg}, 0), isStatic):
			return nil, fmt.Errorf("%s asks for a static program, but the probes need a dynamically linked libc: remove -static from it", arg)
		case filepath.Dir(arg) == kit.dir && slices.Contains(linked, arg):
			// libtool learns from -v which objects the compiler adds, and names them itself.
		default:
			command = append(command, arg)
		}
	}
	command = append(command, kit.flags...)
	if len(custom) > 0 {
		command = append(command, "-finstrument-functions")
	}
	if len(custom) > 0 && call.output != outputObject {
		wrappers, err := kit.customArgs(custom, args)
		if err != nil {
			return nil, err
		}
		command = append(command, wrappers...)
	}
	if kit.clang() && !call.sanitized {
		// Coverage alone would make clang link UBSan's runtime.
		command = append(command, "-fno-sanitize-link-runtime")
	}
	if call.output == outputProgram {
		command = append(command, "-ldl", "-lpthread")
	}
	return command, nil
}

func isStatic(arg string) bool { return arg == "-static" || arg == "-static-pie" }

// linkArgs come before the user's objects: the stub marks where the module's
// own variables start, so only the runtime may precede it.
func (k *kit) linkArgs(call invocation) ([]string, error) {
	if call.output == outputObject {
		return nil, nil
	}
	var args []string
	if call.output == outputProgram {
		object, err := k.runtime(call.staticSanitizer || call.sanitized && k.clang())
		if err != nil {
			return nil, err
		}
		exports, err := k.exports()
		if err != nil {
			return nil, err
		}
		// Binding at start-up spares each forked copy the work.
		args = []string{object, "-Xlinker", "--dynamic-list=" + exports, "-Wl,-z,now"}
	}
	stub, err := k.stub()
	return append(args, stub), err
}

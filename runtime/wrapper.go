// Package runtime holds the C that is linked into a server, and the compiler wrapper that puts it there.
// Read this file first, and for the C, src/start.c.
//
// # The wrapper
//
// [Command] turns the arguments of `statewalk cc` into those of the real compiler. It adds -g and the flags
// in flags.go, links the stub into every module, and links the runtime last into a program. It drops -static,
// since the runtime finds libc's functions through the dynamic loader. ThreadSanitizer and MemorySanitizer are
// not supported. The C is compiled on first use by the user's own compiler (kit.go), kept in the user's cache
// folder, and protected from a server that defines names of libc for itself (bind.go).
//
// # The C
//
// A folder may use those below it, and only what their one public header declares, such as core/core.h. That
// header starts with the folder's job. What a folder's files share among themselves is in its private.h.
//
//	start.c, attach.c  the entry points: a program starts, a module is loaded
//	inplace/           resets the server within its process
//	forkserver/        resets it by forking
//	interpose/         stands in for libc's functions
//	snapshot/          copies the memory that may hold state
//	core/              shared memory, the real libc, modules, coverage, crashes
//	hooks.h            the few calls that go up instead
//	libc.h, stub.h     the system's headers, and what the stub and the runtime share
//
// stub.c is apart from all that. It has the probes, which the compiler calls for coverage and comparisons.
// The header contract.h is generated from package [statewalk/runtime/contract].
package runtime

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	command := slices.Clone(cc.words)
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
	before, after, err := kit.linkArgs(call, args)
	if err != nil {
		return nil, err
	}

	// The user's arguments may override -g, but not what the runtime depends on.
	command = append(append(command, "-g"), before...)
	for _, arg := range args {
		switch {
		case call.output == outputProgram && isStatic(arg):
			fmt.Fprintf(stderr, "statewalk: ignoring %s, because the runtime needs a dynamically linked libc\n", arg)
		case call.output == outputProgram && slices.ContainsFunc(expandResponseFiles([]string{arg}), isStatic):
			return nil, fmt.Errorf("%s asks for a static program, but the runtime needs a dynamically linked libc: remove -static from it", arg)
		case filepath.Dir(arg) == kit.dir && slices.Contains(slices.Concat(before, after), arg):
			// libtool learns from -v which objects the compiler adds, and names them itself.
		default:
			command = append(command, arg)
		}
	}
	command = append(command, kit.flagsFor(args)...)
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
	return append(command, after...), nil
}

func isStatic(arg string) bool { return arg == "-static" || arg == "-static-pie" }

// linkArgs go around the user's objects. The stub marks where the module's own
// variables start, and the runtime where they end. Coming last also lets the
// server's own definition of an interposed function win.
func (k *kit) linkArgs(call invocation, args []string) (before, after []string, err error) {
	if call.output == outputObject {
		return nil, nil, nil
	}
	stub, err := k.stub(call.output == outputProgram)
	if err != nil || call.output != outputProgram {
		return []string{stub}, nil, err
	}
	strong := call.staticSanitizer || call.sanitized && k.clang()
	object, exports, err := k.runtime(binding{strong: strong, versioned: call.scripted, taken: takenNames(args)})
	// Binding at start-up spares each forked copy the work.
	after = []string{"-x", "none", object, "-Xlinker", "--dynamic-list=" + exports, "-Wl,-z,now", "-ldl", "-lpthread"}
	after = append(after, "-Wl,--wrap="+strings.Join(allocatorNames(), ",--wrap="))
	if strong {
		after = append(after, "-Wl,--allow-multiple-definition")
	}
	return []string{stub}, after, err
}

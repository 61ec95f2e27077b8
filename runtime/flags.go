package runtime

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// clangFlag is accepted by clang alone, and is among the instrumentation flags if the compiler is clang.
const clangFlag = "-Qunused-arguments"

// wantedFlags lists what a server is built with. The first is required, and each
// of the others is used in the first of its spellings that the compiler accepts.
func wantedFlags() [][]string {
	const zero = "-ftrivial-auto-var-init=zero"
	comparers := []string{"memcmp", "bcmp", "strcmp", "strncmp", "strcasecmp", "strncasecmp", "strstr"}
	return [][]string{
		// A tail call to the coverage probe would report its caller's address.
		{"-fsanitize-coverage=trace-pc -fno-optimize-sibling-calls -fno-omit-frame-pointer -fasynchronous-unwind-tables"},
		{clangFlag},
		// Comparisons of strings must stay calls, to be seen.
		{"-fsanitize-coverage=trace-cmp -fno-builtin-" + strings.Join(comparers, " -fno-builtin-")},
		// Snapshots read heap blocks, so those must stay. gcc keeps the calls of operator new. clang takes every block
		// for one that other code can see, and so keeps its contents in memory. -fno-builtin-malloc would break
		// old code that calls it undeclared.
		{"-fno-allocation-dce", "-mllvm -capture-tracking-max-uses-to-explore=1"},
		// A call before each prologue lets the runtime choose what a new frame holds. These spellings of -pg link no
		// profiler. Only x86-64 has the call, and elsewhere the compiler zeroes the variables.
		{"-Xclang -pg -mfentry", "-fprofile -mfentry", zero, zero + " -enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang"},
		// Keeps gcc from dissolving a struct on the stack into registers.
		{"-fno-tree-sra"},
		// Keeps gcc, or clang, from merging equal calls, which would give two bugs one stack.
		{"-fno-crossjumping -fno-tree-tail-merge", "-mllvm -simplifycfg-sink-common=false -mllvm -enable-tail-merge=false"},
	}
}

// instrumentation finds the flags with which this compiler builds a server.
func (c compiler) instrumentation(dir string) ([]string, error) {
	var flags []string
	for _, spellings := range wantedFlags() {
		i := slices.IndexFunc(spellings, func(spelling string) bool {
			return c.run(dir, append(strings.Fields(spelling), "-Werror", "-fsyntax-only", "-x", "c", os.DevNull)...) == nil
		})
		if i >= 0 {
			flags = append(flags, strings.Fields(spellings[i])...)
		} else if len(flags) == 0 {
			return nil, fmt.Errorf("%s does not accept -fsanitize-coverage=trace-pc: use a current gcc or clang", c[0])
		}
	}
	return flags, nil
}

// flagsFor returns the kit's flags, less those that the user's arguments overrule. -ftrivial-auto-var-init says how
// stack variables start, and -fbuiltin is for code that needs strcmp and its relatives in constant expressions.
func (k *kit) flagsFor(args []string) []string {
	initialises := func(arg string) bool { return strings.HasPrefix(arg, "-ftrivial-auto-var-init=") }
	ownStart := slices.ContainsFunc(args, initialises)
	ownBuiltins := slices.Contains(args, "-fbuiltin")
	foreign := isForeign(args)
	return slices.DeleteFunc(slices.Clone(k.flags), func(flag string) bool {
		if foreign && slices.Contains([]string{"-Xclang", "-pg", "-fprofile", "-mfentry"}, flag) {
			return true
		}
		return ownStart && initialises(flag) || ownBuiltins && strings.HasPrefix(flag, "-fno-builtin-")
	})
}

// isForeign reports whether the code is for another machine, or must do without libc, and so has no __fentry__ to call.
func isForeign(args []string) bool {
	for i, arg := range args {
		target, named := strings.CutPrefix(arg, "--target=")
		if i > 0 && args[i-1] == "-target" {
			named = true
		}
		if named && !strings.HasPrefix(target, "x86_64") || slices.Contains([]string{"-m16", "-m32", "-mx32", "-ffreestanding", "-nostdlib"}, arg) {
			return true
		}
	}
	return false
}

package integration

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/executor"
	"statewalk/schemas"
)

// runtimeNames returns the names that the runtime defines for libc or takes from it, but for the allocator's.
func runtimeNames(t *testing.T) []string {
	t.Helper()
	file, err := elf.Open(gcc.build(t, "linked.c"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	allocator := []string{"malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc", "posix_memalign"}
	var names []string
	for _, s := range symbols {
		name, imported := strings.CutPrefix(s.Name, "swk_libc_")
		interposer := s.Info == elf.ST_INFO(elf.STB_WEAK, elf.STT_FUNC)
		if s.Section != elf.SHN_UNDEF && (imported || interposer) && !strings.HasPrefix(name, "__") && !slices.Contains(allocator, name) {
			names = append(names, name)
		}
	}
	for _, name := range []string{"read", "memset", "strlen", "getpid", "syscall", "dlsym"} {
		if !slices.Contains(names, name) {
			t.Fatalf("%s is not among %v", name, names)
		}
	}
	slices.Sort(names)
	return slices.Compact(append(names, "pthread_atfork"))
}

func namesMacro(names []string) string {
	return "-DNAMES(X)=X(" + strings.Join(names, ") X(") + ")"
}

func TestAServerMayDefineEveryNameThatTheRuntimeUses(t *testing.T) {
	t.Parallel()
	all := runtimeNames(t)
	forTCP := namesMacro(slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return slices.Contains([]string{"socket", "bind", "listen", "accept", "fdopen", "fflush", "fclose"}, name)
	}))
	tc := toolchain{compiler: "gcc", flags: "-O0 -w -fno-builtin"}
	converse := func(t *testing.T, server *executor.Server) {
		t.Helper()
		wantReplies(t, server, "x|x", "|1|2")
		wantCrash(t, replay(t, server, "x|!"), "SIGSEGV in serve")
	}
	for _, kind := range []string{"-DFUNCTIONS", "-DVARIABLES"} {
		t.Run("inetd"+kind, func(t *testing.T) {
			o := options(t, tc.build(t, "namesakes.c", kind, "-DINETD", namesMacro(all)))
			o.Address = "stdin"
			converse(t, open(t, o))
		})
		library := tc.build(t, "namesakes.c", kind, "-DLIBRARY", forTCP, "-shared", "-fPIC")
		for place, flags := range map[string][]string{"program": {kind, forTCP}, "library": {kind, forTCP, "-DSERVER_ONLY", library}} {
			t.Run(place+kind, func(t *testing.T) {
				o := options(t, tc.build(t, "namesakes.c", flags...))
				inBothResets(t, o, func(server *executor.Server) { converse(t, server) })
				o.Reset = schemas.ResetPrefix
				w := newWorker(t, o, schemas.Settings{Without: schemas.TechniqueStates})
				w.run(t, importing("x|x"))
				w.run(t, mutating("x|x", 1, 50))
				if w.done.InPlace == 0 || w.done.Faults > 0 {
					t.Errorf("in a loop: %+v", w.done)
				}
				for _, finding := range w.findings {
					wantCrash(t, &executor.Replay{Finding: finding, Execution: &schemas.Execution{}}, "SIGSEGV in serve")
				}
			})
		}
	}
}

func wantHeapStates(t *testing.T, program string) {
	t.Helper()
	wantStates(t, inspectAll(t, options(t, program), "x|LOGIN|OPEN|x").Results[0], 0, 1, 2, 3, 3)
}

func TestLibrariesFindTheInterposersDespiteAVersionScript(t *testing.T) {
	t.Parallel()
	library := gcc.build(t, "linked.c", "-DLIBRARY", "-shared", "-fPIC", "-fvisibility=hidden")
	for i, c := range []struct{ compiler, linker, script string }{
		{"gcc", "bfd", "{ global: main; local: *; };"},
		{"gcc", "gold", "V1 { global: main; local: *; };"},
		{"clang", "bfd", "V1 { global: *; };"},
		{"clang", "lld", "V1 { global: main; }; V2 { local: *; } V1;"},
	} {
		t.Run(fmt.Sprint(c.compiler, c.linker, i), func(t *testing.T) {
			script := writeFile(t, filepath.Join(t.TempDir(), "symbols"), []byte(c.script))
			tc := toolchain{compiler: c.compiler, flags: "-O0 -fvisibility=hidden -fuse-ld=" + c.linker}
			wantHeapStates(t, tc.build(t, "linked.c", "-DPROGRAM", library, "-Wl,--exclude-libs,ALL,--version-script", "-Xlinker", script))
		})
	}
}

func TestTheHeapOfAnAllocatorInTheProgramIsSeen(t *testing.T) {
	t.Parallel()
	jemalloc := []string{"-l:libjemalloc_pic.a", "-lm"}
	library := gcc.build(t, "linked.c", "-DLIBRARY", "-shared", "-fPIC", "-fvisibility=hidden")
	bound := gcc.build(t, "linked.c", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-z,now,-z,relro")
	for name, flags := range map[string][]string{
		"jemalloc":                      jemalloc,
		"jemalloc and gold":             append(jemalloc, "-fuse-ld=gold"),
		"jemalloc and a library":        append(jemalloc, "-DPROGRAM", library),
		"its own":                       {"testdata/allocator.c", "-fno-builtin"},
		"its own and a library at once": {"testdata/allocator.c", "-fno-builtin", "-DPROGRAM", bound},
	} {
		t.Run(name, func(t *testing.T) {
			program := gcc.build(t, "linked.c", flags...)
			if out, err := exec.Command("nm", "--defined-only", "--extern-only", program).Output(); err != nil || !strings.Contains(string(out), " T calloc\n") {
				t.Fatalf("the program has lost its allocator: %v", err)
			}
			wantHeapStates(t, program)
		})
	}
}

func TestInterposersThatALinkHidesAreNamedAsTheCause(t *testing.T) {
	t.Parallel()
	// The wrapper cannot tell this input from an object.
	script := writeFile(t, filepath.Join(t.TempDir(), "symbols"), []byte("VERSION { { global: main; local: *; }; }"))
	_, err := executor.Open(t.Context(), options(t, gcc.build(t, "linked.c", script)))
	wantError(t, err, "hidden the probes from its libraries")
}

func TestBlocksThatGetPastTheInterposersAreNamedAsTheCause(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"":                   {"testdata/allocator.c", "-fno-builtin"},
		"together with main": {"-include", "testdata/allocator.c", "-fno-builtin"},
		"operator new":       {"-Wl,-u,_Znwm", "-l:libjemalloc_pic.a", "-lstdc++", "-lm"},
	} {
		var notices []string
		o := options(t, gcc.build(t, "linked.c", flags...))
		o.Notify = func(notice string) {
			if strings.Contains(notice, "not seen as state") {
				notices = append(notices, notice)
			}
		}
		wantReplies(t, open(t, o), "x", "|ok")
		if len(notices) != min(len(want), 1) || !strings.Contains(strings.Join(notices, ""), want) {
			t.Errorf("with %v, the notices are %q", flags, notices)
		}
	}
}

func TestAPlainLibraryKeepsItsOwnLinkAndRemove(t *testing.T) {
	t.Parallel()
	library := filepath.Join(builds.dir, "liblists.so")
	if out, err := exec.Command("gcc", "-shared", "-fPIC", "-fno-builtin", "-o", library, "testdata/lists.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantReplies(t, open(t, options(t, gcc.build(t, "lists.c", "-DSERVER", library))), "x", "|right")
}

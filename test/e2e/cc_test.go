package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"statewalk/runtime/contract"
)

func newProjectRig(t *testing.T, c, cxx string) *rig {
	t.Helper()
	r := newRig(t)
	// A build starts the wrapper many times, and it has no goroutines to race.
	r.env = append(r.env, "PATH="+built("unchecked")+":"+os.Getenv("PATH")+":"+r.mark)
	r.check(os.CopyFS(r.dir, os.DirFS("testdata/project")))
	r.env = append(r.env, "STATEWALK_CC="+c, "STATEWALK_CXX="+cxx, "CC=statewalk cc", "CXX=statewalk c++", "LC_ALL=C")
	return r
}

// checkProgram checks that ./main has the runtime, and yet behaves as usual.
func checkProgram(r *rig) {
	r.Helper()
	if !strings.Contains(r.read("main"), contract.Marker+contract.Version()) {
		r.Error("the program lacks the runtime")
	}
	if stdout, stderr := r.shell(5, "echo world | LD_LIBRARY_PATH=. ./main"); stdout != "hello, world\n" || stderr != "" {
		r.Errorf("stdout: %q, stderr: %q", stdout, stderr)
	}
}

func TestWrapperBuildsPrograms(t *testing.T) {
	t.Parallel()
	const strict = `CC="$CC -Wall -Wextra -Werror"; `
	for c, cxx := range map[string]string{"gcc": "g++", "clang": "clang++"} {
		for name, script := range map[string]string{
			"make":     "make -j2; grep -q greet.h main.d",
			"autoconf": "autoconf; ./configure; unset CC; make -f configured.mk",
			"cmake":    "cmake -S . -B build -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$PWD; make -C build",
			"assembler and link only": strict + "$CC -c answer.s; cp answer.s upper.S; $CC -c upper.S; $CC -S greet.c; $CC -c greet.s main.c; " +
				"$CC -o main main.o greet.o answer.o",
			"standard input": strict + "cat main.c greet.c | $CC -o main -x c -",
			"response files": strict + `echo '-c "main.c" @more' >compile; echo greet.c >more; echo -o main main.o greet.o >link; $CC @compile; $CC @link`,
			"shared library": strict + "$CC -shared -fPIC -Wl,--no-undefined -o libgreet.so greet.c; $CC -o main main.c -L. -lgreet",
			"archives only":  strict + "$CC -c main.c greet.c; ar rc liball.a main.o greet.o; $CC -o main -L. -lall",
			"partial link":   strict + "$CC -r -nostdlib -o all.o main.c greet.c; $CC -o main all.o",
			// The header is spoiled afterwards, so that only the precompiled one can work.
			"precompiled header": strict + `cp greet.h all.h; $CC -x c-header all.h -o all.h.gch
				[ $STATEWALK_CC = clang ] || echo '#error' >all.h
				$CC -Winvalid-pch -include all.h -o main main.c greet.c`,
			"objects repeated as by libtool": strict + `$CC -c -fPIC greet.c
				stub=$($CC -shared -v greet.o 2>&1 | tr -d '"' | tr ' ' '\n' | grep '/stub\.o$')
				$CC -shared -o libgreet.so $stub greet.o; $CC -o main main.c -L. -lgreet`,
		} {
			t.Run(c+" "+name, func(t *testing.T) {
				t.Parallel()
				r := newProjectRig(t, c, cxx).unchecked()
				if _, stderr := r.shell(0, script); stderr != "" {
					t.Errorf("stderr: %s", stderr)
				}
				checkProgram(r)
			})
		}
	}
}

// The links come from the repository's bin folder, into which the README builds statewalk.
func TestCMakeTakesTheCompilersOfOneWord(t *testing.T) {
	t.Parallel()
	r := newProjectRig(t, "", "")
	links, err := filepath.Abs("../../bin")
	r.check(err)
	r.run(0, "mkdir", "bin")
	r.run(0, "cp", "--no-dereference", links+"/statewalk-cc", links+"/statewalk-c++", "bin")
	r.check(os.Symlink(built("unchecked/statewalk"), r.path("bin/statewalk")))
	stdout, stderr := r.shell(0, `unset CC CXX; PATH=$PWD/bin:$PATH
		cmake -S . -B build -DCMAKE_C_COMPILER=statewalk-cc -DCMAKE_CXX_COMPILER=statewalk-c++ -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$PWD
		make -C build`)
	r.contains(stdout, "bin/statewalk-cc", "bin/statewalk-c++")
	if stderr != "" {
		t.Errorf("stderr: %s", stderr)
	}
	checkProgram(r)
}

func TestWrapperLooksPastAScriptThatCallsIt(t *testing.T) {
	t.Parallel()
	r := newProjectRig(t, "", "")
	r.env = append(r.env, "PATH="+r.path("scripts")+":"+built("unchecked")+":"+os.Getenv("PATH"))
	for name, line := range map[string]string{
		"cc":  `exec statewalk cc -O1 "$@"`,
		"gcc": `env -i PATH="$PATH" HOME="$HOME" XDG_CACHE_HOME="$XDG_CACHE_HOME" STATEWALK_CC=gcc statewalk cc "$@"`,
		"c++": `statewalk c++ "$@"`,
	} {
		r.write("scripts/"+name, "#!/bin/sh\n"+line+"\n")
		r.check(os.Chmod(r.path("scripts/"+name), 0o755))
	}
	for _, build := range []string{"cc main.c greet.c", "gcc main.c greet.c", "$CC main.c greet.c", "cc -c greet.c; c++ main.cc greet.o"} {
		r.shell(0, "rm -f main; "+build+" -o main")
		checkProgram(r)
	}
	_, stderr := r.shell(exitFailure, "STATEWALK_CC='nice cc' $CC -c greet.c")
	r.contains(stderr, "STATEWALK_CC leads back to statewalk")
}

func TestWrapperAnswersLikeTheCompiler(t *testing.T) {
	t.Parallel()
	for c, cxx := range map[string]string{"gcc": "g++", "clang": "clang++"} {
		t.Run(c, func(t *testing.T) {
			t.Parallel()
			r := newProjectRig(t, c, cxx)
			r.write("wrong.c", "int f(void) { return missing; }\n")
			before := len(r.files("."))
			for args, status := range map[string]int{
				"--version": 0, "-v": 0, "-dumpmachine": 0, "-print-prog-name=ld": 0, "-E -P greet.h": 0,
				"-Werror -MM main.c": 0, "-Werror -fsyntax-only main.c": 0, "": 1, "-c wrong.c": 1,
			} {
				wantOut, wantErr := r.shell(status, "$STATEWALK_CC "+args)
				stdout, stderr := r.shell(status, "$CC "+args)
				// gcc's -v shows the name that it was started by.
				if stdout != wantOut || stderr != wantErr && args != "-v" {
					t.Errorf("%q printed %q and %q, want %q and %q", args, stdout, stderr, wantOut, wantErr)
				}
			}
			if after := r.files("."); len(after) != before {
				t.Errorf("%d files became %d", before, len(after))
			}

			_, stderr := r.shell(0, "$CC -static -o main main.c greet.c")
			r.contains(stderr, "ignoring -static")
			checkProgram(r)
			_, stderr = r.shell(exitFailure, "echo -static >flags; $CC @flags main.c greet.c")
			r.contains(stderr, "remove -static")
		})
	}
}

func TestWrapperExplainsABadEnvironment(t *testing.T) {
	t.Parallel()
	r := newProjectRig(t, "", "")
	for setting, want := range map[string]string{
		"STATEWALK_CC=no-such-compiler": "STATEWALK_CC names a compiler that cannot be run",
		"STATEWALK_CC='statewalk cc'":   "must name the real compiler",
		"TRACE_CUSTOM_SEND=greet:9":     "TRACE_CUSTOM_SEND",
		"PATH=/nowhere":                 "install gcc or clang",
	} {
		_, stderr := r.shell(exitFailure, setting+" "+built("statewalk")+" cc -c greet.c")
		r.contains(stderr, want)
	}
}

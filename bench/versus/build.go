package main

import (
	"cmp"
	"context"
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/bench/internal/rig"
)

//go:embed native
var native embed.FS

func (b *bench) tools(name string) string { return filepath.Join(b.work, "tools", name) }

func (b *bench) buildFolder(s subject, t tool) string {
	return filepath.Join(b.work, "builds", s.name, string(t))
}

func (b *bench) server(s subject, t tool) server {
	srv := loadServer(filepath.Join(b.buildFolder(s, t), "run"))
	srv.OmitSeeds = s.OmitSeeds
	return srv
}

func (b *bench) buildTools(ctx context.Context) {
	rig.Check(os.MkdirAll(b.tools(""), 0o755))
	install := func(source, name string) {
		rig.Check(os.WriteFile(b.tools(name), rig.Must(native.ReadFile("native/"+source)), 0o755))
	}
	for _, file := range rig.Must(native.ReadDir("native")) {
		install(file.Name(), file.Name())
	}
	install("gcov-cc", "gcov-c++")
	gcc := func(kind, output string, sources ...string) {
		// A fortified header would define the functions that these files wrap.
		cmd := exec.CommandContext(ctx, "gcc", append([]string{"-O2", "-Wall", "-Wextra", "-U_FORTIFY_SOURCE", "-fPIC", kind, "-o", output}, sources...)...)
		cmd.Dir = b.tools("")
		rig.Check(rig.Run(cmd))
	}
	gcc("-c", "counters.o", "counters.c")
	gcc("-c", "sleeps.o", "sleeps.c")
	gcc("-shared", "sends.so", "sends.c")
	gcc("-shared", "restore.so", "restore.c")
	gcc("-shared", "harness.so", "harness_input.c", "harness_process.c", "harness_sockets.c", "harness_waits.c")
	if b.statewalk == "" {
		b.statewalk = rig.Build(ctx, b.tools(""))
	}
	b.compiler = cmp.Or(b.compiler, string(b.statewalk))
}

func (b *bench) compilers(t tool) []string {
	switch t {
	case statewalk:
		return []string{"CC=" + b.compiler + " cc", "CXX=" + b.compiler + " c++"}
	case gcov:
		return []string{"CC=" + b.tools("gcov-cc"), "CXX=" + b.tools("gcov-c++")}
	}
	cc := filepath.Join(b.folder(t), "afl-clang-fast")
	// Without AFL_DONT_OPTIMIZE, -O3 would replace the flags that the other builds have.
	env := []string{"CC=" + cc, "CXX=" + cc + "++", "AFL_DONT_OPTIMIZE=1", "AFL_QUIET=1"}
	if t == aflplusplus {
		return env
	}
	if t == cmplog {
		return append(env, "AFL_LLVM_CMPLOG=1")
	}
	return append(env, "AFL_PATH="+b.folder(t))
}

func (b *bench) build(ctx context.Context, s subject, t tool) {
	dir := b.buildFolder(s, t)
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return
	}
	rig.Note("%s: building for %s", s.name, t)
	rig.Check(os.MkdirAll(dir, 0o755))
	cmd := exec.CommandContext(ctx, "taskset", "-c", strings.Join(b.cores, ","), s.Build, dir)
	cmd.Env = append(append(environment(t), b.compilers(t)...), "CFLAGS="+b.cflags, "VERSUS_BUILD="+string(t))
	rig.Checkf(rig.Run(cmd), "building %s for %s", s.name, t)
	// A build is complete only if its statewalk.toml can be used.
	b.server(s, t)
	rig.Check(os.WriteFile(complete, nil, 0o644))
}

// environment keeps from AFL++ the old clang that the other peers need.
func environment(t tool) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return (t == aflplusplus || t == cmplog) && (strings.HasPrefix(entry, "AFL_CC=") || strings.HasPrefix(entry, "AFL_CXX="))
	})
}

package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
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

func (b *bench) server(s subject, t tool) (server, error) {
	srv, err := loadServer(filepath.Join(b.buildFolder(s, t), "run"))
	srv.OmitSeeds = s.OmitSeeds
	return srv, err
}

func (b *bench) buildTools(ctx context.Context) error {
	if err := os.MkdirAll(b.tools(""), 0o755); err != nil {
		return err
	}
	for name, source := range map[string]string{
		"counters.c": "counters.c", "counters.ld": "counters.ld", "sends.c": "sends.c", "messages.h": "messages.h",
		"sleeps.c": "sleeps.c", "gcov-cc": "gcov-cc", "gcov-c++": "gcov-cc",
	} {
		data, err := native.ReadFile("native/" + source)
		if err != nil {
			return err
		}
		if err := os.WriteFile(b.tools(name), data, 0o755); err != nil {
			return err
		}
	}
	gcc := func(kind, output, source string) error {
		return rig.Run(exec.CommandContext(ctx, "gcc", "-O2", "-Wall", "-Wextra", "-fPIC", kind, "-o", b.tools(output), b.tools(source)))
	}
	err := errors.Join(gcc("-c", "counters.o", "counters.c"), gcc("-c", "sleeps.o", "sleeps.c"), gcc("-shared", "sends.so", "sends.c"))
	if err == nil && b.statewalk == "" {
		b.statewalk, err = rig.Build(ctx, b.tools(""))
	}
	b.compiler = cmp.Or(b.compiler, string(b.statewalk))
	return err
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
	return append(env, "AFL_PATH="+b.folder(t))
}

func (b *bench) build(ctx context.Context, s subject, t tool) error {
	dir := b.buildFolder(s, t)
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return nil
	}
	rig.Note("%s: building for %s", s.name, t)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "taskset", "-c", strings.Join(b.cores, ","), s.Build, dir)
	cmd.Env = append(append(environment(t), b.compilers(t)...), "CFLAGS="+b.cflags, "VERSUS_BUILD="+string(t))
	if err := rig.Run(cmd); err != nil {
		return fmt.Errorf("building %s for %s: %w", s.name, t, err)
	}
	if _, err := b.server(s, t); err != nil {
		return err
	}
	return os.WriteFile(complete, nil, 0o644)
}

// environment keeps from AFL++ the old clang that the other peers need.
func environment(t tool) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return t == aflplusplus && (strings.HasPrefix(entry, "AFL_CC=") || strings.HasPrefix(entry, "AFL_CXX="))
	})
}

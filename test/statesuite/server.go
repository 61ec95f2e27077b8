// Package statesuite scores state inference on servers whose state machines are known.
//
// A server is two files in servers/. NAME.c includes suite.h, and names its true state with TRUTH. NAME.seeds
// has a message on each line, as a Go string literal, with empty lines between seeds and # before comments.
// The seeds must reach every state.
//
// The true state is all that decides what the server does next, except that stored data counts only by
// whether it is set. The code of a reply must depend on the input alone.
//
// A program that uses this package must call executor.Main first.
package statesuite

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"statewalk/executor"
	"statewalk/internal/seeds"
	"statewalk/runtime"
	"statewalk/schemas"
)

//go:embed servers
var files embed.FS

// What Build lays out.
const (
	headerName   = "suite.h"
	programName  = "server"
	oracleName   = "oracle"
	seedsFolder  = "seeds"
	inputsFolder = "inputs"
	workFolder   = "work"
)

// patience is a time-out that a loaded machine does not reach by chance.
const patience = 20 * time.Second

// Names lists the servers in order.
func Names() []string {
	names, _ := fs.Glob(files, "servers/*.c") // The pattern is well-formed.
	for i, name := range names {
		names[i] = strings.TrimSuffix(filepath.Base(name), ".c")
	}
	return names
}

// A Server is one of the suite, built and ready to run.
type Server struct {
	Name string
	// Inputs are the Seeds, and then mutations of them.
	Seeds, Inputs []schemas.Input
	// States names the true states that the seeds reach, in order of name.
	States []string

	dir    string
	binary bool
}

// Build makes the folder parent/name, with the server, its oracle, its seeds and its inputs.
func Build(ctx context.Context, name, parent string) (*Server, error) {
	if !slices.Contains(Names(), name) {
		return nil, fmt.Errorf("the suite has no server %q; it has %s", name, strings.Join(Names(), ", "))
	}
	dir, err := filepath.Abs(filepath.Join(parent, name))
	if err != nil {
		return nil, err
	}
	s := &Server{Name: name, dir: dir}
	for _, step := range []func(context.Context) error{s.unpack, s.compile, s.makeInputs} {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("building the suite's server %s: %w", name, err)
		}
	}
	return s, nil
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

// unpack refuses a folder that exists, whose campaigns would be resumed.
func (s *Server) unpack(context.Context) error {
	for _, dir := range []string{s.dir, s.path(workFolder)} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	for _, name := range []string{headerName, s.Name + ".c"} {
		source, err := files.ReadFile("servers/" + name)
		if err == nil {
			err = os.WriteFile(s.path(name), source, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) compile(ctx context.Context) error {
	common := []string{"-Wall", "-Wextra", "-Werror", "-pthread", s.path(s.Name + ".c"), "-o"}
	program, err := runtime.Command(runtime.C, slices.Concat(common, []string{s.path(programName), "-O2"}), os.Stderr)
	if err != nil {
		return err
	}
	oracle := slices.Concat([]string{"cc"}, common, []string{s.path(oracleName), "-DORACLE"})
	for _, command := range [][]string{program, oracle} {
		if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command[0], err, out)
		}
	}
	return nil
}

func (s *Server) makeInputs(ctx context.Context) error {
	listing, err := files.ReadFile("servers/" + s.Name + ".seeds")
	if err != nil {
		return err
	}
	s.Seeds, err = parseSeeds(string(listing))
	if err != nil {
		return fmt.Errorf("%s.seeds: %w", s.Name, err)
	}
	s.Inputs, s.binary = slices.Concat(s.Seeds, mutate(s.Seeds)), isBinary(s.Seeds)
	truths, err := s.consult(ctx, s.Seeds)
	if err != nil {
		return err
	}
	for _, steps := range truths {
		for _, step := range steps {
			s.States = append(s.States, step.state)
		}
	}
	slices.Sort(s.States)
	s.States = slices.Compact(s.States)
	if err := save(s.path(seedsFolder), s.Seeds); err != nil {
		return err
	}
	return save(s.path(inputsFolder), s.Inputs)
}

func save(dir string, inputs []schemas.Input) error {
	for i, input := range inputs {
		if _, _, err := seeds.Save(dir, fmt.Sprintf("%04d", i), input); err != nil {
			return err
		}
	}
	return nil
}

// options are the same for every server.
func (s *Server) options() executor.Options {
	return executor.Options{
		Command: []string{s.path(programName)}, Dir: s.path(workFolder), Reset: schemas.ResetFork, Timeout: patience,
		Notify: func(string) {},
	}
}

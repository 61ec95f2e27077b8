package check

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/linter"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

func parseDockerfile(text string, warn func(string)) ([]instructions.Stage, error) {
	parsed, err := parser.Parse(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for _, warning := range parsed.Warnings {
		warn(warning.Short)
	}
	stages, _, err := instructions.Parse(parsed.AST, linter.New(&linter.Config{Warn: func(_, _, _, message string, _ []parser.Range) { warn(message) }}))
	return stages, err
}

func stages(t *testing.T) []instructions.Stage {
	return must(parseDockerfile(read(deploy("Dockerfile")), func(warning string) { t.Error(warning) }))
}

// image returns what a stage gives a container; "" is the last. The steps of the
// last stage are carried out, and this machine's files stand in for those of the others.
func image(t *testing.T, name string) workload {
	t.Helper()
	all := stages(t)
	i := slices.IndexFunc(all, func(s instructions.Stage) bool { return s.Name == name })
	if name == "" {
		i = len(all) - 1
	} else if i < 0 {
		t.Fatalf("the Dockerfile has no stage %s", name)
	}
	w, last := workload{name: "build", user: "0", env: map[string]string{}, mounts: map[string]mount{}}, i == len(all)-1
	if _, ok := instructions.HasStage(all[:i], all[i].BaseName); ok {
		w = image(t, all[i].BaseName)
	}
	if last {
		for _, path := range []string{w.dir, "/src", "/tmp"} {
			w.mounts[path] = mount{t.TempDir(), true}
		}
		warmCache(t, w.mounts["/tmp"].source)
	}
	for _, command := range all[i].Commands {
		switch c := command.(type) {
		case *instructions.UserCommand:
			w.user = c.User
		case *instructions.WorkdirCommand:
			w.dir = c.Path
		case *instructions.EntrypointCommand:
			w.command = c.CmdLine
		case *instructions.EnvCommand:
			for _, pair := range c.Env {
				w.env[pair.Key] = strings.Trim(pair.Value, `"`)
			}
		case *instructions.CopyCommand:
			if last {
				step := w
				step.mounts = maps.Clone(w.mounts)
				step.mounts["/context"] = mount{source: scratch}
				step.build(t, "cp -RT /context/"+c.SourcePaths[0]+" "+c.DestPath)
			}
		case *instructions.RunCommand:
			if last {
				w.build(t, "HOME=/tmp; export HOME; "+c.CmdLine[0])
			}
		default:
			t.Fatalf("this test does not know %s", command.Name())
		}
	}
	if last {
		w.mounts = map[string]mount{w.dir: {source: w.mounts[w.dir].source}}
	}
	return w
}

func warmCache(t *testing.T, home string) {
	t.Helper()
	check(t, os.CopyFS(filepath.Join(home, ".cache"), os.DirFS(filepath.Join(scratch, "cache"))))
}

func (w workload) build(t *testing.T, script string) {
	t.Helper()
	if out, err := w.ask(t, w.env, "sh", "-c", script); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// clone returns a copy that can be changed.
func (w workload) clone() workload {
	w.env, w.mounts, w.command = maps.Clone(w.env), maps.Clone(w.mounts), slices.Clone(w.command)
	return w
}

func TestDockerfile(t *testing.T) {
	if _, err := parseDockerfile("FROM scratch\nCOPY --form=build a b\n", func(string) {}); err == nil {
		t.Error("the parser takes a misspelt flag")
	}
	ignored := must(patternmatcher.New(must(ignorefile.ReadAll(strings.NewReader(read(filepath.Join(scratch, ".dockerignore")))))))
	needed, all := strings.Fields(read(filepath.Join(scratch, "sources"))), stages(t)
	for i, stage := range all {
		for _, command := range stage.Commands {
			if c, ok := command.(*instructions.CopyCommand); ok && c.From == "" {
				needed = append(needed, c.SourcePaths...)
			} else if ok {
				if _, found := instructions.HasStage(all[:i], c.From); !found {
					t.Errorf("%s: no such stage comes before", c)
				}
			}
		}
	}
	for _, path := range needed {
		if must(ignored.MatchesOrParentMatches(path)) {
			t.Errorf(".dockerignore leaves out %s", path)
		}
	}
	if !must(ignored.MatchesOrParentMatches("deploy/.env")) {
		t.Error("the passwords are in the build context")
	}
	for image, line := range map[string]string{"golang:": "\ngo ", "nats:": "nats-server/v2 v"} {
		for _, stage := range all {
			tag, ok := strings.CutPrefix(stage.BaseName, image)
			if version, _, _ := strings.Cut(tag, "-"); ok && !strings.Contains(read(filepath.Join(scratch, "go.mod")), line+version+".") {
				t.Errorf("%s is not the version in go.mod", stage.BaseName)
			}
		}
	}
	for _, name := range []string{"services", ""} {
		if user := image(t, name).user; strings.HasPrefix(user, "0") {
			t.Errorf("stage %q runs as %s", name, user)
		}
	}
}

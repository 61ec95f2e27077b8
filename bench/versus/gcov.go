package main

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"statewalk/bench/internal/rig"
)

// readCoverage has the server's program write the shared counters as .gcda files, and counts their branches.
func readCoverage(server *exec.Cmd) (taken, all int) {
	dir := rig.Must(os.MkdirTemp(private, "gcda"))
	defer os.RemoveAll(dir)
	server.Env = append(server.Env, "VERSUS_DUMP=1", "GCOV_PREFIX="+dir)
	rig.Check(rig.Run(server))
	cmd := exec.Command("gcov", "--branch-probabilities", "--json-format", "--stdout")
	rig.Check(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		stem, isData := strings.CutSuffix(path, ".gcda")
		if err != nil || !isData {
			return err
		}
		cmd.Args = append(cmd.Args, path)
		return os.Symlink(strings.TrimPrefix(stem, dir)+".gcno", stem+".gcno")
	}))
	return countBranches(bytes.NewReader(rig.Must(rig.Output(cmd))))
}

// A gcovUnit is gcov's JSON for one object file.
type gcovUnit struct {
	Dir   string `json:"current_working_directory"`
	Files []struct {
		File  string `json:"file"`
		Lines []struct {
			Number   int    `json:"line_number"`
			Function string `json:"function_name"`
			Branches []struct {
				Count float64 `json:"count"`
				Throw bool    `json:"throw"`
			} `json:"branches"`
		} `json:"lines"`
	} `json:"files"`
}

// countBranches counts a header's branch once, and leaves out system headers and the edges of exceptions.
func countBranches(gcovJSON io.Reader) (taken, all int) {
	type branch struct {
		file, function string
		line, index    int
	}
	seen := map[branch]bool{}
	for decoder := json.NewDecoder(gcovJSON); decoder.More(); {
		var unit gcovUnit
		rig.Checkf(decoder.Decode(&unit), "reading gcov's JSON")
		for _, file := range unit.Files {
			path := file.File
			if !filepath.IsAbs(path) {
				path = filepath.Join(unit.Dir, path)
			}
			if strings.HasPrefix(path, "/usr/include/") || strings.HasPrefix(path, "/usr/lib/") {
				continue
			}
			for _, line := range file.Lines {
				for i, b := range line.Branches {
					key := branch{path, line.Function, line.Number, i}
					if b.Throw || seen[key] {
						continue
					}
					seen[key] = b.Count > 0
					if seen[key] {
						taken++
					}
				}
			}
		}
	}
	return taken, len(seen)
}

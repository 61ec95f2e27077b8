package layout

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// madeUpTime (2020-01-01) dates what has no counterpart on the host, so that every sandbox shows the same.
const madeUpTime = 1577836800

const openFolder = unix.S_IFDIR | 0o755

// scratchNames lists the scratch folders, in which the server finds only what it evidently needs.
func scratchNames() []string { return []string{"/tmp", "/var/tmp", "/run", "/var/run", "/dev/shm"} }

// makeUp plans an item that is no copy of a file of the host.
func (p *planner) makeUp(path string, kind Kind, mode uint32) *Item {
	when := unix.Timespec{Sec: madeUpTime}
	it := &Item{Path: path, Kind: kind, Stat: unix.Stat_t{Mode: mode, Mtim: when}, sparse: kind == Folder}
	p.items[path] = it
	return it
}

// addSystem plans the root, the kernel's file systems and the empty scratch folders.
func (p *planner) addSystem() error {
	root, err := inspect("/")
	if err != nil {
		return fmt.Errorf("read the root folder: %w", err)
	}
	p.items["/"] = root
	p.makeUp("/proc", Kernel, openFolder).Target = "proc"
	if follow("/sys").missing == "" {
		p.makeUp("/sys", Kernel, openFolder).Target = "sysfs"
	}
	p.makeUp("/dev", Frame, openFolder)
	p.makeUp("/dev/pts", Kernel, openFolder).Target = "devpts"
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		p.makeUp("/dev/"+name, Device, unix.S_IFCHR)
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		p.makeUp("/dev/"+name, Link, unix.S_IFLNK).Target = target
	}

	for _, name := range scratchNames() {
		path := name
		if name != "/dev/shm" {
			path = Resolve(name)
		}
		if p.items[path] != nil || System(path) || p.hidden(filepath.Dir(path)) || follow(filepath.Dir(path)).missing != "" {
			continue
		}
		mode := uint32(unix.S_IFDIR | unix.S_ISVTX | 0o777)
		if filepath.Base(name) == "run" {
			mode = openFolder
		}
		p.makeUp(path, Folder, mode)
		p.scratch = append(p.scratch, path)
	}
	return nil
}

// topEntry returns the entry of a scratch folder that path is or lies in, if any.
func (p *planner) topEntry(path string) (string, bool) {
	for ; path != "/"; path = filepath.Dir(path) {
		if slices.Contains(p.scratch, filepath.Dir(path)) {
			return path, true
		}
	}
	return "", false
}

// addExpected adds what any program takes for granted in the scratch folders:
// the folders for pid files, the resolver's configuration and $TMPDIR.
func (p *planner) addExpected() {
	for _, run := range []string{Resolve("/run"), Resolve("/var/run")} {
		names, _ := readNames(run, maxFrameEntries) // as many as can be had
		for _, it := range p.unplanned(run, names) {
			if it.IsFolder() || it.Kind == Link {
				p.addAlone(it.Path)
			}
		}
	}
	for _, path := range []string{"/etc/resolv.conf", p.getenv("TMPDIR")} {
		r := follow(path)
		for _, step := range append(r.passed, r.reached) {
			p.addAlone(step)
		}
	}
}

// addAlone shows a path that a sparse folder left out, without its neighbours or entries.
func (p *planner) addAlone(path string) {
	if p.items[path] != nil || !p.nearest(path).sparse || p.hidden(path) {
		return
	}
	p.addAlone(filepath.Dir(path))
	it, err := inspect(path)
	switch {
	case err != nil:
	case it.IsFolder():
		// It hides nothing, and a server that gives up root must still get through.
		p.makeUp(path, Folder, it.Stat.Mode|unix.S_IXGRP|unix.S_IXOTH)
	default:
		if it.Kind == Host && it.Stat.Size <= smallFile && readable(path) {
			it.Kind = File
		}
		p.items[path] = it
	}
}

func (p *planner) getenv(key string) string {
	for _, pair := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return value
		}
	}
	return ""
}

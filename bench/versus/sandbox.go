package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"statewalk/bench/internal/rig"
	"statewalk/internal/text"
)

const (
	insideArgument = "-inside-namespaces"

	// These exist only in the sandbox.
	private  = "/run"
	pristine = private + "/pristine"
)

// A job is done by a copy of this program, as the first process of new namespaces. It has either Fuzz or Replay.
type job struct {
	Dir string
	// Files is nil for statewalk, which confines the server itself.
	Files  *files
	Fuzz   *fuzzJob
	Replay *replayJob
}

// files says what is writable: Output, and a scratch copy of the job's folder, which also covers Aliases.
type files struct {
	Output  string
	Aliases []string
}

// sandboxed has a job done on one core, and returns what that gave.
func sandboxed[T any](ctx context.Context, core string, j job) (answer T, err error) {
	self, err := os.Executable()
	if err != nil {
		return answer, err
	}
	request, err := json.Marshal(j)
	if err != nil {
		return answer, err
	}
	cmd := exec.CommandContext(ctx, "taskset", "-c", core, self, insideArgument)
	cmd.Stdin = bytes.NewReader(request)
	rig.Isolate(cmd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, err := rig.Output(cmd)
	if err != nil {
		return answer, fmt.Errorf("in new namespaces: %w", err)
	}
	return answer, json.Unmarshal(out, &answer)
}

func inside(stdin io.Reader, stdout io.Writer) error {
	if err := rig.SettleIn(); err != nil {
		return err
	}
	var j job
	if err := json.NewDecoder(stdin).Decode(&j); err != nil {
		return err
	}
	if err := j.enter(); err != nil {
		return err
	}
	var answer any
	var err error
	if j.Fuzz != nil {
		answer, err = j.Fuzz.run()
	} else {
		answer, err = j.Replay.run()
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(stdout).Encode(answer)
}

func (j job) enter() error {
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("turning core files off: %w", err)
	}
	if j.Files != nil {
		if err := confine(j.Dir, *j.Files); err != nil {
			return err
		}
	}
	return os.Chdir(j.Dir)
}

// A mounter does nothing after its first error.
type mounter struct{ err error }

func (m *mounter) do(what string, step func() error) {
	if m.err != nil {
		return
	}
	if err := step(); err != nil {
		m.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr) {
	options := ""
	if kind == "tmpfs" {
		options = "size=1g"
	}
	m.do("mounting "+target, func() error { return unix.Mount(source, target, kind, flags, options) })
}

func (m *mounter) mkdir(path string) {
	m.do("making "+path, func() error { return os.Mkdir(path, 0o755) })
}

// confine makes all files read-only but for f.Output and a copy of dir in memory.
func confine(dir string, f files) error {
	var m mounter
	m.mount(f.Output, f.Output, "", unix.MS_BIND)
	m.do("making the host's files read-only", func() error {
		return unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	})
	m.do("making "+f.Output+" writable", func() error {
		return unix.MountSetattr(unix.AT_FDCWD, f.Output, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	})

	// Sockets and devices work on a read-only mount too, so the host's are covered.
	m.mount("tmpfs", private, "tmpfs", 0)
	const devices, scratch = private + "/dev", private + "/scratch"
	m.mkdir(devices)
	m.mkdir(devices + "/shm")
	for _, name := range []string{"null", "zero", "random", "urandom"} {
		path := filepath.Join(devices, name)
		m.do("making "+path, func() error { return os.WriteFile(path, nil, 0o666) })
		m.mount("/dev/"+name, path, "", unix.MS_BIND)
	}
	m.mount(devices, "/dev", "", unix.MS_BIND|unix.MS_REC)

	m.mkdir(pristine)
	m.mount(dir, pristine, "", unix.MS_BIND)
	m.do("copying "+dir, func() error { return rig.Run(exec.Command("cp", "-a", pristine, scratch)) })
	for _, target := range append(f.Aliases, dir) {
		m.mount(scratch, target, "", unix.MS_BIND)
	}
	return m.err
}

// cleanCommand is a shell command that makes the named parts of the scratch copy as they are in the server's folder.
func cleanCommand(s server, names []string) string {
	command := "rm -rf"
	for _, name := range names {
		command += " " + text.ShellQuote(s.path(name))
	}
	for _, name := range names {
		if _, err := os.Lstat(s.path(name)); err == nil {
			command += " && " + text.ShellQuote("cp", "-a", filepath.Join(pristine, name), s.path(name))
		}
	}
	return command
}

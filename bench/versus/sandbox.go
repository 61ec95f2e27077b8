package main

import (
	"bytes"
	"context"
	"encoding/json"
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
func sandboxed[T any](ctx context.Context, core string, j job) (answer T) {
	cmd := exec.CommandContext(ctx, "taskset", "-c", core, rig.Must(os.Executable()), insideArgument)
	cmd.Stdin = bytes.NewReader(rig.Must(json.Marshal(j)))
	rig.Isolate(cmd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, err := rig.Output(cmd)
	rig.Checkf(err, "in new namespaces")
	rig.Check(json.Unmarshal(out, &answer))
	return answer
}

// inside does the job that is on stdin, and answers on stdout.
func inside() {
	rig.SettleIn()
	var j job
	rig.Check(json.NewDecoder(os.Stdin).Decode(&j))
	rig.Checkf(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}), "turning core files off")
	if j.Files != nil {
		confine(j.Dir, *j.Files)
	}
	rig.Check(os.Chdir(j.Dir))
	answers := json.NewEncoder(os.Stdout)
	switch {
	case j.Fuzz != nil:
		rig.Check(answers.Encode(j.Fuzz.run()))
	case j.Replay.Harness != nil:
		rig.Check(answers.Encode(j.Replay.seedShare()))
	default:
		rig.Check(answers.Encode(j.Replay.run()))
	}
}

// confine makes all files read-only but for f.Output and a copy of dir in memory.
func confine(dir string, f files) {
	bind := func(source, target string, flags uintptr) {
		rig.Checkf(unix.Mount(source, target, "", unix.MS_BIND|flags, ""), "mounting %s", target)
	}
	bind(f.Output, f.Output, 0)
	rig.Checkf(unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}), "making the host's files read-only")
	rig.Checkf(unix.MountSetattr(unix.AT_FDCWD, f.Output, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}), "making %s writable", f.Output)

	// Sockets and devices work on a read-only mount too, so the host's are covered.
	rig.Checkf(unix.Mount("tmpfs", private, "tmpfs", 0, "size=1g"), "mounting %s", private)
	const devices, scratch = private + "/dev", private + "/scratch"
	rig.Check(os.MkdirAll(devices+"/shm", 0o755))
	for _, name := range []string{"null", "zero", "random", "urandom"} {
		path := filepath.Join(devices, name)
		rig.Check(os.WriteFile(path, nil, 0o666))
		bind("/dev/"+name, path, 0)
	}
	bind(devices, "/dev", unix.MS_REC)

	rig.Check(os.Mkdir(pristine, 0o755))
	bind(dir, pristine, 0)
	rig.Checkf(rig.Run(exec.Command("cp", "-a", pristine, scratch)), "copying %s", dir)
	for _, target := range append(f.Aliases, dir) {
		bind(scratch, target, 0)
	}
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

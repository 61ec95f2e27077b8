package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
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

func sandboxed[T any](ctx context.Context, core string, j job) (answer T, err error) {
	self, err := os.Executable()
	if err != nil {
		return answer, err
	}
	request, err := json.Marshal(j)
	if err != nil {
		return answer, err
	}
	// Root maps many IDs, so that a server can change its user.
	root, ids := os.Getuid() == 0, 1
	if root {
		ids = 1 << 16
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "taskset", "-c", core, self, insideArgument)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings:                []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: ids}},
		GidMappings:                []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: ids}},
		GidMappingsEnableSetgroups: root,
		Setsid:                     true,
		Pdeathsig:                  syscall.SIGKILL,
	}
	// Pdeathsig is sent when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, err := cmd.Output()
	if err != nil {
		return answer, fmt.Errorf("in new namespaces: %w\n%s", err, lastLines(stderr.Bytes()))
	}
	return answer, json.Unmarshal(out, &answer)
}

func inside(stdin io.Reader, stdout io.Writer) error {
	if os.Getpid() != 1 {
		return errors.New(insideArgument + " is for the benchmark's own use")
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
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("raising the loopback interface: %w", err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("turning core files off: %w", err)
	}
	var m mounter
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE)
	m.mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
	if j.Files != nil {
		m.confine(j.Dir, *j.Files)
	}
	if m.err != nil {
		return m.err
	}
	return os.Chdir(j.Dir)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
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

func (m *mounter) confine(dir string, f files) {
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
	m.do("copying "+dir, func() error { return runQuietly(exec.Command("cp", "-a", pristine, scratch)) })
	for _, target := range append(f.Aliases, dir) {
		m.mount(scratch, target, "", unix.MS_BIND)
	}
}

func runQuietly(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, lastLines(out))
	}
	return nil
}

// cleanCommand is a shell command that makes the named parts of the scratch copy as they are in the server's folder.
func cleanCommand(s server, names []string) string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	command := "rm -rf"
	for _, name := range names {
		command += " " + quote(s.path(name))
	}
	for _, name := range names {
		if _, err := os.Lstat(s.path(name)); err == nil {
			command += " && cp -a " + quote(filepath.Join(pristine, name)) + " " + quote(s.path(name))
		}
	}
	return command
}

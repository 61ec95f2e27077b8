package doctor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/archiver"
	"statewalk/deploy/apparmor"
	"statewalk/executor"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/runtime"
)

const sandboxCheck = "sandbox"

func checkMachine(ctx context.Context, o Options) []Check {
	// A server that is built already needs no compiler.
	building := Problem
	if len(o.Server.Command) > 0 {
		building = Warning
	}
	scratch, err := os.MkdirTemp("", "statewalk-doctor")
	if err != nil {
		return []Check{{"temporary files", Problem, err.Error(), "set TMPDIR to a folder that you can write to"}}
	}
	defer os.RemoveAll(scratch)
	checks := []Check{
		checkSandbox(scratch, o.Server.NoSandbox), checkCache(building), checkC(ctx, scratch, building), checkCXX(ctx), checkDebugger(),
		checkArchive(o.SharedArchive), checkDisk(cmp.Or(o.Output, ".")), checkRandomisation(), checkProcessors(),
	}
	if entries, _ := os.ReadDir(o.Output); len(entries) > 0 && !folder.IsCampaign(o.Output) {
		return append(checks, Check{"output", Problem, o.Output + " is no campaign folder, and not empty", "name a new or empty folder with -o"})
	}
	return checks
}

func checkSandbox(scratch string, unwanted bool) Check {
	if unwanted {
		return Check{sandboxCheck, Warning, "it is switched off, so inputs can harm your files and reach your network", "drop --no-sandbox, or use a disposable container"}
	}
	return lookedFor(sandboxCheck, "user, network, mount and PID namespaces work", executor.CheckSandbox(scratch), Problem, "")
}

func checkCache(failing Verdict) Check {
	dir, err := runtime.CacheFolder()
	return lookedFor("cache folder", dir, err, failing, "")
}

// lookedFor is the check of something that was found, unless there is an error.
func lookedFor(name, found string, err error, failing Verdict, advice string) Check {
	if err != nil {
		return Check{name, failing, err.Error(), advice}
	}
	return good(name, "%s", found)
}

// compile runs what `statewalk cc` would, and returns the first line that it prints.
func compile(ctx context.Context, language runtime.Language, args ...string) (string, error) {
	command, err := runtime.Command(language, args, io.Discard)
	if err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	first, _, _ := bytes.Cut(bytes.TrimSpace(out), []byte("\n"))
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command[0], err, first)
	}
	return string(first), nil
}

func checkC(ctx context.Context, scratch string, failing Verdict) Check {
	const name = "C compiler"
	version, err := compile(ctx, runtime.C, "--version")
	if err != nil {
		return Check{Name: name, Verdict: failing, Detail: err.Error()}
	}
	source, program := filepath.Join(scratch, "empty.c"), filepath.Join(scratch, "empty")
	err = os.WriteFile(source, []byte("int main(void) { return 0; }\n"), 0o600)
	if err == nil {
		_, err = compile(ctx, runtime.C, "-o", program, source)
	}
	if err != nil {
		return Check{name, failing, version + " cannot build with the probes: " + err.Error(), "install glibc's headers (on Debian: libc6-dev), or choose another compiler with STATEWALK_CC"}
	}
	_, err = compile(ctx, runtime.C, "-fsanitize=address", "-o", program, source)
	if err != nil {
		return Check{name, Warning, version + " cannot build with -fsanitize=address: " + err.Error(), "install its sanitizer libraries, or most memory errors go unseen"}
	}
	return good(name, "%s; it builds with the probes, and with AddressSanitizer", version)
}

func checkCXX(ctx context.Context) Check {
	version, err := compile(ctx, runtime.CXX, "--version")
	return lookedFor("C++ compiler", version, err, Warning, "nothing, unless the server is written in C++")
}

func checkDebugger() Check {
	path, err := exec.LookPath("gdb")
	if err != nil {
		return Check{"gdb", Warning, "it is not in PATH", "install it, to step through a finding"}
	}
	return good("gdb", "%s", path)
}

func checkArchive(shared bool) Check {
	const name = "ClickHouse"
	if shared {
		return good(name, "a running one is named; no connection was tried")
	}
	command, err := archiver.FindServer()
	if err != nil {
		return Check{name, Warning, err.Error(), "for `statewalk sql` and long campaigns, install one (ClickHouse's own clickhouse-common-static, or Debian 12's clickhouse-server), or name one with --clickhouse"}
	}
	return good(name, "%s", command[0])
}

// checkDisk looks at the campaign's folder, or at the one that it would be made in.
func checkDisk(output string) Check {
	const name, advice = "disk", "free some space, or name a folder on another disk with -o"
	dir := output
	for _, err := os.Stat(dir); os.IsNotExist(err) && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	bytes, err := disk.Free(dir)
	free := disk.Size(bytes)
	detail := fmt.Sprintf("%v is free in %s", free, dir)
	switch {
	case err != nil:
		return Check{name, Problem, err.Error(), "name another folder with -o"}
	case unix.Access(dir, unix.W_OK) != nil:
		return Check{name, Warning, "you cannot write to " + dir, "name another folder with -o"}
	case free < disk.Reserve+disk.MinBudget:
		return Check{name, Problem, detail, advice}
	case free < 1<<30:
		return Check{name, Warning, detail + ", which a campaign may soon fill", advice}
	}
	return good(name, "%s", detail)
}

func checkRandomisation() Check {
	const name, query, noRandomize = "addresses", 0xffffffff, 0x40000
	if setting, _ := os.ReadFile("/proc/sys/kernel/randomize_va_space"); strings.TrimSpace(string(setting)) == "0" {
		return good(name, "the system does not randomise them")
	}
	refusal := make(chan unix.Errno)
	go func() {
		// The thread is changed, so it stays locked and ends with the goroutine.
		goruntime.LockOSThread()
		persona, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, query, 0, 0)
		if errno == 0 {
			_, _, errno = unix.RawSyscall(unix.SYS_PERSONALITY, persona|noRandomize, 0, 0)
		}
		refusal <- errno
	}()
	if errno := <-refusal; errno != 0 {
		return Check{
			name, Warning, "their randomisation cannot be switched off for the server: " + errno.Error(),
			"states do not depend on it, but a server that orders by address is less stable; let the container call personality(2)",
		}
	}
	return good(name, "their randomisation can be switched off for the server")
}

func checkProcessors() Check {
	const name = "processors"
	usable := goruntime.GOMAXPROCS(0)
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // The load then counts as none.
	load := float64(system.Loads[0]) / (1 << unix.SI_LOAD_SHIFT)
	detail := fmt.Sprintf("%d can be used (--workers auto), and the load is %.1f", usable, load)
	if load > float64(goruntime.NumCPU()) {
		return Check{name, Warning, detail, "stop other work, or expect fewer executions and a longer time-out"}
	}
	return good(name, "%s", detail)
}

// WriteProfile writes the AppArmor profile for the running program.
func WriteProfile(w io.Writer) error {
	// On Linux this is the path that AppArmor sees, with links resolved.
	program, err := os.Executable()
	if err != nil {
		return err
	}
	profile, err := apparmor.Profile(program)
	if err == nil {
		_, err = io.WriteString(w, profile)
	}
	return err
}

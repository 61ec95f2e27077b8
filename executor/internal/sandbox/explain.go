package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
	"statewalk/internal/text"
)

// Explain adds the likely cause and the ways out to a failure to start the
// agent or to enter. It goes by the text of err, which may have come through a pipe.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	return explain(err, os.DirFS("/proc"), os.Geteuid() == 0)
}

func explain(err error, proc fs.FS, root bool) error {
	const wayOut = "--no-sandbox runs the server unconfined, with your files and network in its reach"
	if cause := diagnose(err.Error(), proc, root); cause != "" {
		return fmt.Errorf("set up the sandbox: %w: %s (%s)", err, cause, wayOut)
	}
	return fmt.Errorf("set up the sandbox: %w (%s)", err, wayOut)
}

func diagnose(failure string, proc fs.FS, root bool) string {
	read := func(name string) string {
		setting, _ := fs.ReadFile(proc, name) // a setting that is absent restricts nothing
		return strings.TrimSpace(string(setting))
	}
	says := func(errnos ...unix.Errno) bool {
		return slices.ContainsFunc(errnos, func(e unix.Errno) bool { return strings.HasSuffix(failure, e.Error()) })
	}
	starting := strings.Contains(failure, "fork/exec")

	if says(unix.ENOSPC, unix.EUSERS, unix.EPERM) {
		for _, kind := range []string{"user", "net", "mnt", "pid", "ipc", "uts"} {
			if setting := "max_" + kind + "_namespaces"; read("sys/user/"+setting) == "0" {
				return "sysctl user." + setting + " is 0; have it raised"
			}
		}
	}
	switch {
	case starting && says(unix.ENOSPC, unix.EUSERS):
		return "the limit on namespaces is reached; use fewer workers, or have sysctl user.max_user_namespaces raised"
	case starting && says(unix.EINVAL):
		return "the kernel lacks user, network or PID namespaces"
	case !says(unix.EPERM, unix.EACCES, unix.ENOSYS):
		return ""
	case strings.Contains(failure, mountProcStep) && maskedProc(read("self/mountinfo")):
		return "parts of /proc are masked, as in a container; start that with --security-opt systempaths=unconfined"
	case !root && read("sys/kernel/unprivileged_userns_clone") == "0":
		return "sysctl kernel.unprivileged_userns_clone is 0; have it set to 1"
	// The label of a program with a profile ends in its mode, as in "name (enforce)". That profile overrides the sysctl.
	case !root && read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1" && !strings.HasSuffix(read("self/attr/current"), ")"):
		return "AppArmor restricts user namespaces (sysctl kernel.apparmor_restrict_unprivileged_userns is 1); " +
			"allow them to this program with `" + installProfile() + "`"
	case !starting && strings.HasSuffix(read("self/attr/current"), "(enforce)"):
		return "an AppArmor profile confines this program; start a container with --security-opt apparmor=unconfined"
	case strings.Contains(read("self/status"), "Seccomp:\t2"):
		return "a seccomp profile is in force, and a container's forbids namespaces; " +
			"start that with --security-opt seccomp=unconfined"
	}
	return "the system refuses namespaces to this process, as it does in a chroot or under a security module"
}

// installProfile returns the shell command that loads the AppArmor profile, now and at each boot.
func installProfile() string {
	const file = "/etc/apparmor.d/statewalk"
	program, _ := os.Executable() // Without it, PATH may do.
	return fmt.Sprintf("%s doctor --apparmor-profile | sudo tee %s && sudo apparmor_parser -r %[2]s", text.ShellQuote(cmp.Or(program, "statewalk")), file)
}

func maskedProc(mountinfo string) bool {
	return slices.ContainsFunc(parseMounts(mountinfo), func(m mount) bool {
		return strings.HasPrefix(m.point, "/proc/") && m.point != "/proc/sys/fs/binfmt_misc"
	})
}

// A Miss is a path that the server asked for, and that the sandbox may have kept from it.
type Miss struct {
	Path string
	// Writes says that the server meant to make or change the file.
	Writes bool
	// NoFolder says that the file's folder is hidden too, and ReadOnly that neither is.
	NoFolder, ReadOnly bool
}

// Missed reports whether the sandbox hides what the host may have at an absolute path.
func (b *Box) Missed(path string, writes bool) (Miss, bool) {
	path = layout.Resolve(path)
	return Miss{Path: path, Writes: writes, NoFolder: b.plan.Hides(filepath.Dir(path))}, b.plan.Hides(path)
}

// Mentioned returns the misses among the words of a text, such as a shell's or the loader's complaint.
func (b *Box) Mentioned(text string) []Miss {
	var misses []Miss
	for _, path := range layout.Words(text) {
		if !filepath.IsAbs(path) {
			path = b.dir + "/" + path
		}
		if miss, missed := b.Missed(path, false); missed {
			misses = append(misses, miss)
		}
	}
	return misses
}

// Advise names the flag that brings in each missed path that the host has. It is called outside the sandbox.
func (c *Config) Advise(misses []Miss) []string {
	const few = 5
	var advice, named []string
	// The last are the likeliest to be why the server failed.
	for _, miss := range slices.Backward(misses) {
		path, flag := miss.Path, "--readable"
		if miss.Writes {
			flag = "--writable"
			if unix.Access(path, unix.F_OK) != nil && (miss.NoFolder || miss.ReadOnly) {
				path = filepath.Dir(path)
			}
		}
		// To bring in a whole home is no good advice.
		if len(advice) == few || slices.Contains(named, path) || slices.Contains(c.Homes, path) ||
			c.checkNamed(path) != nil || unix.Access(path, unix.R_OK) != nil {
			continue
		}
		named = append(named, path)
		if miss.ReadOnly {
			advice = append(advice, fmt.Sprintf("the server wanted to write to %q, which is read-only in the sandbox; %s %q gives it a copy", miss.Path, flag, path))
		} else {
			advice = append(advice, fmt.Sprintf("the server asked for %q, which the sandbox hides; %s %q brings it in", miss.Path, flag, path))
		}
	}
	return advice
}

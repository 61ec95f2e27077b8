package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
	"statewalk/executor/internal/sandbox/restore"
)

// The view is put together in a temporary root with these entries.
const (
	hostRoot   = "/host"
	viewRoot   = "/view"
	storeRoot  = "/store"  // the private files
	framesRoot = "/frames" // the read-only folders that the host does not have
	blankFile  = "/blank"  // an empty file, which covers the host's sockets
)

const (
	readOnlyFlags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV
	mountProcStep = "mount a new /proc"
)

// enterView makes the planned view the process's root.
func (b *Box) enterView(sockets []string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("detach from the host's mounts: %w", err)
	}
	// Every bind mount made from here on inherits this.
	if err := makeHostReadOnly(); err != nil {
		return fmt.Errorf("make the host's files read-only: %w", err)
	}
	if err := enterTemporaryRoot(); err != nil {
		return fmt.Errorf("change to a temporary root: %w", err)
	}
	if err := mountStore(b.capacity); err != nil {
		return fmt.Errorf("mount a tmpfs for the private files: %w", err)
	}
	writable, err := build(b.plan)
	if err != nil {
		return err
	}
	b.ruleset, err = newRuleset(append(writable, storeRoot))
	if err != nil {
		return err
	}
	for _, path := range sockets {
		if !isSocket(viewRoot + path) {
			continue
		}
		if err := bindReadOnly(blankFile, viewRoot+path); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("mask the socket %q: %w", path, err)
		}
	}
	if err := provideShadow(); err != nil {
		return fmt.Errorf("provide %s: %w", shadowPath, err)
	}
	b.tree, err = restore.Open(storeRoot)
	if err != nil {
		return err
	}
	if err := leaveTemporaryRoot(); err != nil {
		return fmt.Errorf("change to the sandbox's root: %w", err)
	}
	return nil
}

func makeHostReadOnly() error {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &attr) == nil {
		return nil
	}
	// Linux before 5.12 lacks the call, and a seccomp profile of that age refuses it.
	mounts, err := readMounts()
	if err != nil {
		return err
	}
	for _, m := range mounts {
		switch err := remount(m.point, readOnlyFlags); {
		case err == nil:
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.EINVAL):
			// Another mount covers it.
		case errors.Is(err, unix.EACCES) && unix.Access(m.point, unix.F_OK) != nil:
			// The server cannot reach it either.
		default:
			return fmt.Errorf("remount %q: %w", m.point, err)
		}
	}
	return nil
}

// remount sets the flags of one mount, keeping noexec where the host insists on it.
func remount(point string, flags uintptr) error {
	flags |= unix.MS_REMOUNT | unix.MS_BIND
	err := unix.Mount("", point, "", flags, "")
	if errors.Is(err, unix.EPERM) {
		return unix.Mount("", point, "", flags|unix.MS_NOEXEC, "")
	}
	return err
}

func bind(source, point string) error {
	return unix.Mount(source, point, "", unix.MS_BIND|unix.MS_REC, "")
}

func bindReadOnly(source, point string) error {
	if err := bind(source, point); err != nil {
		return err
	}
	return remount(point, readOnlyFlags)
}

func enterTemporaryRoot() error {
	// Any folder would do, since pivot_root uncovers it again. This one is known to exist.
	const point = "/proc"
	if err := unix.Mount("tmpfs", point, "tmpfs", storeFlags, "mode=755"); err != nil {
		return err
	}
	for _, name := range []string{hostRoot, viewRoot, storeRoot, framesRoot} {
		if err := os.Mkdir(point+name, 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(point+blankFile, nil, 0o444); err != nil {
		return err
	}
	if err := unix.PivotRoot(point, point+hostRoot); err != nil {
		return err
	}
	return os.Chdir("/")
}

func leaveTemporaryRoot() error {
	if err := os.Chdir(viewRoot); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it can be detached.
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

func mountStore(size capacity) error {
	// inode64 (Linux 5.9) keeps a long campaign from meeting an inode number twice.
	err := unix.Mount("tmpfs", storeRoot, "tmpfs", storeFlags, size.options()+",inode64")
	if errors.Is(err, unix.EINVAL) {
		err = unix.Mount("tmpfs", storeRoot, "tmpfs", storeFlags, size.options())
	}
	if err != nil {
		return err
	}
	return os.Mkdir(storeRoot+"/"+restore.Files, 0o700)
}

func mountKernel(it *layout.Item) error {
	const flags = unix.MS_NOSUID | unix.MS_NOEXEC
	point := viewRoot + it.Path
	if it.Target == "devpts" {
		return unix.Mount("devpts", point, "devpts", flags, "newinstance,ptmxmode=0666,mode=0620")
	}
	// The kernel wants the access-time flags of the host's instance.
	var err error
	for _, atime := range []uintptr{unix.MS_RELATIME, unix.MS_NOATIME, unix.MS_STRICTATIME} {
		err = unix.Mount(it.Target, point, it.Target, flags|readOnlyFlags|atime, "")
		if err == nil {
			return nil
		}
	}
	if it.Target == "sysfs" {
		// The kernel refuses a new one if a container masks parts of it. The host's will do: it differs only
		// in listing more network devices.
		return bind(hostRoot+it.Path, point)
	}
	return fmt.Errorf("%s: %w", mountProcStep, err)
}

const shadowPath = "/etc/shadow"

// provideShadow stands in for a password file that is withheld or out of reach. A server
// that believes itself root would take every account for locked. Here none has a password.
func provideShadow() error {
	const standIn = "/shadow"
	info, err := os.Lstat(viewRoot + shadowPath)
	if err != nil {
		return nil
	}
	withheld := info.Mode()&os.ModeCharDevice != 0 // a layout.Closed item is the null device
	unreadable := info.Mode().IsRegular() && errors.Is(unix.Access(viewRoot+shadowPath, unix.R_OK), unix.EACCES)
	if !withheld && !unreadable {
		return nil
	}
	accounts, _ := os.ReadFile(viewRoot + "/etc/passwd")
	var entries []byte
	for line := range strings.Lines(string(accounts)) {
		if name, _, found := strings.Cut(line, ":"); found {
			entries = fmt.Appendf(entries, "%s:*:::::::\n", name)
		}
	}
	if err := os.WriteFile(standIn, entries, 0o400); err != nil {
		return err
	}
	return bindReadOnly(standIn, viewRoot+shadowPath)
}

package runtime

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"statewalk/runtime/contract"
)

// The Go files are those that shape what is cached.
//
//go:embed src kit.go bind.go object.go
var sources embed.FS

const (
	stubObject = "stub.o"
	flagsFile  = "flags"
)

// A kit is the cached folder with what one compiler needs to build servers.
type kit struct {
	compiler compiler
	dir      string
	flags    []string
}

func (k *kit) path(name string) string { return filepath.Join(k.dir, name) }

func (k *kit) clang() bool { return slices.Contains(k.flags, clangFlag) }

func openKit(cc compiler) (*kit, error) {
	root, err := cacheRoot()
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, cc.identity(), contract.Version(), wantedFlags(), probeFlags(false), probeFlags(true))
	for _, name := range sourceNames() {
		fmt.Fprintf(hash, "%s\n%s", name, source(name))
	}
	for _, name := range []string{"kit.go", "bind.go", "object.go"} {
		text, _ := sources.ReadFile(name)
		hash.Write(text)
	}
	// The C library may be upgraded under the same compiler.
	if features, err := os.ReadFile("/usr/include/features.h"); err == nil {
		hash.Write(features)
	}
	k := &kit{compiler: cc, dir: filepath.Join(root, fmt.Sprintf("%x", hash.Sum(nil)[:12]))}
	path, err := k.ensure(flagsFile, func(scratch, out string) error {
		flags, err := cc.instrumentation(scratch)
		if err != nil {
			return err
		}
		return os.WriteFile(out, []byte(strings.Join(flags, "\n")), 0o644)
	})
	if err != nil {
		return nil, err
	}
	flags, err := os.ReadFile(path)
	k.flags = strings.Fields(string(flags))
	return k, err
}

// cacheRoot falls back on a private folder under /tmp, for builds without a home.
func cacheRoot() (string, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		root := filepath.Join(cache, "statewalk")
		const writable = 2
		if os.MkdirAll(root, 0o755) == nil && syscall.Access(root, writable) == nil {
			return root, nil
		}
	}
	root := filepath.Join(os.TempDir(), fmt.Sprintf("statewalk-cache-%d", os.Getuid()))
	if err := os.Mkdir(root, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("no folder for the compiled probes (set XDG_CACHE_HOME): %w", err)
	}
	var status syscall.Stat_t
	if err := syscall.Lstat(root, &status); err != nil || int(status.Uid) != os.Getuid() || status.Mode != syscall.S_IFDIR|0o700 {
		return "", fmt.Errorf("%s is not a private folder of yours: set XDG_CACHE_HOME to one", root)
	}
	return root, nil
}

// ensure returns the path of a file in the kit, building it if no one has. Under
// make -j, the others wait for the first.
func (k *kit) ensure(name string, build func(scratch, out string) error) (string, error) {
	path := k.path(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(k.dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(k.dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	// Where locks are not supported the work is done twice, which the rename makes safe.
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	scratch, err := os.MkdirTemp(k.dir, "build")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	out := filepath.Join(scratch, name)
	if err := build(scratch, out); err != nil {
		return "", fmt.Errorf("building statewalk's probes: %w", err)
	}
	return path, os.Rename(out, path)
}

// sourceNames returns the paths of the C files and headers within src.
func sourceNames() []string {
	loose, _ := fs.Glob(sources, "src/*.[ch]")
	inFolders, _ := fs.Glob(sources, "src/*/*.[ch]")
	names := append(loose, inFolders...)
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "src/")
	}
	return names
}

func source(name string) []byte {
	text, _ := sources.ReadFile("src/" + name)
	return text
}

func unpack(dir string) error {
	for _, name := range sourceNames() {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, source(name), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "contract.h"), []byte(contract.Header()), 0o644)
}

// probeFlags compile the probes themselves, which are neither instrumented nor sanitized.
func probeFlags(clang bool) []string {
	flags := []string{
		"-std=gnu11", "-iquote", ".", "-O2", "-fPIC", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-fno-builtin", "-fno-common",
		"-fno-stack-protector", "-fno-omit-frame-pointer", "-fasynchronous-unwind-tables",
	}
	if !clang {
		// All code must stay between first.c and last.c.
		flags = append(flags, "-fno-reorder-functions", "-fno-reorder-blocks-and-partition")
	}
	return flags
}

func (k *kit) compile(scratch, out string, args ...string) error {
	if err := unpack(scratch); err != nil {
		return err
	}
	command := append(probeFlags(k.clang()), "-o", out)
	for _, arg := range args {
		// g++ goes back to C++ after each file.
		switch filepath.Ext(arg) {
		case ".c":
			command = append(command, "-x", "c")
		case ".a":
			command = append(command, "-x", "none")
		}
		command = append(command, arg)
	}
	return k.compiler.run(scratch, command...)
}

// stub is faster in a program, where it has the runtime at hand.
func (k *kit) stub(program bool) (string, error) {
	name, args := stubObject, []string{"-c", "stub.c", "-momit-leaf-frame-pointer"}
	if program {
		name, args = "program-"+name, append(args, "-DSWK_PROGRAM")
	}
	return k.ensure(name, func(scratch, out string) error { return k.compile(scratch, out, args...) })
}

// ownWork matches the files that follow no pointer of the server's unguarded. A bad access in them is ours.
var ownWork = regexp.MustCompile(
	`^(start|(snapshot|inplace)/\w+|\w+/(client|custom|exit|handover|inetd|inherited|modules|real|steps|template))\.c$`)

// probesArgs link the runtime into one object, but for its imports and last.c. blame.c depends on the order.
func probesArgs() []string {
	var own, others []string
	for _, name := range sourceNames() {
		switch {
		case ownWork.MatchString(name):
			own = append(own, name)
		case strings.HasSuffix(name, ".c") && !slices.Contains([]string{"core/first.c", "core/middle.c", "core/last.c", "stub.c"}, name):
			others = append(others, name)
		}
	}
	return slices.Concat([]string{"-r", "-nostdlib", "core/first.c"}, own, []string{"core/middle.c"}, others)
}

// probes returns the path of the runtime's object before it is bound.
func (k *kit) probes(staticSanitizer bool) (string, error) {
	name, args := "probes.o", probesArgs()
	if staticSanitizer {
		name, args = "probes-strong.o", append(args, "-DSWK_STATIC_SANITIZER")
	}
	return k.ensure(name, func(scratch, out string) error {
		// The shared unwinder would call the server's memset and strlen. A few functions, such as
		// pthread_atfork, are only in the static part of libc.
		for _, library := range []string{"libgcc_eh.a", "libc_nonshared.a"} {
			path, err := k.compiler.find(library)
			if err != nil {
				return err
			}
			args = append(args, path)
		}
		return k.compile(scratch, out, args...)
	})
}

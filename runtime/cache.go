package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// CacheFolder returns where the compiled runtime is kept, and makes it if need be. For builds without a home,
// that is a private folder under /tmp.
func CacheFolder() (string, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		root := filepath.Join(cache, "statewalk")
		const writable = 2
		if os.MkdirAll(root, 0o755) == nil && syscall.Access(root, writable) == nil {
			return root, nil
		}
	}
	root := filepath.Join(os.TempDir(), fmt.Sprintf("statewalk-cache-%d", os.Getuid()))
	if err := os.Mkdir(root, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("no folder for the compiled runtime (set XDG_CACHE_HOME): %w", err)
	}
	var status syscall.Stat_t
	if err := syscall.Lstat(root, &status); err != nil || int(status.Uid) != os.Getuid() || status.Mode != syscall.S_IFDIR|0o700 {
		return "", fmt.Errorf("%s is not a private folder of yours: set XDG_CACHE_HOME to one", root)
	}
	return root, nil
}

// ensure returns the path of a file or folder in the kit, and builds it first if no one has. build gets a
// scratch folder with the sources, and the path in it to write to. Under make -j, the others wait for the first.
func (k *kit) ensure(name string, build func(scratch, out string) error) (string, error) {
	path := filepath.Join(k.dir, name)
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
	if err := unpack(scratch); err != nil {
		return "", err
	}
	out := filepath.Join(scratch, name)
	if err := build(scratch, out); err != nil {
		return "", fmt.Errorf("building statewalk's runtime: %w", err)
	}
	if err := os.Rename(out, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return path, nil
}

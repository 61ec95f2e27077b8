package restore

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

func readAttributes(dir int, name string, buffer []byte) (attributes, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return attributes{}, err
	}
	a := attributes{mode: stat.Mode, times: [2]unix.Timespec{stat.Atim, stat.Mtim}}
	path := pathAt(dir, name)
	keys, err := xattrKeys(path, buffer)
	if len(keys) > 0 {
		a.xattrs = map[string]string{}
	}
	for _, key := range keys {
		n, err := unix.Lgetxattr(path, key, buffer)
		if err != nil {
			return a, err
		}
		a.xattrs[key] = string(buffer[:n])
	}
	return a, err
}

// xattrKeys lists the extended attributes that a server can set. They include
// access control lists, which decide the modes of new files.
func xattrKeys(path string, buffer []byte) ([]string, error) {
	n, err := unix.Llistxattr(path, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var keys []string
	for key := range strings.SplitSeq(string(buffer[:n]), "\x00") {
		if strings.HasPrefix(key, "user.") || strings.HasPrefix(key, "system.posix_acl_") {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// restorePermissions must not be given a symbolic link, which it would follow.
func (a *attributes) restorePermissions(dir int, name string, buffer []byte) error {
	path := pathAt(dir, name)
	keys, err := xattrKeys(path, buffer)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if _, wanted := a.xattrs[key]; !wanted {
			if err := unix.Lremovexattr(path, key); err != nil {
				return err
			}
		}
	}
	for key, value := range a.xattrs {
		if err := unix.Lsetxattr(path, key, []byte(value), 0); err != nil {
			return err
		}
	}
	return unix.Fchmodat(dir, name, a.mode&^unix.S_IFMT, 0)
}

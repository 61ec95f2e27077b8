package sandbox

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRestoreUndoesRandomOperations(t *testing.T) {
	for _, c := range []struct {
		name, limit, value string
		rounds             int
	}{
		{name: "watched", rounds: 600},
		{"no inotify", "max_inotify_instances", "0", 100},
		{"few watches", "max_inotify_watches", "5", 50},
	} {
		t.Run(c.name, func(t *testing.T) {
			asAgent(t, func() Config { return serverFolder(t) }, func(config Config) {
				if c.limit != "" {
					setOwnLimit(t, c.limit, c.value)
				}
				b := enter(t, config)
				runRounds(t, b, c.rounds, config.Dir, "/tmp")
				if c.limit == "" {
					wantNotice(t, b)
				} else {
					wantNotice(t, b, "slow", "fs.inotify.max_user_watches")
				}
			})
		})
	}
}

// runRounds follows each burst of operations with a Mark, or a Restore of any of the last few.
func runRounds(t *testing.T, b *Box, rounds int, roots ...string) {
	const seed, kept = 1, 4
	t.Logf("seed %d", seed)
	v := vandal{Rand: rand.New(rand.NewPCG(seed, seed))}
	marks := []*marked{mark(t, b, roots...)}
	current := marks[0]
	for round := range rounds {
		for range v.IntN(20) {
			v.paths = takePicture(t, roots...).paths
			v.operate()
		}
		if v.IntN(8) == 0 {
			current = mark(t, b, roots...)
			marks = append(marks[max(0, len(marks)-kept):], current)
			continue
		}
		before, last := takePicture(t, roots...), current
		if v.IntN(3) == 0 {
			current = marks[v.IntN(len(marks))]
		}
		replaced := current.restore(t)
		for _, inode := range replaced {
			if slices.Contains(before.inodes, inode) {
				t.Fatalf("round %d: inode %d was replaced though it still existed", round, inode)
			}
		}
		after := takePicture(t, roots...)
		for i, inode := range current.want.inodes {
			if changed := after.inodes[i] != inode; current == last && changed != slices.Contains(replaced, inode) {
				t.Fatalf("round %d: %q went from inode %d to %d, replaced %v", round, after.paths[i], inode, after.inodes[i], replaced)
			}
		}
		current.want = after
	}
}

// A vandal does to files what a fuzzed server might.
type vandal struct {
	*rand.Rand
	paths []string
}

func (v *vandal) existing() string { return v.paths[v.IntN(len(v.paths))] }

// target returns a path that may be free or taken.
func (v *vandal) target() string {
	folder := v.existing()
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() {
		folder = filepath.Dir(folder)
	}
	return folder + "/" + string(rune('a'+v.IntN(6)))
}

// operate ignores failures: many operations make no sense for the file that they meet.
func (v *vandal) operate() {
	write := func(path string, flags int, at int64) error {
		fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|flags, 0o666)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		_, err = unix.Pwrite(fd, []byte(strings.Repeat(string(rune('A'+v.IntN(26))), 1<<v.IntN(14))), at)
		return err
	}
	operations := []func() error{
		func() error { return write(v.target(), unix.O_CREAT|unix.O_TRUNC, 0) },
		func() error { return write(v.existing(), unix.O_APPEND, 0) },
		func() error { return write(v.existing(), 0, 0) },
		func() error { return write(v.existing(), 0, v.Int64N(20_000)) },
		func() error { return unix.Truncate(v.existing(), v.Int64N(10_000)) },
		func() error { return unix.Mkdir(v.target(), 0o777) },
		func() error { return unix.Mkdir(v.target(), 0) },
		func() error { return os.Remove(v.existing()) },
		func() error { return os.RemoveAll(v.target()) },
		func() error { return unix.Rename(v.existing(), v.target()) },
		func() error { return unix.Rename(v.existing(), v.target()) },
		func() error {
			return unix.Renameat2(unix.AT_FDCWD, v.existing(), unix.AT_FDCWD, v.existing(), unix.RENAME_EXCHANGE)
		},
		func() error { return unix.Link(v.existing(), v.target()) },
		func() error { return unix.Link(v.existing(), v.target()) },
		func() error { return unix.Symlink(v.existing(), v.target()) },
		func() error { return unix.Mkfifo(v.target(), 0o644) },
		func() error { return unix.Mknod(v.target(), unix.S_IFSOCK|0o755, 0) },
		func() error { return unix.Chmod(v.existing(), v.Uint32N(0o10000)) },
		func() error { return unix.Lchown(v.existing(), 0, 0) },
		func() error { return unix.Lsetxattr(v.existing(), "user.note", []byte{byte(v.Uint32())}, 0) },
		func() error {
			times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: v.Int64N(1 << 30)}}
			return unix.UtimesNanoAt(unix.AT_FDCWD, v.existing(), times, unix.AT_SYMLINK_NOFOLLOW)
		},
	}
	_ = operations[v.IntN(len(operations))]()
}

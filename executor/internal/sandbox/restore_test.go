package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// serverFolder returns a working folder with a bit of everything, mount points included.
func serverFolder(t testing.TB) Config {
	dir := hostFolder(t)
	for _, name := range []string{"a", "b", "log", "d/a", "d/c", "d/d/b", "e/a"} {
		put(t, dir+"/"+name, name)
	}
	putProgram(t, dir+"/server")
	putProgram(t, dir+"/d/lib.so")
	check(t, os.Symlink("d", dir+"/soft"))
	return Config{Dir: dir}
}

func withFiles(t *testing.T, body func(b *Box, dir string)) {
	t.Helper()
	inBox(t, func() Config { return serverFolder(t) }, func(b *Box, c Config) { body(b, c.Dir) })
}

func openFile(t testing.TB, path string, flags int) *os.File {
	t.Helper()
	f, err := os.OpenFile(path, flags, 0o644)
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func mapFile(t *testing.T, f *os.File) []byte {
	t.Helper()
	data, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	check(t, err)
	return data
}

func wantReplaced(t *testing.T, got []uint64, want ...uint64) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("replaced inodes %v, want %v", got, want)
	}
}

func TestRestoreKeepsInodes(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		log := openFile(t, "log", os.O_WRONLY|os.O_APPEND)
		m := mark(t, b, dir)
		for range 2 {
			_, err := log.WriteString("line")
			check(t, err)
			check(t, os.Rename("log", "e/rotated"))
			check(t, os.Rename("d/d", "outer"))
			check(t, os.Rename("d", "outer/inner"))
			check(t, os.Chmod("outer/inner", 0))
			wantReplaced(t, m.restore(t))
		}
	})
}

func TestRestoreReportsWhatItRecreates(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		listener, err := net.Listen("unix", "control")
		check(t, err)
		defer listener.Close()
		m := mark(t, b, dir)
		for range 2 {
			want := []uint64{inodeOf(t, "control"), inodeOf(t, "e"), inodeOf(t, "e/a")}
			check(t, os.Remove("control"))
			check(t, os.RemoveAll("e"))
			wantReplaced(t, m.restore(t), want...)
		}
	})
}

func TestRestoreFollowsNoLink(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		m := mark(t, b, dir, "/tmp")
		wantWritable(t, "e/a")
		check(t, os.Rename("e", "moved"))
		check(t, os.Symlink("d", "e"))
		check(t, os.Symlink(dir, "/tmp/link"))
		wantReplaced(t, m.restore(t))
	})
}

func TestRestoreReturnsToTheWorkingFolder(t *testing.T) {
	inBox(t, func() Config { return Config{Dir: folderIn(t, "/tmp")} }, func(b *Box, c Config) {
		m := mark(t, b, "/tmp")
		check(t, os.Remove(c.Dir))
		m.restore(t)
		wantWritable(t, "new")
	})
}

func TestRestoreSeesHiddenWrites(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		f := openFile(t, "a", os.O_RDWR)
		mappedEarly := mapFile(t, f)
		mappedEarly[0] = '1'
		check(t, f.Close())
		held := openFile(t, "b", os.O_RDWR)
		m := mark(t, b, dir)

		mappedEarly[0] = '2'
		m.restore(t)

		for _, f := range []*os.File{openFile(t, "log", os.O_RDWR), held} {
			data := mapFile(t, f)
			data[0]++
			check(t, unix.Munmap(data))
			if f != held {
				check(t, f.Close())
			}
			m.restore(t)
		}

		check(t, os.Mkdir("new", 0o755))
		check(t, os.Link("e/a", "new/link"))
		wantWritable(t, "new/link")
		check(t, os.RemoveAll("new"))
		m.restore(t)
	})
}

func TestRestoreRemovesDeepTree(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		m := mark(t, b, dir)
		fd, err := unix.Open(".", unix.O_RDONLY, 0)
		check(t, err)
		for range 3000 {
			check(t, unix.Mkdirat(fd, "deep", 0))
			next, err := unix.Openat(fd, "deep", unix.O_RDONLY, 0)
			check(t, err)
			unix.Close(fd)
			fd = next
		}
		check(t, unix.Renameat(unix.AT_FDCWD, "d", fd, "d"))
		unix.Close(fd)
		check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: 64}))
		wantReplaced(t, m.restore(t))
	})
}

func TestRestoreAfterQueueOverflow(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
		check(t, err)
		limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
		check(t, err)
		m := mark(t, b, dir)
		for range limit/2 + 1 {
			check(t, os.Chmod("a", 0o600)) // an event each for the file and its folder
		}
		wantWritable(t, "e/a", "d/d/new")
		m.restore(t)
		wantNotice(t, b)
	})
}

func TestWatchesRunOutDuringRestore(t *testing.T) {
	asAgent(t, func() Config { return serverFolder(t) }, func(c Config) {
		setOwnLimit(t, "max_inotify_watches", "500")
		b := enter(t, c)
		openFile(t, "a", os.O_RDONLY) // so that its watch outlives its name
		m := mark(t, b, c.Dir, "/tmp")
		wantNotice(t, b)
		rival, err := unix.InotifyInit1(0)
		check(t, err)
		check(t, filepath.WalkDir("/usr", func(path string, _ fs.DirEntry, _ error) error {
			if _, err := unix.InotifyAddWatch(rival, path, unix.IN_DELETE); errors.Is(err, unix.ENOSPC) {
				return fs.SkipAll
			}
			return nil
		}))
		check(t, os.Remove("a"))
		m.restore(t)
		wantNotice(t, b, "slow")
		wantWritable(t, "a")
		m.restore(t)
	})
}

func TestRestoreOnFullStore(t *testing.T) {
	withFiles(t, func(b *Box, dir string) {
		log := openFile(t, "log", os.O_WRONLY|os.O_APPEND)
		m := mark(t, b, dir)
		before, err := usage()
		check(t, err)
		want := []uint64{inodeOf(t, "log"), inodeOf(t, "a")}

		// The deleted log keeps all the space for as long as it is open.
		check(t, os.Remove("log"))
		check(t, os.Remove("a"))
		check(t, os.Rename("d", "e/d"))
		for chunk := make([]byte, 1<<20); err == nil; {
			_, err = log.Write(chunk)
		}
		if !errors.Is(err, unix.ENOSPC) {
			t.Fatal(err)
		}
		wantReplaced(t, m.restore(t), want...)

		check(t, log.Close())
		m.restore(t)
		var store unix.Statfs_t
		check(t, unix.Statfs(".", &store))
		if after, _ := usage(); after != before || store.Blocks != b.capacity.pages {
			t.Errorf("%v of %d pages are used, want %v of %d", after, store.Blocks, before, b.capacity.pages)
		}
	})
}

func TestRestoreKeepsHoles(t *testing.T) {
	withFiles(t, func(b *Box, _ string) {
		const size = 1 << 40
		f := openFile(t, "database", os.O_RDWR|os.O_CREATE)
		check(t, f.Truncate(size))
		_, err := f.WriteAt([]byte("kept"), size/2)
		check(t, err)
		m := mark(t, b)
		for _, at := range []int64{0, size/2 - 2, size - 4} {
			_, err = f.WriteAt([]byte("lost"), at)
			check(t, err)
		}
		m.restore(t)
		for at, want := range map[int64]string{0: "\x00\x00\x00\x00", size / 2: "kept", size - 4: "\x00\x00\x00\x00"} {
			got := make([]byte, 4)
			if _, err := f.ReadAt(got, at); err != nil || string(got) != want {
				t.Errorf("read %q (%v) at %d, want %q", got, err, at, want)
			}
		}
	})
}

func TestStatesShareContents(t *testing.T) {
	withFiles(t, func(b *Box, _ string) {
		const size = 4 << 20
		put(t, "large", strings.Repeat("x", size))
		mark(t, b)
		check(t, os.Chmod("large", 0o600))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		mark(t, b)
		runtime.ReadMemStats(&after)
		if grown := after.TotalAlloc - before.TotalAlloc; grown > size/4 {
			t.Errorf("the second mark allocated %d bytes", grown)
		}
	})
}

func TestCleanRestoreOpensNothing(t *testing.T) {
	withFiles(t, func(b *Box, _ string) {
		m := mark(t, b)
		wantWritable(t, "a", "new")
		m.restore(t)
		wantText(t, "a", "a")
		// With no descriptor to be had, any look at a file would fail.
		check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: 64}))
		_, err := b.Restore(m.state)
		check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: 64}))
		check(t, err)
	})
}

// BenchmarkRestore includes the server's own system calls.
func BenchmarkRestore(b *testing.B) {
	for name, execute := range map[string]func(log *os.File) error{
		"clean": func(*os.File) error { return nil },
		"appended_log": func(log *os.File) error {
			_, err := log.WriteString("a line of the log\n")
			return err
		},
		"upload":                func(*os.File) error { return os.WriteFile("d/upload", make([]byte, 1000), 0o644) },
		"delete_oldest_of_1000": func(*os.File) error { return os.Remove("crowd/0") },
		"upload_and_delete": func(*os.File) error {
			return errors.Join(os.WriteFile("d/upload", make([]byte, 1000), 0o644), os.Remove("d/c"))
		},
	} {
		b.Run(name, func(b *testing.B) {
			output := asAgent(b, func() Config { return serverFolder(b) }, func(c Config) {
				box := enter(b, c)
				putMany(b, "crowd", 1000)
				log := openFile(b, "log", os.O_WRONLY|os.O_APPEND)
				m := mark(b, box)
				for b.Loop() {
					err := execute(log)
					if err == nil {
						_, err = box.Restore(m.state)
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			}, fmt.Sprintf("-test.benchtime=%dx", b.N))
			if match := regexp.MustCompile(`([\d.]+) ns/op`).FindStringSubmatch(output); match != nil {
				perRestore, err := strconv.ParseFloat(match[1], 64)
				check(b, err)
				b.ReportMetric(perRestore, "ns/op")
			}
		})
	}
}

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestCopiesAreFaithful(t *testing.T) {
	const odd = "odd, \\name\n\xff"
	when := time.Unix(1_000_000_000, 42)
	inBox(t, func() Config {
		dir := hostFolder(t) + "/" + odd
		put(t, dir+"/sub/"+odd, "text")
		putProgram(t, dir+"/server"+odd)
		check(t, os.Link(dir+"/sub/"+odd, dir+"/hard"))
		check(t, os.Symlink("sub/"+odd, dir+"/soft"))
		check(t, unix.Mkfifo(dir+"/pipe", 0o640))
		check(t, os.Chmod(dir+"/hard", 0o751))
		check(t, os.Chtimes(dir+"/hard", when, when))
		check(t, os.Chtimes(dir+"/sub", when, when))
		check(t, os.Symlink(dir, dir+"-link"))
		return Config{Dir: dir + "-link"}
	}, func(b *Box, _ Config) {
		wantNotice(t, b)
		wantText(t, "soft", "text")
		file, err := os.Stat("hard")
		check(t, err)
		folder, err := os.Stat("sub")
		check(t, err)
		if file.Mode() != 0o751 || !file.ModTime().Equal(when) || !folder.ModTime().Equal(when) {
			t.Errorf("got mode %v and times %v, %v", file.Mode(), file.ModTime(), folder.ModTime())
		}
		var pipe unix.Statfs_t
		check(t, unix.Statfs("pipe", &pipe))
		if pipe.Type != unix.TMPFS_MAGIC || pipe.Flags&unix.ST_RDONLY != 0 {
			t.Error("the FIFO is the host's")
		}
		wantWritable(t, "hard")
		wantText(t, "soft", "written")
		wantText(t, "server"+odd, "\x7fELF")
		wantReadOnly(t, "server"+odd)
	})
}

func TestLargeWorkingFolder(t *testing.T) {
	inBox(t, func() Config {
		dir := hostFolder(t)
		putMany(t, dir+"/crowd", 10_100)
		putSparse(t, dir+"/big.iso", 1<<30)
		for i := range 10 {
			putSparse(t, fmt.Sprint(dir, "/media/", i), 4<<20)
		}
		for _, name := range []string{"small", "deep/er/small", "crowd/named/a", "crowd/spool/a", "crowd/out/secret"} {
			put(t, dir+"/"+name, "text")
		}
		return Config{
			Dir: dir, Command: []string{"/bin/true", "--root=crowd/named"},
			Writable: []string{dir + "/crowd/spool"}, Hidden: []string{dir + "/crowd/out"},
		}
	}, func(b *Box, _ Config) {
		wantNotice(t, b, "big.iso", "crowd", "media/7", "and 2 more", "--writable")
		wantText(t, "crowd/9", "many")
		wantReadOnly(t, "crowd/9", "crowd/new", "big.iso", "media/9")
		wantWritable(t, "new", "small", "deep/er/small", "media/0", "crowd/named/a", "crowd/spool/new")
		wantAbsent(t, "crowd/out/secret")
	})
}

func TestUnusualWorkingFolders(t *testing.T) {
	for name, dir := range map[string]string{"root": "/", "tmp": "/tmp", "usr": "/usr", "run": "/var/run"} {
		t.Run(name, func(t *testing.T) {
			inBox(t, func() Config {
				tmp := folderIn(t, "/tmp")
				put(t, tmp+"/conf", "conf")
				put(t, tmp+"/out/secret", "secret")
				return Config{Dir: dir, Command: []string{"/bin/true", tmp + "/conf"}, Hidden: []string{tmp + "/out"}}
			}, func(b *Box, c Config) {
				wantText(t, c.Command[1], "conf")
				wantAbsent(t, c.Hidden...)
				m, order := mark(t, b, filepath.Dir(c.Command[1])), listing(t, ".")
				wantWritable(t, "sandbox-test-new", c.Command[1])
				m.restore(t)
				if got := listing(t, "."); !slices.Equal(got, order) {
					t.Errorf("the folder holds %q, want %q", got, order)
				}
			})
		})
	}
}

func TestUnreadableEntries(t *testing.T) {
	inBox(t, func() Config {
		dir := hostFolder(t)
		put(t, dir+"/closed/a", "a")
		put(t, dir+"/file", "file")
		for _, path := range []string{dir + "/closed", dir + "/file"} {
			if os.Geteuid() == 0 {
				check(t, os.Chown(path, ordinaryUser, ordinaryUser))
			}
			check(t, os.Chmod(path, 0))
			t.Cleanup(func() { check(t, os.Chmod(path, 0o700)) })
		}
		return Config{Dir: dir}
	}, func(b *Box, _ Config) {
		// The sandbox can read what its own user owns, whatever the mode.
		if _, err := os.ReadFile("file"); err == nil {
			wantNotice(t, b)
			wantText(t, "closed/a", "a")
		} else {
			wantNotice(t, b, "closed", "file")
		}
		m := mark(t, b)
		wantWritable(t, "new")
		m.restore(t)
		wantAbsent(t, "new")
	})
}

func TestNestedPrivatePaths(t *testing.T) {
	inBox(t, func() Config {
		tmp := folderIn(t, "/tmp")
		put(t, tmp+"/work/spool/in/a", "a")
		putSparse(t, tmp+"/work/big", 9<<20)
		check(t, os.Symlink(tmp+"/work/spool", tmp+"/link"))
		return Config{Dir: tmp + "/work", Writable: []string{tmp + "/work/spool/in", tmp + "/link", tmp + "/work/big", tmp + "/link"}}
	}, func(b *Box, _ Config) {
		wantNotice(t, b)
		m := mark(t, b, "/tmp")
		wantWritable(t, "big")
		check(t, os.Rename("../link/in/a", "/tmp/a"))
		m.restore(t)
	})
}

func TestScratchFoldersHoldWhatIsNamed(t *testing.T) {
	inBox(t, func() Config {
		var needed []string
		need := func(parent, name, text string) string {
			path := folderIn(t, parent) + name
			put(t, path, text)
			needed = append(needed, path)
			return path
		}
		host, unrelated := hostFolder(t), folderIn(t, "/tmp")
		work := filepath.Dir(need("/tmp", "/work/top.conf", "root = '"+need("/var/tmp", "/data", "")+"';"))
		check(t, os.Symlink(need("/tmp", "/linked", ""), work+"/link"))
		third := need("/tmp", "/third.conf", "log "+filepath.Dir(need("/dev/shm", "/a", ""))+"/%s.log\n")
		put(t, work+"/conf.d/second.conf", "Include "+third)
		put(t, host+"/first.conf", "Include conf.d/second.conf\n")
		spaced := folderIn(t, "/tmp") + " with space"
		put(t, spaced, "")
		t.Cleanup(func() { check(t, os.Remove(spaced)) })
		put(t, work+"/spaced.conf", `file "`+spaced+`" # comment`)
		needed = append(needed, spaced)

		c := Config{
			Dir: work,
			Command: []string{
				need("/tmp", "/server.sh", "#!/bin/sh\nexec "+need("/tmp", "/real", "")),
				host + "/first.conf", "--opt=" + need("/tmp", "/opt", ""), "-c" + need("/tmp", "/short", ""),
			},
			Env: []string{"LD_LIBRARY_PATH=/lib:" + filepath.Dir(need("/tmp", "/lib.so", ""))},
		}
		c.Env = append(c.Env, "NEEDED="+strings.Join(needed, ":"), "UNRELATED="+unrelated)
		return c
	}, func(_ *Box, c Config) {
		for _, path := range filepath.SplitList(strings.TrimPrefix(c.Env[1], "NEEDED=")) {
			if _, err := os.Stat(path); err != nil {
				t.Error(err)
			}
			wantWritable(t, path)
		}
		wantAbsent(t, strings.TrimPrefix(c.Env[2], "UNRELATED="))
	})
}

func TestRunFolder(t *testing.T) {
	asAgent(t, func() Config { return Config{Dir: hostFolder(t)} }, func(c Config) {
		// These mounts stand in for the host's, inside the test's own namespace.
		check(t, unix.Mount("tmpfs", "/run", "tmpfs", 0, ""))
		check(t, unix.Mount("tmpfs", "/etc", "tmpfs", 0, ""))
		put(t, "/run/resolver/state/stub.conf", "nameserver 127.0.0.53")
		put(t, "/run/resolver/state/other", "")
		put(t, "/run/daemon/daemon.pid", "")
		put(t, "/run/top.pid", "")
		check(t, os.Symlink("state/stub.conf", "/run/resolver/current"))
		check(t, os.Symlink("../run/resolver/current", "/etc/resolv.conf"))
		enter(t, c)
		wantText(t, "/etc/resolv.conf", "nameserver 127.0.0.53")
		wantAbsent(t, "/run/resolver/state/other", "/run/daemon/daemon.pid", "/run/top.pid")
		wantWritable(t, "/run/daemon/daemon.pid")
	})
}

func TestWritableBeyondItsBudget(t *testing.T) {
	asAgent(t, func() Config {
		host := hostFolder(t)
		putSparse(t, host+"/big", 257<<20)
		return Config{Dir: hostFolder(t), Writable: []string{host}}
	}, func(c Config) {
		_, err := Enter(c)
		wantError(t, err, "--writable", c.Writable[0], "256 MiB")
	})
}

func TestPrepareRefuses(t *testing.T) {
	dir, server := t.TempDir(), []string{"/bin/true"}
	put(t, dir+"/out/file", "")
	for want, c := range map[string]Config{
		`missing": it does not exist`:  {Dir: dir, Command: server, Writable: []string{dir + "/missing"}},
		"neither a folder nor a":       {Dir: dir, Command: server, Writable: []string{"/dev/null"}},
		"belongs to the kernel":        {Dir: "/proc", Command: server},
		"it is not a folder":           {Dir: dir + "/out/file", Command: server},
		"path is empty":                {Dir: dir, Command: server, Hidden: []string{""}},
		"no server command":            {Dir: dir},
		"hidden from the server; keep": {Dir: dir + "/out", Command: server, Hidden: []string{dir + "/out"}},
		`server "`:                     {Dir: dir, Command: []string{dir + "/out/file"}, Hidden: []string{dir + "/out"}},
	} {
		wantError(t, c.Prepare(), want)
	}
}

func BenchmarkEnter(b *testing.B) {
	for name, dir := range map[string]string{"empty": "", "usr": "/usr", "root": "/"} {
		b.Run(name, func(b *testing.B) {
			setup := func() Config { return Config{Dir: dir} }
			if dir == "" {
				setup = func() Config { return Config{Dir: hostFolder(b)} }
			}
			for range b.N {
				asAgent(b, setup, func(c Config) { mark(b, enter(b, c)) }, "-test.benchtime=1x")
			}
		})
	}
}

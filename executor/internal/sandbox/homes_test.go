package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onOwnHost runs body in a namespace where /home, /opt and /mnt are empty, and the user's home is /opt/me.
func onOwnHost(t *testing.T, body func()) {
	t.Helper()
	asAgent(t, func() Config { return Config{Dir: "/"} }, func(Config) {
		// The search for secrets keeps to the disk that /opt is on.
		for _, folder := range []string{"/home", "/opt", "/mnt"} {
			check(t, unix.Mount("tmpfs", folder, "tmpfs", 0, "mode=755"))
		}
		t.Setenv("HOME", "/opt/me")
		t.Setenv("PATH", "/usr/bin:/bin")
		put(t, "/opt/me/.ssh/key", "secret")
		put(t, "/opt/me/diary", "secret")
		body()
	})
}

func prepareAndEnter(t *testing.T, c *Config) *Box {
	t.Helper()
	if c.Command == nil {
		c.Command = []string{"/bin/true"}
	}
	c.Env = append(c.Env, "HOME="+os.Getenv("HOME"))
	check(t, c.Prepare())
	return enter(t, *c)
}

func putPrivate(t *testing.T, path string) {
	t.Helper()
	put(t, path, "secret")
	check(t, os.Chmod(path, 0o600))
}

func wantClosed(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			t.Errorf("%q can be read: %q", path, text)
		}
	}
}

func wantListing(t *testing.T, folder string, want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(listing(t, folder))); !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

func TestHomesAreEmpty(t *testing.T) {
	onOwnHost(t, func() {
		put(t, "/home/other/diary", "secret")
		put(t, "/opt/work/server.conf", "include /opt/me/diary")
		put(t, "/opt/public", "public")
		check(t, os.Symlink("/opt/me/.ssh/key", "/opt/work/link"))
		for point, source := range map[string]string{"/mnt/all": "/opt", "/mnt/me": "/opt/me", "/mnt/keys": "/opt/me/.ssh", "/mnt/proc": "/proc"} {
			check(t, os.Mkdir(point, 0o755))
			check(t, bind(source, point))
		}
		put(t, "/mnt/diary", "")
		check(t, bind("/opt/me/diary", "/mnt/diary"))

		b := prepareAndEnter(t, &Config{Dir: "/opt/work", Command: []string{"/bin/true", "server.conf", "/opt/me", "..", "/"}})
		wantNotice(t, b)
		for _, folder := range []string{"/opt/me", "/home", "/root", "/mnt/all/me", "/mnt/me", "/mnt/keys", "/mnt/proc", "/proc/1/root/opt/me"} {
			wantListing(t, folder)
		}
		wantClosed(t, "link", "/mnt/diary")
		wantText(t, "/mnt/all/public", "public")
		m := mark(t, b, "/opt/me")
		wantWritable(t, "/opt/me/history")
		m.restore(t)
	})
}

func TestHomeBesideTheWorkingFolderInTmp(t *testing.T) {
	onOwnHost(t, func() {
		check(t, unix.Mount("tmpfs", "/tmp", "tmpfs", 0, ""))
		put(t, "/tmp/job/home/diary", "secret")
		put(t, "/tmp/job/work/server.conf", "/tmp/job/home/diary")
		t.Setenv("HOME", "/tmp/job/home")
		prepareAndEnter(t, &Config{Dir: "/tmp/job/work", Command: []string{"/bin/true", "server.conf"}})
		wantListing(t, "/tmp/job/home")
	})
}

func TestHomeHoldsWhatIsNamed(t *testing.T) {
	onOwnHost(t, func() {
		for _, name := range []string{"project/run/a", "project/.env", "etc/server.conf", "etc/other", "data/a", "spool/a", "logs/old"} {
			put(t, "/opt/me/"+name, "text")
		}
		check(t, os.Symlink("project/run", "/opt/me/current"))
		b := prepareAndEnter(t, &Config{
			Dir: "/opt/me/current", Readable: []string{"/opt/me/data"}, Writable: []string{"/opt/me/spool"},
			Command: []string{"/bin/true", "--config=../../etc/server.conf", "/opt/me/logs/new"},
		})
		wantNotice(t, b)
		wantListing(t, "/opt/me", "current", "data", "etc", "logs", "project", "spool")
		wantListing(t, "/opt/me/project", "run")
		wantListing(t, "/opt/me/etc", "server.conf")
		wantListing(t, "/opt/me/logs")
		wantText(t, "/opt/me/data/a", "text")
		wantReadOnly(t, "/opt/me/data/a")
		wantWritable(t, "a", "/opt/me/spool/a", "/opt/me/logs/new")
	})
}

func TestAServerInAHomeFindsItsLibraries(t *testing.T) {
	onOwnHost(t, func() {
		put(t, "/opt/me/build/main.c", "int near(void), given(void); int main(void) { return near() + given(); }")
		put(t, "/opt/me/lib/near.c", "int far(void); int near(void) { return far(); }")
		put(t, "/opt/me/deep/far.c", "int far(void) { return 0; }")
		put(t, "/opt/me/given/given.c", "int given(void) { return 0; }")
		put(t, "/opt/me/run/start", "#!/bin/sh\nexec ../build/server\n")
		build := exec.Command("sh", "-ec", `chmod +x run/start
			cc -shared -fPIC deep/far.c -o deep/libfar.so.1.0 -Wl,-soname,libfar.so.1
			ln -s libfar.so.1.0 deep/libfar.so.1
			cc -shared -fPIC lib/near.c deep/libfar.so.1 -o lib/libnear.so -Wl,-rpath,/opt/me/deep
			cc -shared -fPIC given/given.c -o given/libgiven.so
			cc build/main.c -o build/server -Llib -lnear -Lgiven -lgiven '-Wl,-rpath,$ORIGIN/../lib'`)
		build.Dir = "/opt/me"
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}

		c := Config{Dir: "/opt/me/run", Command: []string{"/opt/me/run/start"}, Env: []string{"LD_LIBRARY_PATH=/opt/me/given"}}
		prepareAndEnter(t, &c)
		server := exec.Command(c.Command[0])
		server.Env = c.Env
		if output, err := server.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		wantAbsent(t, "../build/main.c", "../lib/near.c", "../deep/far.c", "../given/given.c", "../diary")
	})
}

func TestAPluginInTheWorkingFolderFindsItsLibraries(t *testing.T) {
	onOwnHost(t, func() {
		put(t, "/opt/me/src/lib/base.c", "int base(void) { return 0; }")
		put(t, "/opt/me/run/modules/plugin.c", "int base(void); int plugin(void) { return base(); }")
		build := exec.Command("sh", "-ec", `cc -shared -fPIC src/lib/base.c -o src/lib/libbase.so
			cc -shared -fPIC run/modules/plugin.c -o run/modules/plugin.so -Lsrc/lib -lbase -Wl,-rpath,/opt/me/src/lib`)
		build.Dir = "/opt/me"
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		prepareAndEnter(t, &Config{Dir: "/opt/me/run"})
		wantListing(t, "/opt/me/src/lib", "libbase.so")
	})
}

func TestWorkingFolderThatHoldsAHome(t *testing.T) {
	for _, dir := range []string{"/opt/me", "/opt", "/"} {
		t.Run(strings.ReplaceAll(dir, "/", "_"), func(t *testing.T) {
			onOwnHost(t, func() {
				put(t, "/opt/me/server.conf", "include diary")
				b := prepareAndEnter(t, &Config{Dir: dir, Command: []string{"/bin/true", "/opt/me/server.conf", "."}})
				if dir == "/opt/me" {
					wantNotice(t, b, "is a home folder", "--readable", "--dir")
				}
				wantListing(t, "/opt/me", "server.conf")
				wantWritable(t, "new")
			})
		})
	}
}

func TestAFlagBringsInAWholeHome(t *testing.T) {
	onOwnHost(t, func() {
		wantNotice(t, prepareAndEnter(t, &Config{Dir: "/opt/me", Writable: []string{"/opt/me"}}))
		wantText(t, "diary", "secret")
	})
}

func TestFilesThatOthersCannotReadAreWithheld(t *testing.T) {
	onOwnHost(t, func() {
		check(t, unix.Mount("tmpfs", "/etc", "tmpfs", 0, "mode=755"))
		put(t, "/etc/passwd", "root:x:0:0::/root:/bin/sh\nanna:x:1500:1500::/mnt/anna:/bin/sh\nwww:x:33:33::/mnt/www:/bin/false\n")
		put(t, "/mnt/anna/diary", "secret")
		put(t, "/mnt/www/index", "public")
		put(t, "/opt/vault/readable", "secret")
		check(t, os.Chmod("/opt/vault", 0o700))
		for _, path := range []string{"/etc/shadow", "/etc/a/b/c/d/key", "/etc/named", "/opt/app/conf/.env", "/opt/work/passwd"} {
			putPrivate(t, path)
		}
		prepareAndEnter(t, &Config{Dir: "/opt/work", Readable: []string{"/etc/named"}})
		wantClosed(t, "/etc/a/b/c/d/key", "/opt/app/conf/.env", "/opt/vault/readable", "/mnt/anna/diary")
		wantText(t, "/etc/shadow", "root:*:::::::\nanna:*:::::::\nwww:*:::::::\n")
		wantText(t, "/mnt/www/index", "public")
		wantText(t, "/etc/named", "secret")
		wantText(t, "passwd", "secret")
	})
}

func TestHostFIFOsCannotBeWritten(t *testing.T) {
	onOwnHost(t, func() {
		pipes := []string{"/opt/near", "/mnt/a/b/c/d/e/far", "/opt/me/data/a/b/c/d/named"}
		for _, path := range pipes {
			put(t, path, "")
			check(t, os.Remove(path))
			check(t, unix.Mkfifo(path, 0o666))
		}
		put(t, "/opt/work/sub/a", "a")
		b := prepareAndEnter(t, &Config{Dir: "/opt/work", Readable: []string{"/opt/me/data"}})
		runtime.LockOSThread() // never unlocked, so the thread ends with the test
		check(t, b.Confine())
		if b.ruleset == noRuleset {
			// Such a kernel has only the search, which does not go that deep.
			pipes = slices.Delete(pipes, 1, 2)
		}
		for _, path := range pipes {
			_, err := os.OpenFile(path, os.O_RDWR, 0)
			wantError(t, err, "permission denied")
		}

		m := mark(t, b)
		check(t, unix.Mkfifo("own", 0o600))
		own, err := os.OpenFile("own", os.O_RDWR, 0)
		check(t, err)
		own.Close()
		check(t, os.Rename("sub/a", "a"))
		wantWritable(t, "a", "/tmp/a", "/dev/null", "/dev/shm/a")
		m.restore(t)
		check(t, b.capacity.stretch())
	})
}

func TestAdviceNamesTheFlag(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	put(t, dir+"/data/a", "")
	put(t, dir+"/out/a", "")
	put(t, dir+"/shown/a", "")
	c := Config{Dir: "/", Command: []string{"/bin/true"}, Hidden: []string{dir + "/out"}}
	check(t, c.Prepare())
	got := c.Advise([]Miss{
		{Path: dir + "/data/new", Writes: true, NoFolder: true}, {Path: dir + "/data/a"}, {Path: dir + "/data/a"},
		{Path: dir + "/data/nowhere"}, {Path: dir + "/out/a"}, {Path: dir + "/new", Writes: true, NoFolder: true},
		{Path: dir + "/shown/new", Writes: true},
	})
	want := []string{fmt.Sprintf("--readable %q brings", dir+"/data/a"), fmt.Sprintf("--writable %q brings", dir+"/data")}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got %q, want %q", got, want)
	}
}

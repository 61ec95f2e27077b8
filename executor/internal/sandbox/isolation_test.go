package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestHostIsUnchanged(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T){
		"with mount_setattr": func(*testing.T) {},
		"without":            refuseMountSetattr,
	} {
		t.Run(name, func(t *testing.T) {
			var host string
			var before picture
			outside := asAgent(t, func() Config {
				host = hostFolder(t)
				for _, name := range []string{"work/a", "work/sub/b", "shown/c", "spool/d", "single"} {
					put(t, host+"/"+name, name)
				}
				before = takePicture(t, host)
				return Config{Dir: host + "/work", Writable: []string{host + "/spool", host + "/single"}}
			}, func(c Config) {
				prepare(t)
				wantNotice(t, enter(t, c))
				wantText(t, "sub/b", "work/sub/b")
				wantWritable(t, "a", "new", "../spool/d", "../spool/new", "../single")
				check(t, os.RemoveAll("sub"))
				wantText(t, "../shown/c", "shown/c")
				wantReadOnly(t, "../shown/c", "../new")
				wantOnlyPrivateMountsWritable(t, c)
			})
			if outside != "" {
				wantPicture(t, takePicture(t, host), before)
			}
		})
	}
}

func wantOnlyPrivateMountsWritable(t *testing.T, c Config) {
	private := append([]string{c.Dir, "/tmp", "/var/tmp", "/run", "/var/run", "/dev/shm", "/dev/pts"}, c.Writable...)
	var store unix.Statfs_t
	check(t, unix.Statfs(storeHandle, &store))
	mounts, err := readMounts()
	check(t, err)
	for _, m := range mounts {
		var fs unix.Statfs_t
		if unix.Statfs(m.point, &fs) != nil {
			continue // covered by another mount
		}
		// The empty folders that stand for homes and secrets are among the private files too.
		stored := fs.Fsid == store.Fsid
		if writable := fs.Flags&unix.ST_RDONLY == 0; writable != (stored || slices.Contains(private, m.point)) || fs.Flags&unix.ST_NOSUID == 0 {
			t.Errorf("%q is mounted with flags %#x", m.point, fs.Flags)
		}
	}
}

// refuseMountSetattr makes the kernel answer this process as one before 5.12 would.
func refuseMountSetattr(t *testing.T) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_MOUNT_SETATTR, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Fatal(errno)
	}
}

func TestOnlyLoopback(t *testing.T) {
	inBox(t, func() Config { return Config{Dir: hostFolder(t)} }, func(*Box, Config) {
		interfaces, err := net.Interfaces()
		check(t, err)
		for _, i := range interfaces {
			// Tunnel modules give every namespace a device, which stays down.
			if up := i.Flags&net.FlagUp != 0; up != (i.Name == "lo") {
				t.Errorf("interface %s has flags %v", i.Name, i.Flags)
			}
		}
		addresses, err := net.InterfaceAddrs()
		check(t, err)
		if len(addresses) == 0 {
			t.Error("loopback has no address")
		}
		for _, a := range addresses {
			ip := a.(*net.IPNet).IP
			if !ip.IsLoopback() {
				t.Fatalf("address %v is not loopback", ip)
			}
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip, Port: 21})
			check(t, err)
			client, err := net.Dial("tcp", listener.Addr().String())
			check(t, err)
			client.Close()
			listener.Close()
		}
		wantText(t, "/proc/sys/kernel/hostname", "localhost\n")
	})
}

func TestSystemFolders(t *testing.T) {
	inBox(t, func() Config { return Config{Dir: hostFolder(t)} }, func(*Box, Config) {
		const want = "fd full null ptmx pts random shm stderr stdin stdout urandom zero"
		if got := strings.Join(slices.Sorted(slices.Values(listing(t, "/dev"))), " "); got != want {
			t.Errorf("/dev holds %s, want %s", got, want)
		}
		wantWritable(t, "/dev/null")
		terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		check(t, err)
		defer terminal.Close()
		if got := listing(t, "/dev/pts"); len(got) != 2 || !slices.Contains(got, "0") {
			t.Errorf("/dev/pts holds %q, want the first terminal of its own", got)
		}
		if got, _ := filepath.Glob("/proc/[0-9]*"); !slices.Equal(got, []string{"/proc/1"}) {
			t.Errorf("the processes are %q", got)
		}
		for _, folder := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
			if got := listing(t, folder); len(got) > 0 {
				t.Errorf("%s starts with %q", folder, got)
			}
		}
		wantWritable(t, "/tmp/a", "/var/tmp/a", "/dev/shm/a", "/run/a.pid", "/var/run/b.pid")
	})
}

func TestHiddenPathsAreInvisible(t *testing.T) {
	inBox(t, func() Config {
		host, tmp := hostFolder(t), folderIn(t, "/tmp")
		hidden := []string{host + "/work/out", host + "/work/sub/out", host + "/shown/out", host + "/spool/out", tmp + "/out"}
		for _, path := range hidden {
			put(t, path+"/secret", "secret")
			put(t, path+"side", "neighbour")
		}
		put(t, host+"/linked/secret", "secret")
		check(t, os.Symlink("linked", host+"/link"))
		return Config{
			Dir: host + "/work", Writable: []string{host + "/spool"}, Command: []string{"/bin/true", tmp + "/out/secret", tmp},
			Hidden: append(hidden, host+"/link"),
		}
	}, func(_ *Box, c Config) {
		wantAbsent(t, c.Hidden...)
		wantAbsent(t, "../link/secret")
		for _, path := range c.Hidden {
			if filepath.Base(path) == "out" {
				wantText(t, path+"side", "neighbour")
			}
		}
		wantReadOnly(t, "../shown/outside", "../shown/new")
	})
}

func TestHiddenPathCreatedLater(t *testing.T) {
	asAgent(t, func() Config {
		host := hostFolder(t)
		put(t, host+"/work/a", "a")
		return Config{Dir: host + "/work", Hidden: []string{host + "/campaigns/out"}}
	}, func(c Config) {
		// Through a clone of the host's mount, the test can still act as the host.
		host, err := unix.OpenTree(unix.AT_FDCWD, filepath.Dir(c.Dir), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
		check(t, err)
		enter(t, c)
		put(t, fmt.Sprintf("/proc/self/fd/%d/campaigns/out/secret", host), "secret")
		wantAbsent(t, c.Hidden...)
	})
}

func TestHiddenPathInCrowdedFolder(t *testing.T) {
	inBox(t, func() Config {
		host := hostFolder(t)
		putMany(t, host, 2100)
		put(t, host+"/out/secret", "secret")
		return Config{Dir: hostFolder(t), Hidden: []string{host + "/out"}}
	}, func(_ *Box, c Config) {
		wantAbsent(t, c.Hidden[0]+"/secret")
		wantText(t, c.Hidden[0]+"/../7", "many")
	})
}

func TestHiddenPathBehindBindMount(t *testing.T) {
	asAgent(t, func() Config {
		host := hostFolder(t)
		put(t, host+"/data/out/secret", "secret")
		put(t, host+"/data/shown", "shown")
		check(t, os.Mkdir(host+"/the mirror", 0o755))
		return Config{Dir: hostFolder(t), Hidden: []string{host + "/data/out"}}
	}, func(c Config) {
		data := filepath.Dir(c.Hidden[0])
		mirror := filepath.Dir(data) + "/the mirror"
		check(t, bind(data, mirror))
		check(t, c.Prepare())
		enter(t, c)
		wantText(t, mirror+"/shown", "shown")
		wantAbsent(t, mirror+"/out")
	})
}

func TestHostSocketsAreUnreachable(t *testing.T) {
	names := []string{"shown/s", "shown/odd name\n2", "shown/relative", "work/s"}
	inBox(t, func() Config {
		host := hostFolder(t)
		put(t, host+"/shown/a", "a")
		put(t, host+"/work/a", "a")
		t.Chdir(host)
		for _, name := range names {
			if name != "shown/relative" {
				name = host + "/" + name
			}
			listener, err := net.Listen("unix", name)
			check(t, err)
			t.Cleanup(func() { listener.Close() })
			client, err := net.Dial("unix", name)
			check(t, err)
			client.Close()
		}
		return Config{Dir: host + "/work"}
	}, func(*Box, Config) {
		wantText(t, "../shown/a", "a")
		for _, name := range names {
			if _, err := net.Dial("unix", "../"+name); err == nil {
				t.Errorf("connected to %q", name)
			}
		}
	})
}

func TestServerCannotUndoTheSandbox(t *testing.T) {
	inBox(t, func() Config { return Config{Dir: hostFolder(t)} }, func(b *Box, _ Config) {
		runtime.LockOSThread() // never unlocked, so the thread ends with the test
		check(t, b.Confine())
		cmd := exec.Command(self)
		cmd.Env = []string{roleVariable + "=" + roleServer, "GORACE=atexit_sleep_ms=0"}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		check(t, mountFromOtherThread("tmpfs", "/var/tmp", "tmpfs", 0, ""))
	})
}

// tryToEscape is the server of TestServerCannotUndoTheSandbox. It returns its exit code.
func tryToEscape() (code int) {
	_, viaAgent := os.Readlink("/proc/1/fd/0")
	for what, err := range map[string]error{
		"remount the root":      unix.Mount("", "/", "", unix.MS_REMOUNT|unix.MS_BIND, ""),
		"remount /proc":         unix.Mount("", "/proc", "", unix.MS_REMOUNT|unix.MS_BIND, ""),
		"unmount /tmp":          unix.Unmount("/tmp", unix.MNT_DETACH),
		"mount a tmpfs":         unix.Mount("tmpfs", "/tmp", "tmpfs", 0, ""),
		"write to a sysctl":     os.WriteFile("/proc/sys/kernel/hostname", []byte("other"), 0),
		"use the agent's files": viaAgent,
	} {
		if err == nil {
			fmt.Println("the server could", what)
			code = 1
		}
	}
	status, _ := os.ReadFile("/proc/self/status")
	for _, want := range []string{"CapEff:\t00000000000424fb", "CapBnd:\t00000000000424fb", "NoNewPrivs:\t1"} {
		if !strings.Contains(string(status), want) {
			fmt.Printf("the status lacks %q:\n%s", want, status)
			code = 1
		}
	}
	return code
}

package check

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A workload is what a Compose service, a pod or a unit comes to.
type workload struct {
	name      string
	hosts     []string
	command   []string
	env       map[string]string
	dir, user string
	// mounts are by where they appear.
	mounts     map[string]mount
	maskedProc bool
	filter     *filter
	// probes are URLs at 0.0.0.0, and healthCheck is a command.
	probes, healthCheck []string
	grace               time.Duration
	// retried says that it is started again when it fails.
	retried bool
	// address stands for 0.0.0.0, since all workloads share one loopback.
	address string
}

type mount struct {
	source   string
	writable bool
}

func (w workload) local(text string) string { return strings.ReplaceAll(text, "0.0.0.0", w.address) }

func (w workload) environment() (env []string) {
	for name, value := range w.env {
		env = append(env, name+"="+w.local(value))
	}
	return env
}

// start runs it under bubblewrap: with no capability, no new privileges, and nothing writable but its mounts.
func (w workload) start(t *testing.T) *process {
	t.Helper()
	user, _, _ := strings.Cut(w.user, ":")
	args := []string{"--unshare-user", "--uid", user, "--gid", user, "--cap-drop", "ALL", "--info-fd", "3", "--dev", "/dev", "--bind", "/proc", "/proc"}
	for _, path := range strings.Fields("/usr /bin /lib /lib64 /sys /etc/alternatives /etc/ld.so.cache /etc/localtime") {
		args = append(args, "--ro-bind-try", path, path)
	}
	args = append(args, "--ro-bind", filepath.Join(scratch, "bin"), "/usr/local/bin")
	for _, point := range slices.Sorted(maps.Keys(w.mounts)) {
		how := "--ro-bind"
		if w.mounts[point].writable {
			how = "--bind"
		}
		args = append(args, how, w.mounts[point].source, point)
	}
	if w.maskedProc {
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys")
	}
	info, infoWriter, err := os.Pipe()
	check(t, err)
	defer info.Close()
	files := []*os.File{infoWriter}
	if w.filter != nil {
		program := must(os.Open(write(t, "filter", w.filter.compile(t))))
		defer program.Close()
		args, files = append(args, "--seccomp", "4"), append(files, program)
	}
	args = append(args, "--remount-ro", "/", "--chdir", cmp.Or(w.dir, "/"), "--")
	for _, arg := range w.command {
		args = append(args, w.local(arg))
	}
	cmd := exec.Command("bwrap", args...)
	cmd.Env, cmd.ExtraFiles = append(w.environment(), "PATH=/usr/local/bin:/usr/bin:/bin"), files
	p := spawn(t, w.name, cmd)
	infoWriter.Close()
	var child struct {
		PID int `json:"child-pid"`
	}
	check(t, json.NewDecoder(info).Decode(&child))
	p.pid = child.PID
	return p
}

package check

import (
	"strings"
	"syscall"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
)

// Each thing that the executors are allowed is one that they need.
func TestSandboxNeeds(t *testing.T) {
	executor := loadCompose(t).Services["executor"].workload(t, "executor")
	refuse := func(name string, argument uint32, bits uint64) *filter {
		return &filter{when: []seccomp.NameWithConditions{{Name: name, Conditions: []seccomp.Condition{{Argument: argument, Operation: seccomp.BitsSet, Value: bits}}}}}
	}
	type attempt struct {
		change  func(*workload)
		failure string
	}
	attempts := map[string]attempt{
		"as deployed": {func(*workload) {}, ""},
		"masked proc": {func(w *workload) { w.maskedProc = true }, "mount a new /proc"},
		"a setgid folder": {func(w *workload) {
			w.mounts["/run/daemon"] = setgidFolder(t)
		}, ""},
		"a setgid folder under RestrictSUIDSGID": {func(w *workload) {
			w.mounts["/run/daemon"], w.filter = setgidFolder(t), refuse("fchmodat", 2, syscall.S_ISGID)
		}, "not permitted"},
	}
	for _, call := range []string{"mount", "umount2", "pivot_root", "sethostname"} {
		attempts["no "+call] = attempt{func(w *workload) { w.filter = &filter{names: []string{call}} }, "set up the sandbox"}
	}
	for kind, flag := range map[string]uint64{
		"user": syscall.CLONE_NEWUSER, "mount": syscall.CLONE_NEWNS, "network": syscall.CLONE_NEWNET,
		"PID": syscall.CLONE_NEWPID, "IPC": syscall.CLONE_NEWIPC, "UTS": syscall.CLONE_NEWUTS,
	} {
		attempts["no "+kind+" namespace"] = attempt{func(w *workload) { w.filter = refuse("clone", 0, flag) }, "set up the sandbox"}
	}
	for name, attempt := range attempts {
		t.Run(name, func(t *testing.T) {
			w := executor.clone()
			attempt.change(&w)
			out, err := w.ask(t, nil, "statewalk", "run", "seeds/commit.raw", "--", "./server")
			if (err == nil) != (attempt.failure == "") || !strings.Contains(out, attempt.failure) {
				t.Errorf("want the failure %q, got %v", attempt.failure, err)
			}
		})
	}
}

func setgidFolder(t *testing.T) mount {
	path := t.TempDir()
	check(t, syscall.Chmod(path, 0o2755))
	return mount{source: path}
}

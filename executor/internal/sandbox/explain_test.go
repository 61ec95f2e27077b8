package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func TestExplainNamesTheCause(t *testing.T) {
	const start = "fork/exec /proc/self/exe"
	for _, c := range []struct {
		step       string
		errno      unix.Errno
		file, text string
		want       string
	}{
		{start, unix.ENOSPC, "sys/user/max_net_namespaces", "0\n", "user.max_net_namespaces is 0"},
		{start, unix.ENOSPC, "sys/user/max_user_namespaces", "5\n", "limit on namespaces"},
		{start, unix.EPERM, "sys/kernel/unprivileged_userns_clone", "0\n", "kernel.unprivileged_userns_clone"},
		{"bring loopback up", unix.EPERM, "sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "doctor --apparmor-profile | sudo tee /etc/apparmor.d/statewalk"},
		{"detach", unix.EACCES, "self/attr/current", "docker-default (enforce)\n", "apparmor=unconfined"},
		{start, unix.EPERM, "self/status", "NoNewPrivs:\t0\nSeccomp:\t2\n", "seccomp=unconfined"},
		{mountProcStep, unix.EPERM, "self/mountinfo", "9 8 0:5 /null /proc/kcore rw - tmpfs tmpfs rw\n", "masked"},
		{start, unix.EPERM, "self/status", "Seccomp:\t0\n", "chroot"},
	} {
		proc := fstest.MapFS{c.file: {Data: []byte(c.text)}}
		err := explain(fmt.Errorf("%s: %w", c.step, c.errno), proc, false)
		wantError(t, err, c.step, c.want, "--no-sandbox")
		if !errors.Is(err, c.errno) {
			t.Errorf("%v lost its cause", err)
		}
	}
}

func TestExplainBlamesNothingUnrelated(t *testing.T) {
	proc := fstest.MapFS{"self/status": {Data: []byte("Seccomp:\t2\n")}}
	if err := explain(errors.New("too large"), proc, false); strings.Contains(err.Error(), "seccomp") {
		t.Error(err)
	}
}

func TestExplainOffersNoProfileToAProgramThatHasOne(t *testing.T) {
	for label, want := range map[string]string{
		"unconfined": "--apparmor-profile", "statewalk (unconfined)": "refuses namespaces", "docker-default (enforce)": "apparmor=unconfined",
	} {
		proc := fstest.MapFS{"sys/kernel/apparmor_restrict_unprivileged_userns": {Data: []byte("1\n")}, "self/attr/current": {Data: []byte(label + "\n")}}
		wantError(t, explain(fmt.Errorf("bring loopback up: %w", unix.EPERM), proc, false), want)
	}
}

func TestExplainRealRefusal(t *testing.T) {
	asAgent(t, func() Config { return Config{Dir: "/"} }, func(Config) {
		setOwnLimit(t, "max_user_namespaces", "0")
		cmd := exec.Command("/bin/true")
		cmd.SysProcAttr = Attr()
		wantError(t, Explain(cmd.Run()), "user.max_user_namespaces is 0", "--no-sandbox")
	})
}

// setOwnLimit sets a limit of the agent's user namespace, which the host does not share.
func setOwnLimit(t *testing.T, name, value string) {
	check(t, checkNamespaces())
	check(t, os.WriteFile("/proc/sys/user/"+name, []byte(value), 0))
}

func TestOutsideIsNoSandbox(t *testing.T) {
	wantError(t, checkNamespaces(), "not started in namespaces")
}

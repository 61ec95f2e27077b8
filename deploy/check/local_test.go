package check

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// startLocal returns once local.sh has said how to talk to it.
func startLocal(t *testing.T, dir string, args ...string) (p *process, envFile string) {
	// A background job inherits an ignored SIGINT, which a shell cannot trap.
	cmd := exec.Command("env", append([]string{"--default-signal=INT", deploy("local.sh")}, args...)...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	p = spawn(t, "local.sh", cmd)
	p.await(t, func() error {
		match := regexp.MustCompile(`source (\S+)\n`).FindStringSubmatch(p.output())
		if match == nil {
			return errors.New("it has not printed its environment")
		}
		envFile = match[1]
		return nil
	})
	return p, envFile
}

func withEnv(file, script string) (string, error) {
	return try(nil, "bash", "-c", "source "+file+"; "+script)
}

// others lists the processes of this test's PID namespace, but for bubblewrap and the test.
func others() (commands []string) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if command, _ := os.ReadFile(path); pid != 1 && pid != os.Getpid() && len(command) > 0 {
			commands = append(commands, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return commands
}

func leavesNothing(t *testing.T) {
	t.Helper()
	if left := others(); left != nil {
		t.Errorf("these still run: %q", left)
	}
	if left := must(filepath.Glob("/tmp/statewalk-secrets.*")); left != nil {
		t.Errorf("these are left: %q", left)
	}
}

func TestLocal(t *testing.T) {
	const query = "statewalk sql --format=tsv --no-header '" + countExecutions + "'"
	warmCache(t, os.Getenv("HOME"))
	dir := filepath.Join(t.TempDir(), "a campaign")
	p, env := startLocal(t, "/", "-n", "3", "-o", dir)
	p.await(t, func() error { return positive(withEnv(env, "unset STATEWALK_NATS; "+query)) })
	if n := strings.Count(strings.Join(others(), "\n"), "statewalk executor"); n != 3 {
		t.Errorf("%d executors run", n)
	}
	for line := range strings.Lines(read("/proc/net/tcp") + read("/proc/net/tcp6")) {
		if f := strings.Fields(line); f[3] == "0A" && !strings.HasPrefix(f[1], "0100007F:") {
			t.Errorf("something listens beyond loopback, at %s", f[1])
		}
	}
	for _, script := range []string{
		"unset STATEWALK_NATS_USER STATEWALK_NATS_PASSWORD_FILE; statewalk status",
		"STATEWALK_CLICKHOUSE=clickhouse://statewalk@${STATEWALK_CLICKHOUSE#*@} " + query,
	} {
		if out, err := withEnv(env, script); err == nil {
			t.Errorf("no password is needed for %s: %s", script, out)
		}
	}
	refused(t, "is in use", nil, deploy("local.sh"), "-o", dir)
	// Ctrl-C reaches the whole group.
	check(t, syscall.Kill(-p.pid, syscall.SIGINT))
	p.succeeds(t, patience)
	leavesNothing(t)
	for _, stage := range []string{"scheduler", "analyzer", "archiver", "executor-1"} {
		if log := read(filepath.Join(dir, "logs", stage+".log")); !strings.Contains(log, `"msg":"stopped"`) || strings.Contains(log, "connection to NATS broke") {
			t.Errorf("%s has not drained:\n%s", stage, log)
		}
	}

	// The same folder, with the user's own command and no seeds, can only resume.
	workplace := filepath.Join(dir, "demo")
	p, env = startLocal(t, workplace, "-n", "1", "-o", dir, "--reset", "cold", "--", "./server", "an argument")
	check(t, positive(withEnv(env, query)))
	if all := strings.Join(others(), "\n"); !strings.Contains(all, "executor --reset cold -- ./server an argument") {
		t.Errorf("no executor has the server's flags:\n%s", all)
	}
	p.signal(syscall.SIGTERM)
	p.succeeds(t, patience)
	leavesNothing(t)

	refused(t, "missing", nil, "env", "-C", workplace, deploy("local.sh"), "-o", t.TempDir(), "-i", deploy("demo/seeds"), "--", "./missing")
	refused(t, "-n takes", nil, deploy("local.sh"), "-n", "0")
	refused(t, "inside the server's working folder", nil, deploy("local.sh"), "-o", "out", "--", "./server")
	leavesNothing(t)
}

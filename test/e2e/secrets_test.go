package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"statewalk/internal/log/status"
	"statewalk/schemas"
)

func TestNoSecretReachesTheServerOrWhatIsShared(t *testing.T) {
	t.Parallel()
	const own, diary, token, passed = "own-cloud-key", "dear-diary", "a-token-of-some-length", "passed-on-by-name"
	r := newFatesRig(t).unchecked()
	home := t.TempDir()
	r.check(os.WriteFile(home+"/diary", []byte(diary), 0o644))
	r.env = append(r.env, "CLOUD_KEY="+own, "PASSED="+passed, "HOME="+home)
	r.writeInput("seeds/bad", "secrets\n", "crash with the token\n")
	r.writeInput("seeds/curious", "secrets\n")
	const flags = " --on-exit ignore --env TOKEN=" + token + " --env=PASSED -- ./server"

	shown, _ := r.statewalk("run --json seeds/curious" + flags).wait(0)
	r.contains(shown, "TOKEN="+token, "PASSED="+passed, "PATH=")
	if strings.Contains(shown, own) || strings.Contains(shown, diary) {
		t.Errorf("the server has told: %s", shown)
	}
	_, stderr := r.statewalk("run seeds/curious --env UNSET -- ./server").wait(exitFailure)
	r.contains(stderr, "--env UNSET", "not set")

	r.fuzzUntil("-i seeds"+flags, func(now status.Status) bool { return now.Crashes == 1 && now.Executions > 20000 })
	r.statewalk("report out -o out/report.html").wait(0)
	shared := r.files("out")
	if info, err := os.Stat(r.path("out/env")); err != nil || info.Mode().Perm() != 0o600 || !strings.Contains(shared["env"], token) {
		t.Errorf("the private file is %v, %v", info, err)
	}
	delete(shared, "env")
	shared["SQL"] = r.sql("out", "SELECT * FROM findings") + r.sql("out", "SELECT * FROM messages") + r.sql("out", "SELECT * FROM states")
	r.contains(shared["SQL"], "TOKEN=***")
	// The archive is a copy of the events, which are stored compressed.
	for _, stored := range r.events("out") {
		record, err := stored.Record()
		r.check(err)
		shared["the log"] += fmt.Sprintf("%s", record.Event)
		if execution, ok := record.Event.(*schemas.Execution); ok {
			r.check(execution.Trace.Walk(func(_ int, memory [][]byte) { shared["snapshots"] += string(bytes.Join(memory, nil)) }))
		}
	}
	r.contains(shared["the log"], "TOKEN=***")
	r.contains(shared["snapshots"], strings.Repeat("*", len(token)))
	for name, data := range shared {
		for _, secret := range []string{own, diary, token[2:12], passed[2:12]} {
			if strings.Contains(data, secret) {
				t.Errorf("%s has %q", name, secret)
			}
		}
	}

	// The crash needs the token, which a shell that lacks it gets from the campaign.
	finding := r.onlyFinding()
	r.shell(exitFinding, "unset PASSED; "+finding.Folder+"/reproduce.sh")
	r.shell(exitFinding, r.after(r.read(finding.Report), "To replay it:"))
	r.statewalk("findings out --recheck").wait(exitFinding)
	r.check(os.Remove(r.path("out/env")))
	_, stderr = r.statewalk("fuzz -o out").wait(exitUsage)
	r.contains(stderr, "give --env TOKEN=VALUE again")
}

func TestAServerThatBecomesItsUserKeepsThatUsersFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t).unchecked()
	r.compile("statewalk cc", "server", "../../integration/testdata/files.c")
	user := os.Getuid()
	if user == 0 {
		user = 4321
		r.check(errors.Join(os.Chmod(filepath.Dir(r.dir), 0o755), os.Chown(r.dir, user, user)))
		r.attr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
	}
	r.writeInput("input", fmt.Sprintf("user %d\n", user), "create log 600\n", "user 7\n", "create other 600\n")
	stdout, _ := r.statewalk("run --json input -- ./server").wait(0)
	r.contains(stdout, `"replies":["","0","0","0","13"]`)
}

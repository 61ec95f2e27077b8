package e2e

import (
	"testing"

	"statewalk/internal/log/status"
)

func TestTheFolderAloneResumesAlsoAfterAMove(t *testing.T) {
	t.Parallel()
	r := newFatesRig(t).unchecked()
	r.writeInput("seeds/bad", "crash with the token\n")
	r.shell(0, `mkdir -p old/project/run old/project/spool; mv server seeds old/project; cd old/project
		statewalk fuzz -i seeds -o out --dir run --writable spool --env TOKEN=t --on-exit ignore --clickhouse off --reset fork --workers 2 \
			--until-crash -- "$PWD/server"
		cd ../..; mkdir 'new place'; tar -C old -c project | tar -C 'new place' -x; rm -r old; mv 'new place/project' 'new place/unpacked'`)
	const out = "new place/unpacked/out"
	r.shell(exitFinding, `cd /; "`+r.path(out)+`"/findings/*/reproduce.sh`)
	r.run(exitFinding, "statewalk", "findings", out, "--recheck")

	before := r.status(out)
	p := r.start("statewalk", "fuzz", "-o", out)
	p.await(out, func(now status.Status) bool { return fuzzedSince(before)(now) && now.Reset == "fork" })
	stdout, stderr := p.interrupt()
	r.contains(stderr, r.path("new place/unpacked/run"), r.path("new place/unpacked/server"), "2 workers")
	r.run(0, "statewalk", "coverage", out)
	r.shell(exitFinding, r.after(stdout, "replay a finding:"))
	r.shell(exitFinding, r.after(r.read(out+"/reports/crash-000000.txt"), "To replay it:"))

	// A campaign that is moved alone still finds its server.
	r.run(0, "mv", out, "out")
	r.shell(exitFinding, "out/findings/*/reproduce.sh")
	r.statewalk("fuzz -o out --until-crash").wait(0)
}

func TestResumingAsksAgainForWhatLeavesTheSandbox(t *testing.T) {
	t.Parallel()
	r := newFatesRig(t)
	r.leaveNetwork()
	r.write("hook", "while read line; do echo; done\n")
	r.run(0, "statewalk", "fuzz", "-i", "seeds", "-o", "out", "--clickhouse", "off", "--time", "1ms", "--no-sandbox", "--hook", "sh hook", "--", "./server")
	for _, command := range []string{"fuzz -o out", "coverage out"} {
		_, stderr := r.statewalk(command + " --no-sandbox").wait(exitUsage)
		r.contains(stderr, "give --hook again")
		_, stderr = r.statewalk(command + " --hook=").wait(exitUsage)
		r.contains(stderr, "give --no-sandbox again")
	}
	r.run(0, "statewalk", "fuzz", "-o", "out", "--time", "1ms", "--no-sandbox", "--hook", "sh hook")
}

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"statewalk/internal/tool/coverage"
)

func (r *rig) coverage(args string) (report coverage.Report) {
	r.Helper()
	stdout, _ := r.statewalk("coverage --json " + args).wait(0)
	r.check(json.Unmarshal([]byte(stdout), &report))
	return report
}

func TestCoverageOfSeedsAndOfACampaign(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	source, err := os.ReadFile("testdata/server.c")
	r.check(err)
	record := func(code string, inputs int) string {
		line := slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.Contains(line, code) })
		return fmt.Sprintf("\nDA:%d,%d\n", line+1, inputs)
	}

	stdout, _ := r.statewalk("coverage seeds --lcov seeds.info -- ./server").wait(0)
	r.contains(stdout, "server.c\n", "total of 2 inputs\n")
	r.contains(r.read("seeds.info"), "/testdata/server.c\n", "FNDA:2,answer\n", "FNDA:0,wander\n", "\nBRDA:",
		record("strcpy(role", 1), record("socket(AF_INET", 2), record("perror(", 0))

	fuzzer := r.statewalk("fuzz -i seeds -o out --clickhouse off --real sleep -- ./server stateless")
	fuzzer.await("out", grown)
	fuzzer.interrupt()
	ofSeeds, ofCampaign := r.coverage("seeds -- ./server stateless"), r.coverage("out")
	if ofCampaign.Inputs != len(r.files("out/replayable-queue")) || ofCampaign.Branches.Covered <= ofSeeds.Branches.Covered {
		t.Errorf("the campaign has %+v, and its seeds %+v", ofCampaign, ofSeeds)
	}
	// The campaign's own folder and argument hold, wherever the user is.
	_, stderr := r.shell(0, "mkdir elsewhere; cd elsewhere; statewalk coverage ../out --lcov out.info")
	if !strings.Contains(stderr, "./server stateless") || strings.Contains(stderr, "replayable-queue") {
		t.Errorf("want the campaign's command, and no list of its files, in:\n%s", stderr)
	}
	r.contains(r.read("elsewhere/out.info"), record("strcpy(role", 0))

	for _, refusal := range []struct {
		args, want string
		status     int
	}{
		{"", "no input", exitUsage},
		{"seeds", "seeds is no campaign's folder", exitUsage},
		{"out --include [", `bad pattern "["`, exitUsage},
		{"out --exclude *.c", "leave none of the server's source files, which have paths like /", exitFailure},
		{"out --lcov missing/out.info", "cannot write the tracefile", exitFailure},
	} {
		_, stderr := r.statewalk("coverage " + refusal.args).wait(refusal.status)
		r.contains(stderr, refusal.want)
	}
}

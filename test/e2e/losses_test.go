package e2e

import (
	"slices"
	"strings"
	"testing"

	"statewalk/internal/log/status"
	"statewalk/internal/tool/doctor"
)

func TestDoctorAndStatusSayWhatIsLostAndToWhat(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.compile("statewalk cc -O1", "server", "../../integration/testdata/awkward.c")
	for name, verb := range map[string]string{"plain": "PASS\n", "call": "CALL\n", "count": "COUNT\n"} {
		r.writeInput("seeds/"+name, "PASS\n", verb)
	}
	const call, parent = "the server makes the system call swapoff", "with an input that they come from, a server that is reset in place differs"

	stdout, _ := r.unchecked().statewalk("doctor -i seeds -t 5000 --compare 75 -- ./server").wait(0)
	r.contains(stdout, "count gets fork", "of 75 mutated inputs need a slower reset", "%: "+call, "33.33%: "+parent, "went as from a cold start")
	if _, verdicts := r.diagnose(0, "-i seeds/plain -t 5000 --compare 20 -- ./server"); verdicts["in place"] != doctor.OK || verdicts["agreement"] != doctor.OK {
		t.Errorf("with a plain seed: %v", verdicts)
	}

	r.fuzzUntil("-i seeds -t 5000 --clickhouse off -- ./server", func(now status.Status) bool {
		has := func(reason string) bool {
			return slices.ContainsFunc(now.Losses, func(loss status.Loss) bool { return strings.HasPrefix(loss.Reason, reason) && loss.Share > 0 })
		}
		return has(call) && has(parent) && now.InPlaceShare > 0 && now.LostTimeShare > 0
	})
	stdout, _ = r.statewalk("status out").wait(0)
	r.contains(stdout, "lost share", call, parent)
}

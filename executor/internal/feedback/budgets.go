package feedback

import (
	"time"

	"statewalk/schemas"
)

// Inputs without new coverage get snapshots within two budgets, so that a state that needs no new code is found too.
const (
	// sampleTime is the share of time that such executions may take.
	sampleTime = 0.1
	// sampleBytes is how much they may add to the log each second, before compression.
	sampleBytes = 256 << 10
	// eventBytes is what an event takes without its trace, roughly.
	eventBytes = 2048
)

// A Sampler decides which executions get snapshots although they have no new coverage.
type Sampler struct {
	// debt is the time to run without snapshots before the next sample.
	debt time.Duration
}

// Due reports whether the next execution of a job is to be a sample.
func (s *Sampler) Due(job *schemas.Job) bool { return s.debt <= 0 && job.Thinning < 100 }

// Note accounts for time spent on a job. trace is nil unless that was a sample.
func (s *Sampler) Note(elapsed time.Duration, trace *schemas.Trace, job *schemas.Job) {
	if trace == nil {
		s.debt -= less(less(elapsed, job.Thinning), job.Unguided)
		return
	}
	size := eventBytes + trace.Size()
	s.debt = max(time.Duration(float64(elapsed)/sampleTime), time.Duration(size)*time.Second/sampleBytes) - elapsed
}

// less takes some percent off a time.
func less(t time.Duration, percent int) time.Duration {
	return t * time.Duration(100-min(max(percent, 0), 100)) / 100
}

// New memory is zeroed, so that states repeat, and a check for leaks is slow. So uninitialised reads and leaks take
// runs of their own. Each seed and each input with new coverage gets one, and other inputs as follows.
const (
	// One in unzeroedEvery mutated inputs finds garbage in new memory.
	unzeroedEvery = 8
	// leakShare is the share of time for the leak checks of inputs without new coverage.
	leakShare = 0.05
	// A check from a cold start is followed by coldRepayment times its duration without one.
	// Each costs a second start, for the next fork, so they take about 2% of the time.
	coldRepayment = 100
	// coldAdvance lets the seeds and the first new coverage have 100 ms of them at once.
	coldAdvance = 10 * time.Second
)

// UnzeroedStep picks the inputs that find garbage, among those that are forked.
func UnzeroedStep(job *schemas.Job, step int) bool { return (int(job.ID)+step)%unzeroedEvery == 0 }

// UnzeroedJob picks whole jobs among those that are run in place, since the memory that their prefix allocates needs
// the garbage too. It picks only stacked mutations: the other tasks make each input once, and garbage can hide what it does.
func UnzeroedJob(job *schemas.Job) bool {
	const first = 2
	return job.Task == schemas.TaskStacked && job.ID%unzeroedEvery == first
}

// ScheduledJob picks a quarter of the stacked jobs, whose inputs each get a schedule. It picks whole jobs, since a loop has
// one map of known hits: those that only a schedule brings about must not count as known for the other inputs.
func ScheduledJob(job *schemas.Job) bool {
	const every = 4
	return job.Task == schemas.TaskStacked && job.RandomSeed%every == every-1
}

// ParentStep picks the steps of such a job that run the parent as it is, for another order of its threads.
func ParentStep(job *schemas.Job, step int) bool {
	const every = 8
	return step%every == 0 && job.Position < len(job.Parent)
}

// Checks rations the checks for leaks, and those from a cold start. Only in a cold start can the
// memory that the server allocates before its first client hold garbage.
type Checks struct {
	// leakDebt is the time to fuzz before the next check for leaks.
	leakDebt time.Duration
	// coldPaidOff is when the campaign will have run long enough to make up for the cold starts so far.
	coldPaidOff time.Time
}

// Fuzzed takes time that was spent on other things than checks.
func (c *Checks) Fuzzed(elapsed time.Duration) { c.leakDebt -= elapsed }

// LeakDue reports whether an input without new coverage may be checked for leaks.
func (c *Checks) LeakDue() bool { return c.leakDebt <= 0 }

// PayLeak takes the time of such a check.
func (c *Checks) PayLeak(elapsed time.Duration) {
	c.leakDebt = time.Duration(float64(elapsed) / leakShare)
}

// ColdDue reports whether a check may start the server cold.
func (c *Checks) ColdDue(now time.Time) bool { return c.coldPaidOff.Sub(now) < coldAdvance }

// PayCold takes the start and the duration of such a check.
func (c *Checks) PayCold(start time.Time, elapsed time.Duration) {
	if c.coldPaidOff.Before(start) {
		c.coldPaidOff = start
	}
	c.coldPaidOff = c.coldPaidOff.Add(elapsed * coldRepayment)
}

// Repeats rations the second forks of inputs whose new coverage a loop has shown too. They measure stability, and what
// snapshots add to the time.
type Repeats struct {
	asked         int
	traced, plain time.Duration
}

// Due picks the first input, and one in eight after that.
func (r *Repeats) Due() bool {
	const every = 8
	r.asked++
	return r.asked%every == 1
}

// Note takes the times of one input, with snapshots and without.
func (r *Repeats) Note(traced, plain time.Duration) {
	r.traced += traced
	r.plain += min(plain, traced)
}

// Untraced estimates the time of a run without its snapshots.
func (r *Repeats) Untraced(traced time.Duration) time.Duration {
	return time.Duration(float64(traced) * float64(r.plain+1) / float64(r.traced+1))
}

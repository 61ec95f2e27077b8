package agent

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"statewalk/executor/internal/procfs"
	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// The time between two looks at a loop that is at work, and the same while it may be caught in a known hang.
const watchPause, waryPause = 10 * time.Millisecond, time.Millisecond

// A loop is a forked server that runs trials in place. Its conversation stays open, and idle.
type loop struct {
	*conversation
	task  task
	files *sandbox.State
	// held has the inodes that it has open or stands in, once that is needed.
	held  map[uint64]bool
	hangs []schemas.Coverage
	// caught has Execution.Hang by the trial's index.
	caught map[uint32]int
}

// await reports whether it is the agent's turn.
func (l *loop) await(limit time.Duration) bool {
	state, bell := &l.shared.Loop.State, atomic.LoadUint32(&l.shared.Bell)
	if atomic.LoadUint32(state) == contract.LoopBusy {
		awaitBell(l.shared, bell, limit)
	}
	return atomic.LoadUint32(state) != contract.LoopBusy
}

func (l *loop) gone() bool { return l.copyEnded() || l.procfs.State(l.task.thread()) == procfs.Gone }

func (l *loop) reason() string {
	shared := &l.shared.Loop
	if shared.Call >= 0 {
		return fmt.Sprintf("makes system call %d in a way that cannot be undone", shared.Call)
	}
	reason, _, _ := bytes.Cut(shared.Reason[:], []byte{0})
	return string(reason)
}

func (s *server) closeLoop() {
	if l := s.loop; l != nil {
		s.loop = nil
		s.endCopy(l.conversation)
	}
}

// runTrials runs those that are laid out in shared memory.
func (s *server) runTrials(limit time.Duration) (*BatchResult, error) {
	l, shared := s.loop, &s.shared.Loop
	if l == nil {
		return nil, errors.New("there is no loop to run trials in")
	}
	clear(l.caught)
	count := shared.Count
	tried := l.collect(count, l.supervise(limit))
	if tried.Ended {
		// The one at hand may be to blame, and must not end the next loop too.
		if tried.Done < int(count) && shared.State != contract.LoopDirty {
			tried.Notable = append(tried.Notable, Execution{Index: tried.Done, Verdict: contract.VerdictAbandoned})
			tried.Done++
		}
		s.closeLoop()
	}
	return tried, nil
}

// collect takes the results of up to count trials.
func (l *loop) collect(count uint32, ended string) *BatchResult {
	shared := &l.shared.Loop
	tried := &BatchResult{Done: int(min(shared.Done, count)), Ended: ended != "", Why: ended}
	hits := uint32(0)
	for i := range tried.Done {
		raw := &shared.Batch[i]
		end := min(max(raw.HitsEnd, hits), uint32(len(shared.Hits)))
		delivered := int(min(raw.Delivered, schemas.MaxMessages))
		tried.Delivered += delivered
		if raw.Verdict == contract.VerdictAbandoned && tried.Why == "" {
			tried.Why = l.reason()
		}
		if raw.Verdict == contract.VerdictFinished && end == hits && raw.State|raw.Transition == 0 && raw.Wishes&contract.WishDigest == 0 {
			continue
		}
		trial := Execution{Index: i, Verdict: raw.Verdict, Delivered: delivered, State: raw.State, Transition: raw.Transition, Digest: raw.Digest}
		if raw.Verdict == contract.VerdictLate {
			trial.Hang = l.caught[uint32(i)]
		}
		for ; hits < end; hits++ {
			if hit := schemas.Hit(shared.Hits[hits]); int(hit.Edge()) < len(l.counts) {
				trial.News = append(trial.News, hit)
			}
		}
		tried.Notable = append(tried.Notable, trial)
	}
	return tried
}

// supervise lets the loop run its trials. If it is of no more use afterwards, the result says what the server did.
func (l *loop) supervise(limit time.Duration) (ended string) {
	shared, start := &l.shared.Loop, time.Now()
	since, turns, warned := start, atomic.LoadUint32(&shared.Turns), false
	for setAndWake(&shared.State, contract.LoopBusy); ; {
		pause := watchPause
		if len(l.hangs) > 0 {
			pause = waryPause
		}
		yielded, now := l.await(pause), time.Now()
		if limit > 0 && now.Sub(start) > limit {
			atomic.StoreUint32(&shared.Stop, 1)
		}
		if latest := atomic.LoadUint32(&shared.Turns); latest != turns {
			since, turns, warned = now, latest, false
		}
		switch state := atomic.LoadUint32(&shared.State); {
		case yielded && state == contract.LoopIdle:
			return ""
		case yielded && state == contract.LoopDirty:
			if !l.restoreFiles() {
				return "deletes a file or folder that it has open"
			}
			since = time.Now()
			setAndWake(&shared.State, contract.LoopBusy)
		case yielded:
			return l.reason()
		case now.After(since) && !warned && l.isCaught():
			warned = true
			l.order(l.task, contract.OrderNone)
		case now.Sub(since) < 2*watchPause:
		case l.gone():
			return "ends the process that runs inputs in place"
		case now.Sub(since) > l.timeout+unwindTime:
			return "does not stop when it is told to"
		case now.Sub(since) > l.timeout && !warned:
			warned = true
			l.order(l.task, contract.OrderNone)
		}
	}
}

// isCaught reports whether the trial at hand has gone round all of a known hang, as often as can be counted.
func (l *loop) isCaught() bool {
	trial := atomic.LoadUint32(&l.shared.Loop.Done)
	for i, marks := range l.hangs {
		if len(marks) > 0 && !slices.ContainsFunc(marks, func(hit schemas.Hit) bool { return l.shared.Coverage[hit.Edge()] < math.MaxUint8 }) {
			l.caught[trial] = i + 1
			return true
		}
	}
	return false
}

func (l *loop) restoreFiles() bool {
	if l.box == nil {
		return true
	}
	if l.held == nil {
		l.held = l.procfs.Inodes([]procfs.Thread{{PID: int(l.task.PID), TID: int(l.task.PID)}})
	}
	replaced, err := l.restore(l.files)
	return err == nil && !slices.ContainsFunc(replaced, func(inode uint64) bool { return l.held[inode] })
}

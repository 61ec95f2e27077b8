package agent

import (
	"math/bits"
	"os"
	"slices"
	"time"

	"statewalk/executor/internal/procfs"
)

const (
	// How many waits are skipped in their order for a server that does not listen yet, and for one that does.
	maxStartSleeps, maxLateSleeps = 1000, 256
	// lateHorizon is how long, on its own clock, a server that listens may take to open another socket.
	lateHorizon = 10 * time.Second
	// firstAutomaticPort is where the kernel's range starts for sockets that send before they are bound.
	firstAutomaticPort = 32768
)

// startWaits picks the timed waits to end while a server starts.
type startWaits struct {
	ended, limit int
	// spent has the tasks that have had their one turn beyond the limit.
	// That turn keeps a fast timer from using up all turns before a long sleep is over.
	spent []int
}

func (w *startWaits) next(r rest) (task, bool) {
	timed := slices.DeleteFunc(slices.Clone(r.tasks), func(t task) bool { return !t.timed() || slices.Contains(w.spent, t.index) })
	if len(timed) == 0 {
		return task{}, false
	}
	return earliest(timed), true
}

// ticks reports whether t is a fast timer's wait, before which the slow look at the sockets can be left out.
func (w *startWaits) ticks(t task) bool {
	const stride = 64
	return t.short() && w.ended > stride && w.ended%stride != 0
}

func (w *startWaits) count(t task) {
	w.ended++
	if w.ended > w.limit {
		w.spent = append(w.spent, t.index)
	}
}

// completeSurvey adds the addresses that a first look at the sockets misses. The server is still running.
func (s *server) completeSurvey(survey *Survey, wanted Address) (*Survey, error) {
	survey.HasIOUring = s.config.AllowIOUring && s.hasIOUring()
	if s.mentions("io_uring") {
		survey.Notices = append(survey.Notices, "the server has code for io_uring, which statewalk refuses (ENOSYS) since the probes cannot see its I/O; "+
			"if the server does not fall back by itself, configure it to use epoll or poll")
	}
	if wanted.At.Addr().Is4() {
		survey.Listening = withDualStack(survey.Listening)
	}
	if wanted != (Address{}) {
		return survey, nil
	}
	early := survey.Listening
	all := s.withLateSockets(early)
	if i := slices.IndexFunc(all, Address.hasPort); i >= len(early) {
		// The first port is the one to fuzz, so the build is what has been loaded when that opens.
		s.stop()
		var err error
		survey, err = s.survey(all[i])
		if err != nil {
			return nil, err
		}
	}
	survey.Listening = all
	return survey, nil
}

// withLateSockets lets the time pass for a server that listens, and appends the sockets that it opens meanwhile.
func (s *server) withLateSockets(sockets []Address) []Address {
	look := func() {
		for _, a := range s.listening(os.Getpid()) {
			sendsOnly := a.Transport == UDP && a.At.Port() >= firstAutomaticPort
			if !sendsOnly && !slices.Contains(sockets, a) {
				sockets = append(sockets, a)
			}
		}
	}
	began, horizon := time.Now(), s.shared.Live.Skipped+int64(lateHorizon)
	waits := startWaits{limit: maxLateSleeps}
	var paused time.Duration
	for turn := uint(0); time.Since(began) < s.config.StartTimeout; turn++ {
		r, verdict := s.settle(began.Add(s.config.StartTimeout), nil, func() {})
		t, timed := waits.next(r)
		skips := timed && t.Deadline <= horizon && (s.skipsSleeps() || time.Since(began)+time.Duration(t.Timeout) < patience)
		done := verdict != atRest || !skips && (!s.sleepsUnseen(r) || paused > patience)
		// Looking is slow, so it is done ever more rarely. Once at the end would miss a server that gives up when idle.
		if done || bits.OnesCount(turn) == 1 {
			look()
		}
		switch {
		case done:
			return sockets
		case skips:
			waits.count(t)
			s.expire(t, began.Add(patience))
		default:
			paused += longestPause
			time.Sleep(longestPause)
		}
	}
	look()
	return sockets
}

// sleepsUnseen reports whether a program without the probes sleeps, as in a script. That takes real time.
// One that has woken since the rest counts too, as the rest is then out of date.
func (s *server) sleepsUnseen(r rest) bool {
	return slices.ContainsFunc(r.unseen, func(t procfs.Thread) bool { return s.procfs.Sleeps(t) || s.procfs.State(t) != procfs.Asleep })
}

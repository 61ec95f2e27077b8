package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/seeds"
)

// fuzzing is what a fuzzer did in the life of its process.
type fuzzing struct {
	lifetime
	fitness
	Executions int64 `json:"executions"`
	// Messages includes those that a snapshot stood in for, and ResumedShare is their share.
	Messages     int64   `json:"messages"`
	ResumedShare float64 `json:"resumed_share"`
	Reset        string  `json:"reset,omitempty"`
	FirstCrash   moment  `json:"first_crash_seconds"`
}

func (f fuzzing) executionRate() float64 { return float64(f.Executions) / f.Seconds }
func (f fuzzing) messageRate() float64   { return float64(f.Messages) / f.Seconds }

func (b *bench) fuzz(ctx context.Context, r run) fuzzing {
	rig.Check(os.RemoveAll(r.dir))
	srv := b.server(r.subject, r.arm.tool)
	writeSeeds(srv, r.path("seeds"), r.arm.tool)
	f := fuzzing{FirstCrash: never}
	if r.arm.tool == aflplusplus {
		f.SeedShare = b.checkSeeds(ctx, r)
	}
	if r.arm.tool == statewalk {
		f.lifetime = sandboxed[lifetime](ctx, r.core, b.statewalkJob(r, srv))
		s := b.statewalk.Status(ctx, r.path("out"))
		f.Executions, f.Messages, f.ResumedShare, f.Reset = s.Executions, s.Messages, s.ResumedShare, s.Reset
	} else {
		f.lifetime = sandboxed[lifetime](ctx, r.core, b.peerJob(r, srv))
		stats := rig.Must(os.ReadFile(filepath.Join(filepath.Dir(r.output("queue")), "fuzzer_stats")))
		f.Executions = rig.Must(parseExecutions(string(stats)))
		f.Messages = readMessageCount(r.path("messages"))
		if r.arm.tool == aflplusplus {
			f.Stability = rig.Must(checkStability(string(stats)))
		}
	}
	if f.Executions == 0 || f.Messages == 0 {
		rig.Failf("no message reached the server; see %s", r.path("log"))
	}
	if crashes := discoveries(r.output("crashes"), f.Start, b.time); len(crashes) > 0 {
		f.FirstCrash = moment(crashes[0].At.Seconds())
	}
	return f
}

// output is the fuzzer's folder for its queue or its crashes.
func (r run) output(kind string) string {
	if r.arm.tool == aflplusplus {
		return r.path("out/default/" + kind)
	}
	return r.path("out/replayable-" + kind)
}

func (b *bench) statewalkJob(r run, srv server) job {
	command := []string{
		string(b.statewalk), "fuzz", "--clickhouse", "off", "--seed", strconv.Itoa(r.number), "--time", b.time.String(),
		"-i", r.path("seeds"), "-o", r.path("out"),
	}
	return job{Dir: srv.Dir, Fuzz: &fuzzJob{Command: append(command, r.arm.flags...), Log: r.path("log"), Time: b.time}}
}

func (b *bench) peerJob(r run, srv server) job {
	fuzzer := &fuzzJob{
		Command: []string{filepath.Join(b.folder(r.arm.tool), "afl-fuzz"), "-i", r.path("seeds"), "-o", r.path("out")},
		Env: append([]string{
			"AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1", "AFL_NO_UI=1",
			"VERSUS_MESSAGES=" + r.path("messages"),
		}, srv.Env...),
		Log: r.path("log"), Time: b.time, FixedAddresses: r.arm.tool == stateafl,
	}
	j := job{Dir: srv.Dir, Files: &files{Output: r.dir}, Fuzz: fuzzer}
	add := func(words ...string) { fuzzer.Command = append(fuzzer.Command, words...) }
	if srv.Dictionary != "" {
		add("-x", srv.path(srv.Dictionary))
	}
	if r.arm.tool == aflplusplus {
		b.completeAFLPlusPlus(j, r, srv)
		return j
	}

	fuzzer.Env = append(fuzzer.Env, "LD_PRELOAD="+b.tools("sends.so"))
	// Their parser copies the address without its terminator, and stops at a space.
	add("-N", srv.Address+" ", "-P", r.subject.Protocol)
	if r.arm.name == aflnetTuned {
		add(strings.Fields(r.subject.TunedFlags)...)
	} else {
		add(strings.Fields(r.subject.Flags)...)
	}
	if len(r.subject.Clean) > 0 {
		add("-c", cleanCommand(srv, r.subject.Clean))
	}
	if r.arm.tool == stateafl {
		add("-u", b.secondProgram(j, r, aflnet))
	}
	add("--")
	add(srv.Command...)
	add(r.subject.PeerArguments...)
	return j
}

// secondProgram lets a job run the program of another build too, and returns its path. That build may have its own
// folder compiled in, so the scratch copy covers it, and the program moves out.
func (b *bench) secondProgram(j job, r run, t tool) string {
	other, path := b.server(r.subject, t), r.path(string(t)+"-server")
	rig.Check(rig.Run(exec.Command("cp", other.path(other.Command[0]), path)))
	j.Files.Aliases = append(j.Files.Aliases, other.Dir)
	return path
}

func writeSeeds(srv server, dir string, t tool) {
	rig.Check(os.MkdirAll(dir, 0o755))
	for i, input := range srv.seeds() {
		var data []byte
		switch t {
		case aflnet:
			data = bytes.Join(input, nil)
		case aflplusplus:
			data = rig.Must(joinMessages(input))
		default:
			data = seeds.Encode(input)
		}
		rig.Check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d.raw", i)), data, 0o644))
	}
}

// A lifetime is when a fuzzer's process began, and how long it ran until it was interrupted.
type lifetime struct {
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
}

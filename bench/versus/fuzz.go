package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"statewalk/internal/log/status"
	"statewalk/internal/seeds"
)

// fuzzing is what a fuzzer did in the life of its process.
type fuzzing struct {
	lifetime
	Executions int64 `json:"executions"`
	// Messages includes the ResumedShare.
	Messages     int64   `json:"messages"`
	ResumedShare float64 `json:"resumed_share"`
	Reset        string  `json:"reset,omitempty"`
	FirstCrash   moment  `json:"first_crash_seconds"`
}

func (f fuzzing) executionRate() float64 { return float64(f.Executions) / f.Seconds }
func (f fuzzing) messageRate() float64   { return float64(f.Messages) / f.Seconds }

func (b *bench) fuzz(ctx context.Context, t trial) (f fuzzing, err error) {
	if err := errors.Join(os.RemoveAll(t.dir), os.MkdirAll(t.dir, 0o755)); err != nil {
		return f, err
	}
	srv, err := b.server(t.subject, t.arm.tool)
	if err != nil {
		return f, err
	}
	if err := writeSeeds(srv, t.path("seeds"), t.arm.tool == statewalk || t.arm.tool == stateafl); err != nil {
		return f, err
	}
	prepare, count := b.peerJob, countPeer
	if t.arm.tool == statewalk {
		prepare, count = b.statewalkJob, b.countStatewalk
	}
	j, err := prepare(t, srv)
	if err != nil {
		return f, err
	}
	f.lifetime, err = sandboxed[lifetime](ctx, t.core, j)
	if err != nil {
		return f, err
	}
	if err := count(t, &f); err != nil {
		return f, err
	}
	if f.Executions == 0 || f.Messages == 0 {
		return f, fmt.Errorf("no message reached the server; see %s", j.Fuzz.Log)
	}
	crashes, err := discoveries(t.output("crashes"), f.Start, b.time)
	f.FirstCrash = never
	if len(crashes) > 0 {
		f.FirstCrash = moment(crashes[0].At.Seconds())
	}
	return f, err
}

// output is the fuzzer's folder for its queue or its crashes.
func (t trial) output(kind string) string {
	if t.arm.tool == aflplusplus {
		return t.path("out/default/" + kind)
	}
	return t.path("out/replayable-" + kind)
}

func (b *bench) statewalkJob(t trial, srv server) (job, error) {
	command := []string{
		b.statewalk, "fuzz", "--clickhouse", "off", "--seed", strconv.Itoa(t.run), "--time", b.time.String(),
		"-i", t.path("seeds"), "-o", t.path("out"),
	}
	return job{Dir: srv.Dir, Fuzz: &fuzzJob{Command: append(command, t.arm.flags...), Log: t.path("log"), Time: b.time}}, nil
}

func (b *bench) countStatewalk(t trial, f *fuzzing) error {
	out, err := exec.Command(b.statewalk, "status", "--json", t.path("out")).Output()
	var s status.Status
	if err == nil {
		err = json.Unmarshal(out, &s)
	}
	if err != nil {
		return fmt.Errorf("statewalk status --json %s: %w", t.path("out"), err)
	}
	f.Executions, f.Messages, f.ResumedShare, f.Reset = s.Executions, s.Messages, s.ResumedShare, s.Reset
	return nil
}

func (b *bench) peerJob(t trial, srv server) (job, error) {
	fuzzer := &fuzzJob{
		Command: []string{filepath.Join(b.folder(t.arm.tool), "afl-fuzz"), "-i", t.path("seeds"), "-o", t.path("out")},
		Env: append([]string{
			"AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1", "AFL_NO_UI=1",
			"VERSUS_TALLY=" + t.path("messages"),
		}, srv.Env...),
		Log: t.path("log"), Time: b.time, FixedAddresses: t.arm.tool == stateafl,
	}
	j := job{Dir: srv.Dir, Files: &files{Output: t.dir}, Fuzz: fuzzer}
	add := func(words ...string) { fuzzer.Command = append(fuzzer.Command, words...) }
	if srv.Dictionary != "" {
		add("-x", srv.path(srv.Dictionary))
	}
	if t.arm.tool == aflplusplus {
		fuzzer.Env = append(fuzzer.Env, "AFL_TMPDIR=/dev/shm")
		add("-s", strconv.Itoa(t.run), "--")
		add(t.subject.StdinCommand...)
		return j, nil
	}

	fuzzer.Env = append(fuzzer.Env, "LD_PRELOAD="+b.tools("sends.so"))
	// Their parser copies the address without its terminator, and stops at a space.
	add("-N", srv.Address+" ", "-P", t.subject.Protocol)
	if t.arm.name == aflnetTuned {
		add(strings.Fields(t.subject.TunedFlags)...)
	} else {
		add(strings.Fields(t.subject.Flags)...)
	}
	if len(t.subject.Clean) > 0 {
		add("-c", cleanCommand(srv, t.subject.Clean))
	}
	if t.arm.tool == stateafl {
		plain, err := b.server(t.subject, aflnet)
		if err != nil {
			return j, err
		}
		// That build may have its own folder compiled in, so the scratch copy covers it, and the program moves out.
		if err := runQuietly(exec.Command("cp", plain.path(plain.Command[0]), t.path("plain-server"))); err != nil {
			return j, err
		}
		j.Files.Aliases = []string{plain.Dir}
		add("-u", t.path("plain-server"))
	}
	add("--")
	add(srv.Command...)
	add(t.subject.PeerArguments...)
	return j, nil
}

func writeSeeds(srv server, dir string, replayable bool) error {
	all, err := srv.seeds()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for i, seed := range all {
		data := bytes.Join(seed.Input, nil)
		if replayable {
			data = seeds.Encode(seed.Input)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d.raw", i)), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func countPeer(t trial, f *fuzzing) (err error) {
	stats, err := os.ReadFile(filepath.Join(filepath.Dir(t.output("queue")), "fuzzer_stats"))
	if err != nil {
		return err
	}
	f.Executions, err = parseExecutions(string(stats))
	if err != nil {
		return err
	}
	f.Messages, err = readTally(t.path("messages"))
	return err
}

// A lifetime is when a fuzzer's process began, and how long it ran until it was interrupted.
type lifetime struct {
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"statewalk/examples/demo"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/status"
	"statewalk/test/clickhousetest"
)

// coldTime is enough for a rate, since a cold start costs the same all along.
const coldTime = 10 * time.Second

// A target is a server to fuzz.
type target struct {
	name, dir string
	// inputs are the flags that name seeds and dictionary.
	inputs, command []string
	// isDemo says that the server is not built yet, and that `statewalk demo` does that.
	isDemo bool
}

func (b bench) demoTarget() target {
	return target{name: "demo", dir: filepath.Join(b.scratch, "demo"), inputs: []string{"-i", demo.Seeds}, command: []string{demo.Server}, isDemo: true}
}

// builtDemo is the demo as a server for `fuzz`.
func (b bench) builtDemo(ctx context.Context) (target, error) {
	t := b.demoTarget()
	_, err := b.run(ctx, b.scratch, "demo", "-o", t.dir, "--time", "1ms", "--clickhouse", "off")
	return t, err
}

// demoWithArchive also starts a ClickHouse server, which the caller must kill.
func (b bench) demoWithArchive(ctx context.Context) (target, *clickhousetest.Server, error) {
	t, err := b.builtDemo(ctx)
	if err != nil {
		return t, nil, err
	}
	server, err := clickhousetest.Start(ctx, filepath.Join(b.scratch, "clickhouse"))
	return t, server, err
}

func exampleTarget(dir string) (target, error) {
	line, err := os.ReadFile(filepath.Join(dir, "command"))
	if err != nil {
		return target{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return target{}, err
	}
	dictionaries := slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".dict" })
	command := strings.Fields(string(line))
	if len(dictionaries) != 1 || len(command) == 0 {
		return target{}, errors.New("it needs exactly one *.dict, and a command that is not empty")
	}
	return target{
		name: filepath.Base(command[0]), dir: dir, command: command, inputs: []string{"-i", "seeds", "-x", dictionaries[0].Name()},
	}, nil
}

func (t target) fuzzArgs(campaign string, duration time.Duration, flags ...string) []string {
	return slices.Concat([]string{"fuzz", "-o", campaign, "--seed", "1", "--time", duration.String()}, flags, t.inputs, []string{"--"}, t.command)
}

// A measurement is one row of the table.
type measurement struct {
	main, cold      status.Status
	memory, archive samples
	// stable is the share of edges that reruns of the corpus agree on, as printed.
	stable string
	disk   string
}

func (b bench) throughput(ctx context.Context, w io.Writer) (err error) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	// The rows so far are worth having even if a later server fails.
	defer func() { err = errors.Join(err, table.Flush()) }()
	fmt.Fprintln(table, "server\treset\texecs/s\tmessages/s\tedges\tstates\tstability\tpeak memory\tgrowth\tClickHouse\tcold execs/s\ttimes cold\tstable in 8 reruns\tdisk: events + executions + archive")
	for i, t := range append([]target{b.demoTarget()}, b.examples...) {
		m, err := b.measure(ctx, t, filepath.Join(b.scratch, fmt.Sprint("campaign-", i)))
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		s, speedUp := m.main, "-"
		if s.Reset != "cold" && m.cold.ExecutionsPerSecond > 0 {
			speedUp = fmt.Sprintf("%.1f", s.ExecutionsPerSecond/m.cold.ExecutionsPerSecond)
		}
		fmt.Fprintf(table, "%s\t%s\t%.0f\t%.0f\t%d → %d\t%d\t%.1f%%\t%s\t%s\t%s\t%.0f\t%s\t%s\t%s\n",
			t.name, s.Reset, s.ExecutionsPerSecond, s.MessagesPerSecond, s.SeedEdges, s.Edges, s.States, 100*s.Stability,
			m.memory.peak(), m.memory.growth(), m.archive.peak(), m.cold.ExecutionsPerSecond, speedUp, m.stable, m.disk)
	}
	return nil
}

func (b bench) measure(ctx context.Context, t target, campaign string) (m measurement, err error) {
	coldCampaign := campaign + "-cold"
	dir, args := t.dir, t.fuzzArgs(campaign, b.duration)
	if t.isDemo {
		dir, args = b.scratch, []string{"demo", "-o", t.dir, "--keep-going", "--seed", "1", "--time", b.duration.String()}
		campaign = filepath.Join(t.dir, demo.Output)
	}
	fmt.Fprintf(os.Stderr, "%s: fuzzing for %v\n", t.name, b.duration)
	fuzzer, err := b.start(ctx, dir, args...)
	if err != nil {
		return m, err
	}
	stopSampling := sampleMemory(fuzzer.cmd.Process.Pid)
	err = fuzzer.wait()
	m.memory, m.archive = stopSampling()
	if err != nil {
		return m, err
	}
	m.main, err = b.status(ctx, campaign)
	if err != nil {
		return m, err
	}

	m.disk = diskUse(campaign)

	fmt.Fprintf(os.Stderr, "%s: fuzzing with cold starts\n", t.name)
	if _, err := b.run(ctx, t.dir, t.fuzzArgs(coldCampaign, min(coldTime, b.duration), "--reset", "cold")...); err != nil {
		return m, err
	}
	m.cold, err = b.status(ctx, coldCampaign)
	if err != nil {
		return m, err
	}

	fmt.Fprintf(os.Stderr, "%s: running the %d inputs of the corpus 8 times\n", t.name, m.main.Corpus)
	reruns, err := b.run(ctx, t.dir, slices.Concat([]string{
		"run", "--json", "--reset", m.main.Reset, "--runs", "8", "-N", m.main.Address, filepath.Join(campaign, "replayable-queue"), "--",
	}, t.command)...)
	if err != nil {
		return m, err
	}
	match := regexp.MustCompile(`stable edges: ([0-9.]+%)`).FindStringSubmatch(reruns.stderr.String())
	if match == nil {
		return m, fmt.Errorf("statewalk run gave no share of stable edges:\n%s", &reruns.stderr)
	}
	m.stable = match[1]
	return m, nil
}

// diskUse parts the events that stay in the log from the executions, which can leave it.
func diskUse(campaign string) string {
	bulk, _ := filepath.Glob(filepath.Join(folder.LogDir(campaign), "*/*/streams/*bulk*"))
	all, small := disk.Used(folder.LogDir(campaign)), disk.Used(folder.LogDir(campaign), bulk...)
	return fmt.Sprintf("%d + %d + %d MB", small/1e6, (all-small)/1e6, disk.Used(folder.ArchiveDir(campaign))/1e6)
}

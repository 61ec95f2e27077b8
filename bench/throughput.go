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
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/status"
)

// coldTime is enough for a rate, since a cold start costs the same all along.
const coldTime = 10 * time.Second

// throughput fuzzes each target with the default settings and a private archive. It then fuzzes with cold starts,
// to show what the reset is worth, and runs the corpus 8 times, to show how repeatable its coverage is.
func (b bench) throughput(ctx context.Context) {
	table := rig.NewTable()
	defer table.Flush()
	fmt.Fprintln(table, "server\treset\texecs/s\tmessages/s\tedges\tstates\tstability\tpeak memory\tgrowth\tClickHouse\tcold execs/s\ttimes cold\tstable in 8 reruns\tdisk: events + executions + archive")
	b.eachTarget(func(t rig.Target) { b.throughputRow(ctx, table, t) })
}

func (b bench) throughputRow(ctx context.Context, w io.Writer, t rig.Target) {
	campaign, coldCampaign := b.path("campaign"), b.path("cold")
	rig.Note("%s: fuzzing for %v", t.Name, b.duration)
	var memory memoryUse
	b.fuzz(ctx, t, campaign, rig.Watch{Interval: time.Second, Look: memory.sample})
	s := b.Status(ctx, campaign)

	rig.Note("%s: fuzzing with cold starts", t.Name)
	b.fuzz(ctx, t, coldCampaign, rig.Watch{}, "--time", min(coldTime, b.duration).String(), "--reset", "cold")
	cold := b.Status(ctx, coldCampaign)
	speedUp := "-"
	if s.Reset != "cold" && cold.ExecutionsPerSecond > 0 {
		speedUp = fmt.Sprintf("%.1f", s.ExecutionsPerSecond/cold.ExecutionsPerSecond)
	}

	rig.Note("%s: running the %d inputs of the corpus 8 times", t.Name, s.Corpus)
	stable := b.stableShare(ctx, t, campaign, s)
	growth := "-"
	if len(memory.own) > 1 {
		growth = fmt.Sprintf("%+.1f%%", 100*memory.own.Growth())
	}
	fmt.Fprintf(w, "%s\t%s\t%.0f\t%.0f\t%d → %d\t%d\t%.1f%%\t%s\t%s\t%s\t%.0f\t%s\t%s\t%s\n",
		t.Name, s.Reset, s.ExecutionsPerSecond, s.MessagesPerSecond, s.SeedEdges, s.Edges, s.States, 100*s.Stability,
		peak(memory.own), growth, peak(memory.archive), cold.ExecutionsPerSecond, speedUp, stable, diskUse(campaign))
	rig.Check(errors.Join(os.RemoveAll(campaign), os.RemoveAll(coldCampaign)))
}

// stableShare is the percentage of edges that reruns of the corpus agree on, as `statewalk run` prints it.
func (b bench) stableShare(ctx context.Context, t rig.Target, campaign string, s status.Status) string {
	args := []string{"run", "--json", "--reset", s.Reset, "--runs", "8", "-N", s.Address, filepath.Join(campaign, "replayable-queue"), "--"}
	cmd := b.Command(ctx, t.Dir, append(args, t.Command...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	err := cmd.Run()
	match := regexp.MustCompile(`stable edges: ([0-9.]+%)`).FindStringSubmatch(stderr.String())
	if match == nil || err != nil && !rig.IsFinding(err) {
		rig.Check(errors.Join(err, fmt.Errorf("statewalk run gave no share of stable edges:\n%s", &stderr)))
	}
	return match[1]
}

// memoryUse is the resident bytes of a statewalk process with its agent, and apart from those of its ClickHouse server.
type memoryUse struct{ own, archive rig.Series }

// sample leaves out the seconds with no agent, which are before or after the campaign.
func (m *memoryUse) sample(fuzzer rig.PID) {
	var agent, archive float64
	for _, child := range fuzzer.Children() {
		if child.Name() == agentName {
			agent += child.Resident()
		} else {
			archive += child.Resident()
		}
	}
	if own := fuzzer.Resident(); own > 0 && agent > 0 {
		m.own = append(m.own, own+agent)
		m.archive = append(m.archive, archive)
	}
}

func peak(bytes rig.Series) string {
	if len(bytes) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f MB", slices.Max(bytes)/1e6)
}

// diskUse parts the events that stay in the log from the executions, which can leave it.
func diskUse(campaign string) string {
	bulk, _ := filepath.Glob(filepath.Join(folder.LogDir(campaign), "*/*/streams/*bulk*"))
	all, small := disk.Used(folder.LogDir(campaign)), disk.Used(folder.LogDir(campaign), bulk...)
	return fmt.Sprintf("%d + %d + %d MB", small/1e6, (all-small)/1e6, disk.Used(folder.ArchiveDir(campaign))/1e6)
}

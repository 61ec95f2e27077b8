package folder

import (
	"fmt"
	"path/filepath"
	"time"

	"statewalk/internal/status"
	"statewalk/internal/text"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// The files here have the formats of AFL and AFLNet, for the tools that read those.

const (
	plotHeader = "# unix_time, cycles_done, cur_path, paths_total, pending_total, pending_favs, map_size, " +
		"unique_crashes, unique_hangs, max_depth, execs_per_sec\n"
	plotInterval = 5 * time.Second
)

// A plot is plot_data, which grows by about 1 MB a day. Only record times go into it.
type plot struct {
	data    []byte
	written int
	// elapsed and executions are the tally's at the last row.
	elapsed    time.Duration
	executions int64
}

// update adds a row after the first executions, and then one per interval.
func (p *plot) update(t *tally) {
	interval := t.clock.Elapsed - p.elapsed
	if t.executions == 0 || p.executions > 0 && interval < plotInterval {
		return
	}
	c := takeCensus(t.model)
	p.data = fmt.Appendf(p.data, "%d, %d, %d, %d, %d, %d, %s, %d, %d, %d, %.2f\n",
		t.clock.Last.Unix(), t.model.Cycles(), t.model.Current(), len(t.model.Corpus()), c.pending, c.pendingFavoured,
		mapShare(t.model), t.crashes.count, t.hangs.count, c.depth, ratio(float64(t.executions-p.executions), interval.Seconds()))
	p.elapsed, p.executions = t.clock.Elapsed, t.executions
}

// A census counts the corpus as AFL does, where a seed has depth 1 and is not "found".
type census struct {
	favoured, found, pending, pendingFavoured, depth int
	lastFound                                        time.Time
}

func takeCensus(model *scheduler.Model) census {
	var c census
	for _, entry := range model.Corpus() {
		c.depth = max(c.depth, entry.Depth+1)
		if entry.Parent >= 0 {
			c.found++
			c.lastFound = entry.Found
		}
		if entry.Favoured {
			c.favoured++
		}
		if !entry.Fuzzed {
			c.pending++
		}
		if entry.Favoured && !entry.Fuzzed {
			c.pendingFavoured++
		}
	}
	return c
}

func mapShare(model *scheduler.Model) string {
	return percent(float64(model.Edges()) / schemas.EdgeSpace)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// unixTime is 0 for never.
func unixTime(t time.Time) int64 { return max(t.Unix(), 0) }

func stat[T int | int64 | string](out *[]byte, key string, value T) {
	*out = fmt.Appendf(*out, "%-18s: %v\n", key, value)
}

func renderStats(t *tally, s status.Status, now time.Time, pid int) []byte {
	c := takeCensus(t.model)
	banner := ""
	if len(t.campaign.Command) > 0 {
		banner = filepath.Base(t.campaign.Command[0])
	}
	out := new([]byte)
	stat(out, "start_time", unixTime(t.first))
	stat(out, "last_update", unixTime(now))
	stat(out, "run_time", int64(s.ElapsedSeconds))
	stat(out, "fuzzer_pid", pid)
	stat(out, "cycles_done", t.model.Cycles())
	stat(out, "execs_done", s.Executions)
	stat(out, "execs_per_sec", fmt.Sprintf("%.2f", s.ExecutionsPerSecond))
	stat(out, "paths_total", s.Corpus)
	stat(out, "paths_favored", c.favoured)
	stat(out, "paths_found", c.found)
	stat(out, "paths_imported", 0) // AFL counts what it took from other fuzzers' folders.
	stat(out, "max_depth", c.depth)
	stat(out, "cur_path", t.model.Current())
	stat(out, "pending_favs", c.pendingFavoured)
	stat(out, "pending_total", c.pending)
	stat(out, "stability", percent(s.Stability))
	stat(out, "bitmap_cvg", mapShare(t.model))
	stat(out, "unique_crashes", s.Crashes)
	stat(out, "unique_hangs", s.Hangs)
	stat(out, "last_path", unixTime(c.lastFound))
	stat(out, "last_crash", unixTime(t.crashes.last))
	stat(out, "last_hang", unixTime(t.hangs.last))
	stat(out, "execs_since_crash", s.Executions-t.crashes.executions)
	stat(out, "exec_timeout", s.TimeoutMS)
	// afl-whatsup gives every line but command_line to a shell.
	stat(out, "afl_banner", namePart(banner))
	stat(out, "afl_version", namePart("statewalk-"+t.campaign.Tool))
	stat(out, "target_mode", namePart(s.Reset))
	stat(out, "command_line", text.ShellQuote(t.campaign.CommandLine...))
	return *out
}

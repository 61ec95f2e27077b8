package tally

import (
	"cmp"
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
	// PlotHeader is the first line of plot_data.
	PlotHeader = "# unix_time, cycles_done, cur_path, paths_total, pending_total, pending_favs, map_size, " +
		"unique_crashes, unique_hangs, max_depth, execs_per_sec\n"
	plotInterval = 5 * time.Second
)

// A plot is plot_data, which grows by about 1 MB a day. Only record times go into it.
type plot struct {
	Data []byte
	// Elapsed and Executions are the tally's at the last row.
	Elapsed    time.Duration
	Executions int64
}

// update adds a row after the first executions, and then one per interval.
func (p *plot) update(t *Tally) {
	interval := t.Clock.Elapsed - p.Elapsed
	if t.Executions == 0 || p.Executions > 0 && interval < plotInterval {
		return
	}
	c := takeCensus(t.Scheduler.Model())
	p.Data = fmt.Appendf(p.Data, "%d, %d, %d, %d, %d, %d, %s, %d, %d, %d, %.2f\n",
		t.Clock.Last.Unix(), t.Scheduler.Model().Cycles(), t.Scheduler.Model().Current(), len(t.Scheduler.Model().Corpus()), c.pending, c.pendingFavoured,
		t.mapShare(), t.Crashes.Count, t.Hangs.Count, c.depth, ratio(float64(t.Executions-p.Executions), interval.Seconds()))
	p.Elapsed, p.Executions = t.Clock.Elapsed, t.Executions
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

func (t *Tally) mapShare() string {
	_, ready := t.session()
	return percent(float64(t.Scheduler.Model().Edges()) / float64(cmp.Or(ready.MapSize, schemas.PlainMapSize)))
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// unixTime is 0 for never.
func unixTime(t time.Time) int64 { return max(t.Unix(), 0) }

func stat[T int | int64 | string](out *[]byte, key string, value T) {
	*out = fmt.Appendf(*out, "%-18s: %v\n", key, value)
}

// RenderStats returns fuzzer_stats.
func (t *Tally) RenderStats(s status.Status, now time.Time, pid int) []byte {
	c := takeCensus(t.Scheduler.Model())
	campaign, _ := t.session()
	banner := ""
	if len(campaign.Command) > 0 {
		banner = filepath.Base(campaign.Command[0])
	}
	out := new([]byte)
	stat(out, "start_time", unixTime(t.First))
	stat(out, "last_update", unixTime(now))
	stat(out, "run_time", int64(s.ElapsedSeconds))
	stat(out, "fuzzer_pid", pid)
	stat(out, "cycles_done", t.Scheduler.Model().Cycles())
	stat(out, "execs_done", s.Executions)
	stat(out, "execs_per_sec", fmt.Sprintf("%.2f", s.ExecutionsPerSecond))
	stat(out, "paths_total", s.Corpus)
	stat(out, "paths_favored", c.favoured)
	stat(out, "paths_found", c.found)
	stat(out, "paths_imported", 0) // AFL counts what it took from other fuzzers' folders.
	stat(out, "max_depth", c.depth)
	stat(out, "cur_path", t.Scheduler.Model().Current())
	stat(out, "pending_favs", c.pendingFavoured)
	stat(out, "pending_total", c.pending)
	stat(out, "stability", percent(s.Stability))
	stat(out, "bitmap_cvg", t.mapShare())
	stat(out, "unique_crashes", s.Crashes)
	stat(out, "unique_hangs", s.Hangs)
	stat(out, "last_path", unixTime(c.lastFound))
	stat(out, "last_crash", unixTime(t.Crashes.Last))
	stat(out, "last_hang", unixTime(t.Hangs.Last))
	stat(out, "execs_since_crash", s.Executions-t.Crashes.Executions)
	stat(out, "exec_timeout", s.TimeoutMS)
	// afl-whatsup gives every line but command_line to a shell.
	stat(out, "afl_banner", text.NamePart(banner))
	stat(out, "afl_version", text.NamePart("statewalk-"+campaign.Tool))
	stat(out, "target_mode", text.NamePart(s.Reset))
	stat(out, "command_line", text.ShellQuote(campaign.CommandLine...))
	return *out
}

// EntryName is that of a corpus entry's file.
func EntryName(entry *scheduler.Entry) string {
	if entry.Parent < 0 {
		return fmt.Sprintf("id:%06d,orig:%s", entry.ID, text.NamePart(entry.Seed))
	}
	operator := "stacked"
	if len(entry.Operators) == 1 {
		operator = text.NamePart(entry.Operators[0])
	}
	return fmt.Sprintf("id:%06d,src:%06d,op:%s,+%s", entry.ID, entry.Parent, operator, entry.Kept)
}

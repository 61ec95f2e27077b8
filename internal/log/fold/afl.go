package fold

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"statewalk/internal/log/status"
	"statewalk/internal/text"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// The files here have the formats of AFL, AFLNet and AFL++, for the tools that read those.

const (
	// PlotHeader is the first line of plot_data. The columns are those of AFL++, which start with AFL's.
	PlotHeader = "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, " +
		"saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n"
	plotInterval = 5 * time.Second

	// Setup is fuzzer_setup, by which the afl-whatsup of AFL++ finds a fuzzer's folder.
	Setup = "# This is a campaign of statewalk. Its command line is in fuzzer_stats.\n"
)

// A plot is plot_data, which grows by about 1 MB a day. Only record times go into it.
type plot struct {
	Data []byte
	// Recent has the rows of the last minute, and the one before them.
	Recent []plotRow
}

type plotRow struct {
	Elapsed    time.Duration
	Executions int64
}

// update adds a row after the first executions, then one per interval, and one when
// a session stops: afl-plot needs two, and they should end in the final counts.
func (p *plot) update(t *Campaign) {
	now := plotRow{t.Clock.Elapsed, t.Executions}
	last := p.before(now, 0)
	isDue := last.Executions == 0 || now.Elapsed-last.Elapsed >= plotInterval || t.Clock.Stopped && now != last
	if now.Executions == 0 || !isDue {
		return
	}
	model := t.Scheduler.Model()
	c := takeCensus(model)
	p.Data = fmt.Appendf(p.Data, "%d, %d, %d, %d, %d, %d, %s, %d, %d, %d, %.2f, %d, %d\n",
		now.Elapsed/time.Second, model.Cycles(), model.Current(), len(model.Corpus()), c.pending, c.pendingFavoured,
		t.mapShare(), t.Crashes.Count, t.Hangs.Count, c.depth, p.speed(now, plotInterval), now.Executions, model.Edges())
	p.Recent = append(p.Recent, now)
	for len(p.Recent) > 1 && now.Elapsed-p.Recent[1].Elapsed >= time.Minute {
		p.Recent = p.Recent[1:]
	}
}

// before returns the last row that is span or more before now, or else the campaign's start.
func (p *plot) before(now plotRow, span time.Duration) plotRow {
	for _, row := range slices.Backward(p.Recent) {
		if now.Elapsed-row.Elapsed >= span {
			return row
		}
	}
	return plotRow{}
}

// speed is in executions a second, over about the last span.
func (p *plot) speed(now plotRow, span time.Duration) float64 {
	from := p.before(now, span)
	return ratio(float64(now.Executions-from.Executions), (now.Elapsed - from.Elapsed).Seconds())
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

func (t *Campaign) mapShare() string {
	_, ready := t.session()
	return percent(float64(t.Scheduler.Model().Edges()) / float64(cmp.Or(ready.MapSize, schemas.PlainMapSize)))
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// unixTime is 0 for never.
func unixTime(t time.Time) int64 { return max(t.Unix(), 0) }

// stat writes the value under each of the keys: AFL's, and that of AFL++ where it is another.
func stat[T int | int64 | string](out *[]byte, keys string, value T) {
	for key := range strings.FieldsSeq(keys) {
		*out = fmt.Appendf(*out, "%-18s: %v\n", key, value)
	}
}

// RenderStats returns fuzzer_stats.
func (t *Campaign) RenderStats(s status.Status, now time.Time, pid int) []byte {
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
	stat(out, "execs_ps_last_min", fmt.Sprintf("%.2f", t.Plot.speed(plotRow{t.Clock.Elapsed, t.Executions}, time.Minute)))
	stat(out, "paths_total corpus_count", s.Corpus)
	stat(out, "paths_favored corpus_favored", c.favoured)
	stat(out, "paths_found corpus_found", c.found)
	stat(out, "paths_imported corpus_imported", 0) // AFL counts what it took from other fuzzers' folders.
	stat(out, "max_depth", c.depth)
	stat(out, "cur_path cur_item", t.Scheduler.Model().Current())
	stat(out, "pending_favs", c.pendingFavoured)
	stat(out, "pending_total", c.pending)
	stat(out, "stability", percent(s.Stability))
	stat(out, "bitmap_cvg", t.mapShare())
	stat(out, "edges_found", t.Scheduler.Model().Edges())
	stat(out, "unique_crashes saved_crashes", s.Crashes)
	stat(out, "unique_hangs saved_hangs", s.Hangs)
	stat(out, "last_path last_find", unixTime(c.lastFound))
	stat(out, "last_crash", unixTime(t.Crashes.Last))
	stat(out, "last_hang", unixTime(t.Hangs.Last))
	stat(out, "execs_since_crash", s.Executions-t.Crashes.Executions)
	stat(out, "exec_timeout", s.TimeoutMS)
	// afl-whatsup gives every line but command_line to a shell.
	stat(out, "afl_banner", text.NamePart(banner))
	stat(out, "afl_version", text.NamePart("statewalk-"+campaign.Tool))
	stat(out, "target_mode", text.NamePart(s.Reset))
	commandLine, _ := schemas.HideEnv(campaign.CommandLine)
	stat(out, "command_line", text.ShellQuote(commandLine...))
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

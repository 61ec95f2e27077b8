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

// A plot is plot_data, which grows by about 1 MB a day. Its times are those of the records, so that it is a function
// of the log. The first column is the seconds of fuzzing so far, which AFLNet's afl-plot shows as a time on 1 January.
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
func (p *plot) update(c *Campaign) {
	now := plotRow{c.Clock.Elapsed, c.Executions}
	last := p.before(now, 0)
	isDue := last.Executions == 0 || now.Elapsed-last.Elapsed >= plotInterval || c.Clock.Stopped && now != last
	if now.Executions == 0 || !isDue {
		return
	}
	model := c.Scheduler.Model()
	corpus := countCorpus(model)
	p.Data = fmt.Appendf(p.Data, "%d, %d, %d, %d, %d, %d, %s, %d, %d, %d, %.2f, %d, %d\n",
		now.Elapsed/time.Second, model.Cycles(), model.Current(), len(model.Corpus()), corpus.pending, corpus.pendingFavoured,
		c.mapShare(), c.Crashes.Count, c.Hangs.Count, corpus.depth, p.speed(now, plotInterval), now.Executions, model.Edges())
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

// corpusCounts counts the corpus as AFL does, where a seed has depth 1 and is not "found".
type corpusCounts struct {
	favoured, found, pending, pendingFavoured, depth int
	lastFound                                        time.Time
}

func countCorpus(model *scheduler.Model) corpusCounts {
	var corpus corpusCounts
	for _, entry := range model.Corpus() {
		corpus.depth = max(corpus.depth, entry.Depth+1)
		if entry.Parent >= 0 {
			corpus.found++
			corpus.lastFound = entry.Found
		}
		if entry.Favoured {
			corpus.favoured++
		}
		if !entry.Fuzzed {
			corpus.pending++
		}
		if entry.Favoured && !entry.Fuzzed {
			corpus.pendingFavoured++
		}
	}
	return corpus
}

// mapShare is the share of the edge IDs that the corpus covers.
func (c *Campaign) mapShare() string {
	_, ready := c.session()
	return percent(float64(c.Scheduler.Model().Edges()) / float64(cmp.Or(ready.MapSize, schemas.PlainMapSize)))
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

// RenderStats returns fuzzer_stats. It has AFL's keys, and beside them the names that AFL++ gave them.
func (c *Campaign) RenderStats(s status.Status, now time.Time, pid int) []byte {
	corpus := countCorpus(c.Scheduler.Model())
	campaign, _ := c.session()
	banner := ""
	if len(campaign.Command) > 0 {
		banner = filepath.Base(campaign.Command[0])
	}
	out := new([]byte)
	stat(out, "start_time", unixTime(c.First))
	stat(out, "last_update", unixTime(now))
	stat(out, "run_time", int64(s.ElapsedSeconds))
	stat(out, "fuzzer_pid", pid)
	stat(out, "cycles_done", c.Scheduler.Model().Cycles())
	stat(out, "execs_done", s.Executions)
	stat(out, "execs_per_sec", fmt.Sprintf("%.2f", s.ExecutionsPerSecond))
	stat(out, "execs_ps_last_min", fmt.Sprintf("%.2f", c.Plot.speed(plotRow{c.Clock.Elapsed, c.Executions}, time.Minute)))
	stat(out, "paths_total corpus_count", s.Corpus)
	stat(out, "paths_favored corpus_favored", corpus.favoured)
	stat(out, "paths_found corpus_found", corpus.found)
	stat(out, "paths_imported corpus_imported", 0) // AFL counts what it took from other fuzzers' folders.
	stat(out, "max_depth", corpus.depth)
	stat(out, "cur_path cur_item", c.Scheduler.Model().Current())
	stat(out, "pending_favs", corpus.pendingFavoured)
	stat(out, "pending_total", corpus.pending)
	stat(out, "stability", percent(s.Stability))
	stat(out, "bitmap_cvg", c.mapShare())
	stat(out, "edges_found", c.Scheduler.Model().Edges())
	stat(out, "unique_crashes saved_crashes", s.Crashes)
	stat(out, "unique_hangs saved_hangs", s.Hangs)
	stat(out, "last_path last_find", unixTime(corpus.lastFound))
	stat(out, "last_crash", unixTime(c.Crashes.Last))
	stat(out, "last_hang", unixTime(c.Hangs.Last))
	stat(out, "execs_since_crash", s.Executions-c.Crashes.Executions)
	stat(out, "exec_timeout", s.TimeoutMS)
	// afl-whatsup gives every line but command_line to a shell.
	stat(out, "afl_banner", text.NamePart(banner))
	stat(out, "afl_version", text.NamePart("statewalk-"+campaign.Tool))
	stat(out, "target_mode", text.NamePart(s.Reset))
	commandLine, _ := schemas.HideEnv(campaign.CommandLine)
	stat(out, "command_line", text.ShellQuote(commandLine...))
	return *out
}

// EntryName is the name of a corpus entry's file, in AFL's style.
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

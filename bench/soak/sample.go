package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
)

// maxGrowth is what memory and descriptors may gain over the second half.
const maxGrowth = 0.1

type process struct {
	pid, name string
	resident  float64
}

// descendants lists all below this process, zombies included. They may end while it looks.
func descendants() (found []process) {
	for parents := []string{"self"}; len(parents) > 0; parents = parents[1:] {
		lists, _ := filepath.Glob("/proc/" + parents[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for pid := range strings.FieldsSeq(string(children)) {
				line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
				name, _, _ := strings.Cut(string(line), "\x00")
				sizes, _ := os.ReadFile("/proc/" + pid + "/statm")
				var size, pages int
				_, _ = fmt.Sscan(string(sizes), &size, &pages)
				found, parents = append(found, process{pid, filepath.Base(name), float64(pages * os.Getpagesize())}), append(parents, pid)
			}
		}
	}
	return found
}

// A sample is indexed by these.
const (
	ownMemory = iota
	archiveMemory
	allMemory
	descriptors
	processes
	measures
)

type sample [measures]float64

func takeSample() (s sample) {
	for _, p := range descendants() {
		const megabyte = 1e6
		switch {
		case strings.HasPrefix(p.name, "statewalk"):
			s[ownMemory] += p.resident / megabyte
		case strings.HasPrefix(p.name, "clickhouse"):
			s[archiveMemory] += p.resident / megabyte
		}
		open, _ := os.ReadDir("/proc/" + p.pid + "/fd")
		s[allMemory] += p.resident / megabyte
		s[descriptors] += float64(len(open))
		s[processes]++
	}
	return s
}

// A series has one sample a second.
type series []sample

// tenth is the mean over the tenth of the run that ends at a share of it. That evens out the garbage collector.
func (all series) tenth(measure int, end float64) (mean float64) {
	part := all[int((end-0.1)*float64(len(all))):int(end*float64(len(all)))]
	for _, s := range part {
		mean += s[measure] / float64(len(part))
	}
	return mean
}

func (all series) judge(w io.Writer) (err error) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "mean of tenth\t1\t2\t3\t4\t5\t6\t7\t8\t9\t10\tmiddle\tgrowth from the middle")
	for measure, name := range [measures]string{"MB of statewalk and its agents", "MB of ClickHouse", "MB of all, with the servers", "descriptors of all", "processes"} {
		row := []string{name}
		for i := 1; i <= 10; i++ {
			row = append(row, strconv.FormatFloat(all.tenth(measure, float64(i)/10), 'f', 1, 64))
		}
		middle := all.tenth(measure, 0.55)
		growth := all.tenth(measure, 1)/middle - 1
		fmt.Fprintf(table, "%s\t%.1f\t%+.1f%%\n", strings.Join(row, "\t"), middle, 100*growth)
		// ClickHouse's own caches count only as a part of the whole.
		if measure != archiveMemory && !(growth < maxGrowth) {
			err = errors.Join(err, fmt.Errorf("%s: grew by %.1f%%", name, 100*growth))
		}
	}
	return errors.Join(err, table.Flush())
}

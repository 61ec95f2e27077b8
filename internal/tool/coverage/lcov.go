package coverage

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"statewalk/internal/text"
)

// WriteLCOV writes a tracefile for lcov and genhtml. Its counts are numbers of inputs.
func (r *Report) WriteLCOV(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, f := range r.Files {
		fmt.Fprintf(out, "TN:\nSF:%s\n", oneLine(f.Path))
		f.writeFunctions(out)
		f.writeBranches(out)
		for _, line := range f.lines {
			fmt.Fprintf(out, "DA:%d,%d\n", line.line, line.inputs)
		}
		fmt.Fprintf(out, "LF:%d\nLH:%d\nend_of_record\n", f.Lines.Total, f.Lines.Covered)
	}
	return out.Flush()
}

// oneLine keeps a name from ending its record. The format has no escapes of its own.
func oneLine(name string) string {
	return strings.ReplaceAll(text.EscapeLines([]byte(name)), "\n", `\n`)
}

// writeFunctions makes names unique and free of commas, which those of C++ functions that have no linkage are not.
func (f *File) writeFunctions(out io.Writer) {
	names, used := make([]string, len(f.functions)), map[string]bool{}
	for i, function := range f.functions {
		name := strings.ReplaceAll(oneLine(function.name), ",", ";")
		for used[name] {
			name += "@" + strconv.Itoa(function.line)
		}
		names[i], used[name] = name, true
		fmt.Fprintf(out, "FN:%d,%s\n", function.line, name)
	}
	for i, function := range f.functions {
		fmt.Fprintf(out, "FNDA:%d,%s\n", function.inputs, names[i])
	}
	fmt.Fprintf(out, "FNF:%d\nFNH:%d\n", f.Functions.Total, f.Functions.Covered)
}

func (f *File) writeBranches(out io.Writer) {
	block := 0
	for i, b := range f.branches {
		block++
		if i == 0 || f.branches[i-1].line != b.line {
			block = 0
		}
		reached := slices.Max(b.arms) > 0
		for arm, inputs := range b.arms {
			taken := "-"
			if reached {
				taken = strconv.Itoa(int(inputs))
			}
			fmt.Fprintf(out, "BRDA:%d,%d,%d,%s\n", b.line, block, arm, taken)
		}
	}
	fmt.Fprintf(out, "BRF:%d\nBRH:%d\n", f.Branches.Total, f.Branches.Covered)
}

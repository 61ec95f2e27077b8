package rig

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
)

// PrintTable aligns the tab-separated cells that write gives it, on stdout. The rows are printed even if write
// fails, since a long benchmark's figures so far are worth having.
func PrintTable(write func(io.Writer) error) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	return write(table)
}

// MarkdownHeader starts a table, after an empty line.
func MarkdownHeader(w io.Writer, titles ...string) {
	fmt.Fprintln(w)
	MarkdownRow(w, titles...)
	fmt.Fprintln(w, strings.Repeat("|---", len(titles))+"|")
}

// MarkdownRow adds a row to the table that MarkdownHeader started.
func MarkdownRow(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

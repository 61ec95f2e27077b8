// Package table prints the answer to a query. Whatever its strings hold, they
// stay text in a terminal and in a spreadsheet.
//
// In table, tsv and csv, strings are escaped by text.Escape. In the last two, a character that could start a formula is
// written as \xNN too. JSON has its own escapes, and spells a byte that is not UTF-8 as the text \xNN.
package table

import (
	"bufio"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/rivo/uniseg"

	"statewalk/internal/text"
)

const (
	// The rows that set a table's widths end at either limit. Later ones are printed as they come.
	measuredRows  = 10_000
	measuredBytes = 4 << 20
	// maxPadding keeps one long value from pushing every row apart.
	maxPadding = 80
)

// A Writer prints rows in one format. Its memory does not grow with them.
type Writer struct {
	target io.Writer
	out    *bufio.Writer
	// written counts the bytes given to out.
	written int
	format  string
	header  bool
	style   style
	names   []string
	rows    int

	held      [][]string
	heldBytes int
	widths    []int
	numeric   []bool
}

// New takes the format table, tsv, csv or json. header says whether the first three start with the columns' names.
func New(out io.Writer, format string, header bool) (*Writer, error) {
	w := &Writer{target: out, out: bufio.NewWriter(out), format: format, header: header}
	switch format {
	case "table":
		w.style = plainStyle(func(s string) string { return s })
	case "tsv", "csv":
		w.style = plainStyle(formulaGuard())
	case "json":
		w.style = style{null: "null", text: text.QuoteJSON, nested: text.QuoteJSON, finite: true}
	default:
		return nil, fmt.Errorf("the format is table, tsv, csv or json, not %q", format)
	}
	return w, nil
}

// Abandon ends an answer that has failed, after its last whole row. It reports
// whether anything has been printed. If not, the Writer can take another answer.
func (w *Writer) Abandon() (printed bool) {
	if w.written > w.out.Buffered() {
		_ = w.out.Flush() // The answer's own error is the one to report.
		return true
	}
	w.out.Reset(w.target)
	*w = Writer{target: w.target, out: w.out, format: w.format, header: w.header, style: w.style}
	return false
}

// Columns comes first.
func (w *Writer) Columns(names []string) error {
	w.names, w.numeric = make([]string, len(names)), make([]bool, len(names))
	for i, name := range names {
		w.names[i] = w.style.text(name)
	}
	if w.header && (w.format == "tsv" || w.format == "csv") {
		return w.separated(w.names)
	}
	return nil
}

// Row takes one value per column.
func (w *Writer) Row(values []reflect.Value) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = w.style.value(value, w.style.text)
		w.heldBytes += len(cells[i])
		w.numeric[i] = w.numeric[i] || isNumber(value)
	}
	w.rows++
	switch {
	case w.format == "json":
		return w.object(cells)
	case w.format != "table":
		return w.separated(cells)
	case w.widths != nil:
		return w.aligned(cells)
	}
	w.held = append(w.held, cells)
	if w.rows < measuredRows && w.heldBytes < measuredBytes {
		return nil
	}
	return w.release()
}

// Close follows the last row.
func (w *Writer) Close() (err error) {
	switch {
	case w.format == "json" && w.rows == 0:
		err = w.line("[]")
	case w.format == "json":
		err = w.line("\n]")
	case w.format == "table" && w.widths == nil:
		err = w.release()
	}
	if err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *Writer) line(text string) error { return w.write(text + "\n") }

func (w *Writer) write(text string) error {
	w.written += len(text)
	_, err := w.out.WriteString(text)
	return err
}

func (w *Writer) object(cells []string) error {
	for i := range cells {
		cells[i] = w.names[i] + ":" + cells[i]
	}
	before := ",\n{"
	if w.rows == 1 {
		before = "[\n{"
	}
	return w.write(before + strings.Join(cells, ",") + "}")
}

// separated relies on cells having no tab or line end.
func (w *Writer) separated(cells []string) error {
	if w.format == "tsv" {
		return w.line(strings.Join(cells, "\t"))
	}
	quoted := make([]string, len(cells))
	for i, cell := range cells {
		// A row that is one empty cell would be an empty line, which readers skip.
		quoted[i] = cell
		if strings.ContainsAny(cell, `",`) || cell == "" && len(cells) == 1 {
			quoted[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	return w.line(strings.Join(quoted, ","))
}

// release fixes the widths, and prints the rows so far.
func (w *Writer) release() error {
	rows, rule := w.held, make([]string, len(w.names))
	if w.header && len(w.names) > 0 {
		rows = append([][]string{w.names, rule}, rows...)
	}
	w.widths, w.held = make([]int, len(w.names)), nil
	for _, row := range rows {
		for i, cell := range row {
			w.widths[i] = max(w.widths[i], min(uniseg.StringWidth(cell), maxPadding))
		}
	}
	for i, width := range w.widths {
		rule[i] = strings.Repeat("-", width)
	}
	for _, row := range rows {
		if err := w.aligned(row); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) aligned(cells []string) error {
	padded := make([]string, len(cells))
	for i, cell := range cells {
		padded[i] = cell
		padding := strings.Repeat(" ", max(w.widths[i]-uniseg.StringWidth(cell), 0))
		switch {
		case w.numeric[i]:
			padded[i] = padding + cell
		case i < len(cells)-1:
			padded[i] = cell + padding
		}
	}
	return w.line(strings.Join(padded, "  "))
}

package status

import (
	"fmt"
	"io"
	"strings"
)

// valueWidth fits every number and most addresses.
const valueWidth = 22

// WriteTable writes a row for each metric that has a value: name, value and description.
func (s Status) WriteTable(w io.Writer) error {
	metrics := s.Metrics()
	nameWidth := 0
	for _, m := range metrics {
		nameWidth = max(nameWidth, len(m.Key))
	}
	var out []byte
	for _, m := range metrics {
		name := strings.ReplaceAll(m.Key, "_", " ")
		if m.unit == "duration" {
			name = strings.TrimSuffix(name, " seconds")
		}
		if m.Text != "" {
			out = fmt.Appendf(out, "%-*s  %-*s  %s\n", nameWidth, name, valueWidth, m.Text, m.Description)
		}
	}
	_, err := w.Write(out)
	return err
}

// Progress is the main metrics in one line, without a line end.
func (s Status) Progress() string {
	var parts []string
	for _, m := range s.Metrics() {
		if m.line != "" {
			parts = append(parts, fmt.Sprintf(m.line, m.Text))
		}
	}
	switch {
	case s.Remapping:
		parts = append(parts, "(running the corpus for its new states)")
	case s.Running && s.Corpus == 0:
		parts = append(parts, "(running the seeds)")
	}
	return strings.Join(parts, "  ")
}

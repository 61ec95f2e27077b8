package naming

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"statewalk/analyzer/internal/dump"
	"statewalk/analyzer/internal/memdiff"
	"statewalk/analyzer/internal/places"
	"statewalk/schemas"
)

// Name fills in what a place has for people.
func (n *Names) Name(p *schemas.Place) {
	r := n.rootOf(p)
	p.Name, p.Where, p.Start = "count("+r.name+")", r.where, n.Show(p, p.Initial)
	if p.View != schemas.ViewCount {
		var names []string
		for _, f := range r.fields(p) {
			// Anonymous members leave nothing but their dots.
			names = append(names, r.name+strings.ReplaceAll(f.path, "..", "."))
		}
		p.Name = strings.Join(names, "/")
	}
}

func (r *root) fields(p *schemas.Place) []field {
	return r.fieldsAt(r.typ, field{}, r.offset+p.Offset-min(p.Object.Skew, p.Offset), p.View == schemas.ViewText || p.View == schemas.ViewSet)
}

// Show returns the value of a place, given its words.
func (n *Names) Show(p *schemas.Place, words []uint64) string {
	switch p.View {
	case schemas.ViewCount:
		return strconv.FormatInt(int64(words[0]), 10)
	case schemas.ViewText:
		text := places.Text(p, words)
		if uint64(len(text)) == p.Width {
			return strconv.QuoteToASCII(string(text)) + "..."
		}
		return strconv.QuoteToASCII(string(text))
	case schemas.ViewPointer:
		return n.showPointer(words[0])
	case schemas.ViewSet:
		if places.Value(p, words) == 0 {
			return "unset"
		}
		return "set"
	}
	r := n.rootOf(p)
	var values []string
	for _, f := range r.fields(p) {
		// Of a field that is not all in this word, only the byte is known.
		shift := f.bit + 8*(p.Object.Skew-r.offset) - p.Offset/memdiff.WordSize*64
		if shift >= 64 || f.bits > 64-shift {
			f, shift = field{typ: &schemas.Type{}, bits: 8}, p.Offset%memdiff.WordSize*8
		}
		values = append(values, f.show(words[0]>>shift))
	}
	return strings.Join(values, "/")
}

func (n *Names) showPointer(word uint64) string {
	if word == 0 {
		return "NULL"
	}
	for _, m := range n.modules {
		offset, ok := dump.PointsInto(word, m.Module)
		if !ok {
			continue
		}
		if f := around(m.Functions, offset); f != nil {
			return f.Name
		}
		switch v := around(m.Globals, offset); {
		case v == nil:
			return fmt.Sprintf("%s+%#x", path.Base(m.Path), offset)
		case v.Offset == offset:
			return "&" + v.Name
		default:
			return fmt.Sprintf("&%s+%#x", v.Name, offset-v.Offset)
		}
	}
	return "set"
}

// Meaning describes a reading, once the places have been given their names.
func (n *Names) Meaning(reader *places.Reader, reading *places.Reading) (m schemas.Meaning) {
	const mostParts = 3
	var parts []string
	for i := range reader.Learned.Places {
		p := &reader.Learned.Places[i]
		m.Values = append(m.Values, n.Show(p, reader.Place(reading, i)))
		for _, part := range labelParts(p, m.Values[i]) {
			if !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	m.Label = strings.Join(parts[:min(len(parts), mostParts)], ", ")
	switch {
	case len(parts) == 0:
		m.Label = "as at the start"
	case len(parts) > mostParts:
		m.Label += fmt.Sprintf(", +%d", len(parts)-mostParts)
	}
	return m
}

// labelParts has one for each field of a hashed place that has changed. Bit fields share a place.
func labelParts(p *schemas.Place, value string) (parts []string) {
	if p.Witness || value == p.Start {
		return nil
	}
	names, starts, values := strings.Split(p.Name, "/"), strings.Split(p.Start, "/"), strings.Split(value, "/")
	if len(names) != len(values) || len(names) != len(starts) {
		return []string{labelPart(p.Name, value)}
	}
	for i := range names {
		if values[i] != starts[i] {
			parts = append(parts, labelPart(names[i], values[i]))
		}
	}
	return parts
}

func lastField(name string) string {
	if at := strings.LastIndexByte(name, '.'); at >= 0 && at+1 < len(name) && name[at+1] > '9' && !strings.ContainsAny(name[at:], "+)") {
		return name[at+1:]
	}
	return name
}

func labelPart(name, value string) string {
	name = lastField(name)
	if value == "set" {
		return name
	}
	return name + "=" + value
}

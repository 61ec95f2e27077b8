package naming

import (
	"regexp"
	"slices"
	"strings"

	"statewalk/schemas"
)

// A Hint is what the source says about whether a place holds state.
type Hint int

// The hints.
const (
	// Filler is one of many numbers or strings in a buffer or a table, or is named as an allocator's.
	Filler Hint = iota - 1
	// Silent is a place of which the source says nothing.
	Silent
	// Named is a place in a field that has a name.
	Named
	// Discrete is an enum or a bool, which cannot be a counter.
	Discrete
	// Apt is a place whose name says that it holds state.
	Apt
	// Declared is an enum with such a name.
	Declared
)

var (
	// aptWords are how programmers name the state of a conversation, in any protocol.
	aptWords   = regexp.MustCompile(`(?i)(state|phase|stage|(^|_)step|log(ged)?_?in|auth(ed|enticated|ori[sz]ed)|established)_?$`)
	spareWords = regexp.MustCompile(`(?i)(^|_)(free(list)?|spare|pool|arena)($|_)`)
	// copyWords mark an earlier value that is kept, as in last_state.
	copyWords = regexp.MustCompile(`(?i)(^|[^a-z])(last|prev(ious)?|old|saved)`)
)

type meaning struct{ apt, spare bool }

// meaningOf remembers its results, whatever the digits, since each byte of a buffer asks for the same.
func (n *Names) meaningOf(path string) meaning {
	name := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}, lastField(path))
	m, known := n.meanings[name]
	if !known {
		m = meaning{apt: aptWords.MatchString(name) && !copyWords.MatchString(name), spare: spareWords.MatchString(name)}
		if len(n.meanings) < maxRoots {
			n.meanings[name] = m
		}
	}
	return m
}

// Hint goes by the name of the place's own field.
func (n *Names) Hint(p schemas.Place) Hint {
	const longArray = 12
	if p.View == schemas.ViewCount {
		return Silent
	}
	r := n.rootOf(&p)
	fields := r.fields(&p)
	apt := slices.IndexFunc(fields, func(f field) bool { return n.meaningOf(r.name + f.path).apt })
	switch {
	case fields[0].typ.Kind == "":
		return Silent
	case fields[0].siblings >= longArray && (fields[0].typ.Kind == "scalar" || fields[0].typ.Kind == "array"),
		apt < 0 && n.meaningOf(r.name+fields[0].path).spare:
		return Filler
	case apt < 0 && (fields[0].typ.Kind == "enum" || fields[0].typ.Name == "_Bool" || fields[0].typ.Name == "bool"):
		return Discrete
	case apt < 0:
		return Named
	case fields[apt].typ.Kind == "enum" && p.View == schemas.ViewByte:
		return Declared
	}
	return Apt
}

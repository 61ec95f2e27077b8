package symbols

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
)

// noted lists the stack objects that the fixture noted, by address.
func (s sample) noted(function uint64) []StackObject {
	var objects []StackObject
	for name, n := range s.Notes {
		if n.Size >= schemas.MinStackObject && s.Frame.holds(n.Address, n.Size) {
			objects = append(objects, StackObject{Name: name, Function: function, Address: n.Address, Size: n.Size})
		}
	}
	slices.SortFunc(objects, func(a, b StackObject) int { return cmp.Compare(a.Address, b.Address) })
	return objects
}

func (s sample) whole(function uint64) []StackObject {
	return []StackObject{{Function: function, Address: s.Frame.SP, Size: s.Frame.CFA - s.Frame.SP, WholeFrame: true}}
}

func (f fixture) entry(t *testing.T, name string) uint64 {
	t.Helper()
	entries := f.FunctionsNamed(name)
	if len(entries) != 1 {
		t.Fatalf("FunctionsNamed(%q) = %x, want one", name, entries)
	}
	return entries[0]
}

func (f fixture) expect(t *testing.T, s sample, want []StackObject) {
	t.Helper()
	if got := f.StackObjects(s.Frame); s.Label == "" || !slices.Equal(got, want) {
		t.Errorf("at %q:\n got %+v\nwant %+v", s.Label, got, want)
	}
}

func (f fixture) checkStackObjects(t *testing.T) {
	for _, c := range []struct {
		label, function string
		least           int
	}{
		{"outer", "serve", 2}, {"block", "serve", 3}, {"inlined", "serve", 3}, {"again", "serve", 2},
		{"realigned", "realigned", 1}, {"alloca", "with_alloca", 1}, {"inner-vla", "inner_variable_length", 1},
		{"by-value", "by_value", 0}, {"scalars", "scalars_only", 0},
	} {
		s := f.samples[c.label]
		want := s.noted(f.entry(t, c.function))
		if len(want) < c.least {
			t.Errorf("at %q the fixture noted only %+v", c.label, want)
		}
		f.expect(t, s, want)
	}
}

func (f fixture) checkWholeFrames(t *testing.T) {
	s := f.samples["vla"]
	f.expect(t, s, s.whole(f.entry(t, "variable_length")))

	s = f.samples["cast"]
	entry := f.entry(t, "cast_arrays")
	if strings.Contains(t.Name(), sanitizers) || !slices.Equal(f.StackObjects(s.Frame), s.whole(entry)) {
		f.expect(t, s, s.noted(entry))
	}

	s = f.samples["scattered"]
	if !strings.Contains(t.Name(), "-O0") {
		f.expect(t, s, s.whole(f.entry(t, "scattered")))
	} else if got := f.StackObjects(s.Frame); len(got) != 1 || got[0].Name != "parts" {
		t.Errorf("unoptimised, got %+v, want parts", got)
	}
}

func TestWithoutVariables(t *testing.T) {
	commands := []string{"gcc -O2 -s", "clang -O2 -g0", "gcc -O2 -g0 -g1"}
	eachBuild(t, commands, []string{"server.c"}, func(t *testing.T, f fixture) {
		outer := f.samples["outer"]
		entry := outer.Notes["function"].Address - outer.Frame.Bias
		for _, label := range []string{"outer", "block", "inlined"} {
			f.expect(t, f.samples[label], f.samples[label].whole(entry))
		}
		stripped := strings.HasSuffix(t.Name(), "-s")
		frames := f.Frames(outer.Frame.PC)
		if f.HasSymtab() == stripped || len(frames) != 1 || frames[0].Offset != outer.Frame.PC || (frames[0].Function == "serve") == stripped {
			t.Errorf("HasSymtab() = %v, Frames() = %+v", f.HasSymtab(), frames)
		}
	})
}

func TestStrippedASanFramesDescribeThemselves(t *testing.T) {
	commands := []string{"gcc -O2 -s " + sanitizers, "clang -O2 -s " + sanitizers}
	eachBuild(t, commands, []string{"server.c"}, func(t *testing.T, f fixture) {
		outer := f.samples["outer"]
		entry := outer.Notes["function"].Address - outer.Frame.Bias
		got := f.StackObjects(outer.Frame)
		for _, want := range f.samples["inlined"].noted(entry) {
			if !slices.Contains(got, want) {
				t.Errorf("%+v is missing from %+v", want, got)
			}
		}

		// The same header is a leftover if it names another function.
		header := f.asanArea(&outer.Frame, entry).start - outer.Frame.SP
		binary.LittleEndian.PutUint64(outer.Frame.Memory[header+16:], 1)
		f.expect(t, outer, outer.whole(entry))
	})
}

func TestExpressions(t *testing.T) {
	frame := StackFrame{SP: 0x1000, CFA: 0x1010, Memory: []byte{0, 0x20, 15: 0}}
	frame.Registers[6] = 0x1008
	ev := evaluator{architecture{sp: 7, fp: 6}, &frame, expression{opReg0 + 6}}
	for name, c := range map[string]struct {
		e    expression
		want uint64
	}{
		"negative offset":  {expression{opFbreg, 0x78}, 0x1000},
		"through memory":   {expression{opBreg0 + 7, 0, opDeref, opPlusUconst, 0x80, 1}, 0x2080},
		"rounded down":     {expression{opCallFrameCFA, opLit0 + 1, opMinus, opConst1u + 1, 0xe0, opAnd}, 0x1000},
		"unknown register": {expression{opBreg0 + 3, 0}, 0},
		"outside memory":   {expression{opCallFrameCFA, opDeref}, 0},
		"in a register":    {expression{opReg0 + 6}, 0},
		"in pieces":        {expression{opFbreg, 0, opPiece, 8}, 0},
		"cut short":        {expression{opFbreg}, 0},
		"empty stack":      {expression{opPlus}, 0},
	} {
		if got, ok := ev.address(c.e); ok != (c.want != 0) || ok && got != c.want {
			t.Errorf("%s: got %#x, %v, want %#x", name, got, ok, c.want)
		}
	}
}

func TestFramePlaceFillsGapsInALocationList(t *testing.T) {
	v := variable{size: 64, locations: []location{
		{10, 20, expression{opBreg0 + 3, 0}},
		{20, 30, expression{opFbreg, 0x40}},
	}}
	for _, pc := range []uint64{15, 25, 35} {
		frame := StackFrame{PC: pc, CFA: 0x1040}
		if got, ok := v.address(evaluator{architecture{sp: 7, fp: 6}, &frame, expression{opCallFrameCFA}}); !ok || got != 0x1000 {
			t.Errorf("at %d: got %#x, %v", pc, got, ok)
		}
	}
}

func BenchmarkStackObjects(b *testing.B) {
	f := build(b, "gcc -O2", "server.c")
	frame := f.samples["inlined"].Frame
	for b.Loop() {
		f.StackObjects(frame)
	}
}

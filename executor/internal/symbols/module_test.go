package symbols

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
)

func named(list []schemas.Symbol, name string) schemas.Symbol {
	if i := slices.IndexFunc(list, func(s schemas.Symbol) bool { return s.Name == name }); i >= 0 {
		return list[i]
	}
	return schemas.Symbol{}
}

func (f fixture) checkFrames(t *testing.T) {
	s := f.samples["inlined"]
	got := f.Frames(s.Frame.PC)
	for i := range got {
		got[i].File = filepath.Base(got[i].File)
	}
	want := []schemas.Frame{
		{Offset: s.Frame.PC, Function: "handle", File: "server.c", Line: int(s.Notes["capture"].Size)},
		{Offset: s.Frame.PC, Function: "serve", File: "server.c", Line: int(s.Notes["call"].Size)},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if got := f.Frames(1 << 40); !slices.Equal(got, []schemas.Frame{{Offset: 1 << 40}}) {
		t.Errorf("outside the module: %+v", got)
	}
}

func (f fixture) checkVariables(t *testing.T) {
	s := f.samples["variables"]
	expect := func(list []schemas.Symbol, name string, base uint64) {
		if got, want := named(list, name), s.Notes[name]; got.Offset != want.Address-base || got.Size != want.Size {
			t.Errorf("%s is %+v, want %d bytes at %d", name, got, want.Size, want.Address-base)
		}
	}
	expect(f.Globals(), "global_session", s.Frame.Bias)
	expect(f.Globals(), "counter", s.Frame.Bias)
	expect(f.ThreadLocals(), "per_thread", s.TLS)
	expect(f.ThreadLocals(), "per_thread_text", s.TLS)

	own := strings.Fields(`global_session counter opaque_length list other_list large_clash small_clash the_opaque
		notes note_count kept.0 serve.kept per_thread per_thread_text`)
	for _, list := range [][]schemas.Symbol{f.Globals(), f.ThreadLocals()} {
		for i, v := range list {
			if !slices.Contains(own, v.Name) {
				t.Errorf("%s is no writable variable of the fixture", v.Name)
			}
			if i > 0 && v.Offset < list[i-1].Offset+list[i-1].Size {
				t.Errorf("%+v does not follow %+v", v, list[i-1])
			}
		}
	}
}

func TestCPlusPlus(t *testing.T) {
	commands := []string{"g++ -O2", "g++ -O2 " + sanitizers, "clang++ -O0", "clang++ -O2 " + sanitizers}
	eachBuild(t, commands, []string{"server.cc", "session.cc"}, func(t *testing.T, f fixture) {
		s := f.samples["method"]
		want := s.noted(f.entry(t, "serve"))
		if len(want) != 1 {
			t.Fatalf("the fixture noted %+v", want)
		}
		f.expect(t, s, want)
		frames := f.Frames(s.Frame.PC)
		if len(frames) != 2 || frames[0].Function != "net::Parser::parse" || frames[1].Function != "net::serve<int>" {
			t.Errorf("frames are %+v", frames)
		}
		if f.entry(t, "Session::reply") != f.entry(t, "net::Session::reply") || len(f.FunctionsNamed("ion::reply")) != 0 {
			t.Error("qualifiers do not match as whole words")
		}
		d := f.Describe()
		if spell(d, named(d.Globals, "net::Session::count").Type) != "int" {
			t.Errorf("globals are %+v", d.Globals)
		}
		session := spell(d, named(symbolAt(d.Functions, want[0].Function).Locals, "session").Type)
		if !strings.Contains(session, "Base@64:struct Base{") || !strings.HasSuffix(session, "user@128:[100]char}") {
			t.Errorf("session is %s", session)
		}
	})
}

func TestFunctionNames(t *testing.T) {
	for symbol, want := range map[string]string{
		"serve.part.0": "serve", "serve.constprop.0.isra.0": "serve", "serve.cold": "serve",
		"_ZN3net5serveEi.cold": "net::serve", "_Z4nameB5cxx11v": "name", "_Zbroken": "_Zbroken",
	} {
		if got := functionName(symbol); got != want {
			t.Errorf("functionName(%q) = %q, want %q", symbol, got, want)
		}
	}
}

func TestOpenNamesTheFile(t *testing.T) {
	for _, path := range []string{"testdata/missing", "testdata/server.c"} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("Open(%q): %v", path, err)
		}
	}
}

func TestDamagedFilesStillAnswer(t *testing.T) {
	const seed = 1
	t.Logf("seed %d", seed)
	eachBuild(t, []string{"gcc -O2", "clang -O2"}, []string{"server.c"}, func(t *testing.T, f fixture) {
		random := rand.New(rand.NewPCG(seed, 0))
		intact, err := os.ReadFile(f.path)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "damaged")
		for round := range 300 {
			data := slices.Clone(intact)
			start, size := uint64(0), uint64(len(data))
			if s := f.file.Sections[round%len(f.file.Sections)]; s.Flags&elf.SHF_ALLOC == 0 && s.FileSize > 0 {
				start, size = s.Offset, s.FileSize
			}
			for range 1 + random.IntN(20) {
				data[start+random.Uint64N(size)] = byte(random.Uint32())
			}
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			if m, err := Open(path); err == nil {
				checkSane(t, m, f.samples)
				m.Close()
			}
		}
	})
}

func checkSane(t *testing.T, m *Module, samples map[string]sample) {
	for _, s := range samples {
		if frames := m.Frames(s.Frame.PC); len(frames) == 0 || frames[0].Offset != s.Frame.PC {
			t.Errorf("frames are %+v", frames)
		}
		for _, o := range m.StackObjects(s.Frame) {
			if !s.Frame.holds(o.Address, o.Size) {
				t.Errorf("%+v is outside its frame", o)
			}
		}
	}
	d := m.Describe()
	for _, g := range d.Globals {
		if int(g.Type) > len(d.Types) {
			t.Errorf("%+v has no type among %d", g, len(d.Types))
		}
	}
}

package coverage

import (
	"strings"
	"testing"
)

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		filter Filter
		file   string
		want   bool
	}{
		{Filter{}, "/usr/src/ftp/include/a.h", true},
		{Filter{}, "/usr/include/string.h", false},
		{Filter{}, "/opt/gcc/include/c++/12/vector", false},
		{Filter{}, "/usr/lib/llvm-14/lib/clang/14.0.6/include/emmintrin.h", false},
		{Filter{Include: []string{"src"}}, "/home/src/a.c", true},
		{Filter{Include: []string{"src"}}, "/home/srcs/a.c", false},
		{Filter{Include: []string{"/src"}}, "/home/src/a.c", false},
		{Filter{Include: []string{"/home/"}}, "/home/src/a.c", true},
		{Filter{Include: []string{"./src"}}, "/home/src/a.c", false},
		{Filter{Include: []string{"x", "src/*.c"}}, "/home/src/a.c", true},
		{Filter{Include: []string{"src"}, Exclude: []string{"*.h"}}, "/home/src/a.h", false},
	} {
		if got := c.filter.keeps(c.file); got != c.want {
			t.Errorf("%+v keeps %s: %t", c.filter, c.file, got)
		}
	}
}

func TestOutputKeepsOddNamesApart(t *testing.T) {
	s := sources{}
	ran, missed := counter{inputs: 2, observable: true}, counter{observable: true}
	odd := s.file("/src/b\n\x1b.cc")
	odd.lines = map[int]*counter{4: &ran, 9: &missed, 10: {}}
	odd.functions = map[definition]*counter{{"f<a, b>", 3}: &ran, {"f<a, b>", 9}: &missed}
	odd.decisions = []*decision{{4, []counter{ran, missed}}, {4, []counter{missed, missed}}, {9, []counter{missed, {}}}}
	s.file("/src/a/a.c").lines[1] = &ran
	report := s.report(Filter{})
	report.Inputs, report.Hangs = 2, 1

	var out strings.Builder
	must(t, report.WriteText(&out))
	if want := `   lines       branches       functions       file in /src/
  100.0%  1/1         -               -       a/a.c
   66.6%  2/3     25.0%  1/4      50.0%  1/2  b\n\x1b.cc
   75.0%  3/4     25.0%  1/4      50.0%  1/2  total of 2 inputs (0 crashed, 1 hung)
`; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}

	out.Reset()
	out.Write(report.LCOV())
	if want := `end_of_record
TN:
SF:/src/b\n\x1b.cc
FN:3,f<a; b>
FN:9,f<a; b>@9
FNDA:2,f<a; b>
FNDA:0,f<a; b>@9
FNF:2
FNH:1
BRDA:4,0,0,2
BRDA:4,0,1,0
BRDA:4,1,0,-
BRDA:4,1,1,-
BRF:4
BRH:1
DA:3,2
DA:4,2
DA:9,0
LF:3
LH:2
end_of_record
`; !strings.HasSuffix(out.String(), want) {
		t.Errorf("got\n%swant it to end with\n%s", &out, want)
	}
}

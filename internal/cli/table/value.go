package table

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"statewalk/internal/text"
)

// A style is how values are spelled.
type style struct {
	null string
	// text spells a string on its own, and nested one within a list or map.
	text, nested func(string) string
	// finite says that NaN and the infinities have no spelling.
	finite bool
}

func plainStyle(guard func(string) string) style {
	escape := func(s string) string { return guard(text.Escape([]byte(s))) }
	return style{null: "NULL", text: escape, nested: func(s string) string { return "'" + strings.ReplaceAll(escape(s), "'", `\'`) + "'" }}
}

// formulaGuard escapes a character that would make a spreadsheet compute, or take what follows for quoted. A
// spreadsheet may split at any comma or semicolon, whatever the file's format, so a cell can start there too.
func formulaGuard() func(string) string {
	starts := regexp.MustCompile(`(?:^|[,;]) *[-=+@"＝＋－＠]`)
	return func(s string) string {
		return starts.ReplaceAllStringFunc(s, func(match string) string {
			last, size := utf8.DecodeLastRuneInString(match)
			return match[:len(match)-size] + text.EscapeRune(last)
		})
	}
}

// bare follows pointers and interfaces. It returns the zero Value for NULL.
func bare(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func isNumber(v reflect.Value) bool { v = bare(v); return v.CanInt() || v.CanUint() || v.CanFloat() }

func (s style) value(v reflect.Value, text func(string) string) string {
	v = bare(v)
	if !v.IsValid() {
		return s.null
	}
	// Some of the driver's types have their methods on a pointer.
	held := reflect.New(v.Type())
	held.Elem().Set(v)
	switch special := held.Interface().(type) {
	case *time.Time:
		return text(special.UTC().Format("2006-01-02 15:04:05.999999999"))
	case interface {
		fmt.Stringer
		Sign() int
	}: // Decimals and big integers.
		return special.String()
	case fmt.Stringer:
		return text(special.String())
	}
	switch kind := v.Kind(); {
	case v.CanFloat():
		return s.float(v.Float(), v.Type().Bits())
	case v.CanInt(), v.CanUint(), kind == reflect.Bool:
		return fmt.Sprint(v)
	case kind == reflect.Slice, kind == reflect.Array:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = s.value(v.Index(i), s.nested)
		}
		return "[" + strings.Join(items, ",") + "]"
	case kind == reflect.Map:
		var items []string
		for key, item := range v.Seq2() {
			items = append(items, s.nested(fmt.Sprint(bare(key)))+":"+s.value(item, s.nested))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ",") + "}"
	}
	return text(fmt.Sprint(v))
}

func (s style) float(f float64, bits int) string {
	switch size := math.Abs(f); {
	case s.finite && (math.IsNaN(f) || math.IsInf(f, 0)):
		return s.null
	case math.IsInf(f, 1):
		return "Inf"
	case math.IsInf(f, -1):
		return s.text("-Inf")
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

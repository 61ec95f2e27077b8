package seeds

import (
	"bytes"
	"reflect"
	"testing"

	"statewalk/schemas"
)

func input(messages ...string) schemas.Input {
	var in schemas.Input
	for _, message := range messages {
		in = append(in, []byte(message))
	}
	return in
}

func TestEncode(t *testing.T) {
	want := "\x02\x00\x00\x00hi\x01\x00\x00\x00\x00"
	if got := Encode(input("hi", "\x00")); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecode(t *testing.T) {
	for name, c := range map[string]struct {
		data string
		// want is nil where the data is one message.
		want schemas.Input
	}{
		"two messages":         {"\x02\x00\x00\x00hi\x01\x00\x00\x00!", input("hi", "!")},
		"a message of zeros":   {"\x04\x00\x00\x00\x00\x00\x00\x00", input("\x00\x00\x00\x00")},
		"an empty message":     {"\x00\x00\x00\x00\x01\x00\x00\x00!", input("", "!")},
		"text":                 {data: "USER a\r\nPASS b\r\n"},
		"shorter than a size":  {data: "\x01"},
		"only zeros":           {data: "\x00\x00\x00\x00\x00\x00\x00\x00"},
		"a byte too few":       {data: "\x03\x00\x00\x00hi"},
		"a byte too many":      {data: "\x01\x00\x00\x00hi"},
		"big-endian size":      {data: "\x00\x00\x00\x02hi"},
		"the largest size":     {data: "\xff\xff\xff\xffhi"},
		"a size with no bytes": {data: "\x01\x00\x00\x00"},
	} {
		want := c.want
		if want == nil {
			want = input(c.data)
		}
		if got, replayable := Decode([]byte(c.data)); !reflect.DeepEqual(got, want) || replayable != (c.want != nil) {
			t.Errorf("%s: got %q, replayable %v; want %q", name, got, replayable, want)
		}
	}
	if got, replayable := Decode(nil); got != nil || replayable {
		t.Errorf("no data: got %q, replayable %v", got, replayable)
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range []string{"", "USER a\r\n", "\x02\x00\x00\x00hi\x01\x00\x00\x00!", "\x00\x00\x00\x00", "\x09\x00\x00\x00hi"} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		in, replayable := Decode(data)
		back := bytes.Join(in, nil)
		if replayable {
			back = Encode(in)
		}
		if !bytes.Equal(back, data) {
			t.Fatalf("%q was read as %q", data, in)
		}
		if len(data) == 0 {
			return
		}
		in = schemas.Input{data, data[:len(data)/2]}
		if got, replayable := Decode(Encode(in)); !replayable || !reflect.DeepEqual(got, in) {
			t.Fatalf("%q came back as %q", in, got)
		}
	})
}

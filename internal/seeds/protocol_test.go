package seeds

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// sessions has, for each protocol, the messages that AFLNet makes of them when they are joined.
func sessions() map[string][]string {
	const query = "\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x01a\x00\x00\x01\x00\x01"
	const record = "\xfe\xfd\x00\x00\x00\x00\x00\x00\x00\x01\x00\x02\x16\x03"
	lines := []string{"USER a\nb\r\n", "\r\nQUIT\r\n", "rest"}
	requests := []string{"GET / X/1.0\r\nA: b\r\n\r\n", "POST / X/1.0\r\n\r\n", "body"}
	zeros := []string{"\x00\x01name\x00o", "ctet\x00\x00", "\x04\x07"}
	return map[string][]string{
		"FTP": lines, "SMTP": lines, "HTTP": requests, "RTSP": requests, "SNMP": zeros, "SNTP": zeros, "TFTP": zeros,
		"DHCP":   {"\x01\xff\x01\xff\xff", "\xff\xff\x01\xff\xff", "\x01\x01"},
		"DNS":    {query, query, query[:16]},
		"TLS":    {"\x16\x03\x01\x01\x00" + strings.Repeat("\x16", 256), "\x14\x03\x03\x00\x00", "\x17\x03\x03\x00\x09cut"},
		"DICOM":  {"\x01\x00\x00\x00\x01\x01" + strings.Repeat("\x05", 257), "\x05\x00\x00\x00\x00\x01a", "\x04\x00\x7f\xff\xff\xffab"},
		"SIP":    {"REGISTER a\r\n\r\n", "INVITE a\r\nCSeq: 1 INVITE\r\n\r\nv=0\r\n", "ACK a\r\n\r\nOPTIONS a\r\n\r\n", "BYE a\r\n\r\n"},
		"IPP":    {"POST /\r\n\r\n\x02\x00POST\x03", "POST /\r\n\r\n\x03data\r\n\r\n", "POST /\r\n\r\n\x03"},
		"NTP":    {"#" + strings.Repeat("\x00", 68), strings.Repeat("#", 119) + "\x00#", "#" + strings.Repeat("\x00", 47)},
		"DTLS12": {"\x16" + record, "\x14" + record + "\x19\xfe\xfd", "\x18" + record},
		"MQTT":   {"\x10\x04MQTT", "\xc0\x00", "\x30\x80\x01" + strings.Repeat("a", 128) + "\xe0\x00"},
		"SSH":    {"SSH-2.0-a\r\n", "\x00\x00\x00\x04\x02\x14\r\n", "\x00\x00\x00\x04\x02\x32ab" + "8 of MAC", "\x00\x00\x00\x04\x02\x31ab", "\x00\x00"},
	}
}

func TestProtocolsSplitAsInAFLNet(t *testing.T) {
	for name := range protocols {
		var o Options
		must(t, o.Protocol.Set(strings.ToLower(name)))
		want := sessions()[name]
		r, err := o.parse([]byte(strings.Join(want, "")))
		if err != nil || !reflect.DeepEqual(r.inputs[0], input(want...)) || !strings.Contains(r.how, "as AFLNet splits "+name) {
			t.Errorf("%s: got %q and error %v, want %q", name, r.inputs, err, want)
		}
	}
}

func TestWhatAProtocolDoesNotSplit(t *testing.T) {
	o := Options{Protocol: "FTP"}
	whole := input("USER a\r\nPASS b\r\n")
	if r, err := o.parse(Encode(whole)); err != nil || !reflect.DeepEqual(r.inputs[0], whole) {
		t.Errorf("a replayable file became %q, with error %v", r.inputs, err)
	}
	for _, data := range []string{"USER a\nPASS b\n", "USER a\rPASS b\r", "USER a\nPASS b\r\n"} {
		if r, err := o.parse([]byte(data)); err != nil || len(r.inputs[0]) != 1 || !strings.Contains(r.how, "end in LF or CR alone") {
			t.Errorf("%q became %q, with error %v", data, r, err)
		}
	}
	wantError(t, o.Protocol.Set("RSTP"), "RTSP, SIP", "--delimiter")
}

func FuzzProtocolsLoseNothing(f *testing.F) {
	for _, messages := range sessions() {
		f.Add([]byte(strings.Join(messages, "")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for name := range protocols {
			// The cuts end the data within every kind of header.
			for size := range min(len(data), 32) + 1 {
				part := data[:len(data)-size]
				plain, _ := asText(part)
				if in, _ := (Options{Protocol: Protocol(name)}).splitBare(part); slices.ContainsFunc(in, isEmpty) || !bytes.Equal(bytes.Join(in, nil), plain) {
					t.Fatalf("%s: %q became %q", name, part, in)
				}
			}
		}
	})
}

package seeds

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Protocol is one that AFLNet's -P names. Bare files are then cut where AFLNet
// cuts them, also where the protocol itself would not. It is a flag's value.
type Protocol string

// Protocols returns the names that Set knows, in order.
func Protocols() []string { return slices.Sorted(maps.Keys(protocols)) }

// Set takes the name in either case.
func (p *Protocol) Set(name string) error {
	known := strings.ToUpper(name)
	if protocols[known] == nil {
		return fmt.Errorf("AFLNet's protocols are %s; for another, leave it out: it only splits bare seeds, as --delimiter does", strings.Join(Protocols(), ", "))
	}
	*p = Protocol(known)
	return nil
}

func (p *Protocol) String() string { return string(*p) }

// Type names the value in a flag's help.
func (*Protocol) Type() string { return "NAME" }

// A framing returns the size of the message that data starts with. That is at
// least 1, and len(data) or more if the message does not end before the data does.
type framing func(data []byte) int

// protocols follow AFLNet, but for one thing: a single byte that is left at the end becomes a message.
// Those for DHCP, SNMP, SNTP, TFTP and NTP can cut within a datagram, so a capture serves them better.
var protocols = map[string]framing{
	"FTP":    endsWith("\r\n", 1, 0),
	"SMTP":   endsWith("\r\n", 1, 0),
	"HTTP":   endsWith("\r\n\r\n", 1, 0),
	"RTSP":   endsWith("\r\n\r\n", 1, 0),
	"DHCP":   endsWith("\xff\xff", 1, 0),
	"SNMP":   endsWith("\x00", 1, 1),
	"SNTP":   endsWith("\x00", 1, 1),
	"TFTP":   endsWith("\x00", 1, 1),
	"DNS":    endsWith("\x00", 12, 4),
	"TLS":    hasLength(3, 2),
	"DICOM":  hasLength(2, 4),
	"SIP":    endsWhere(3, sipBoundary),
	"IPP":    endsWhere(5, ippBoundary),
	"NTP":    endsWhere(69, ntpBoundary),
	"DTLS12": endsWhere(4, dtlsBoundary),
	"MQTT":   mqttSize,
	"SSH":    sshSize,
}

// endsWith is for messages that end trailer bytes after a mark, which does not count within their first header bytes.
func endsWith(mark string, header, trailer int) framing {
	return func(data []byte) int {
		at := bytes.Index(data[min(header, len(data)):], []byte(mark))
		if at < 0 {
			return len(data)
		}
		return header + at + len(mark) + trailer
	}
}

// hasLength is for messages whose header ends in the big-endian length of the rest.
func hasLength(at, width int) framing {
	return func(data []byte) int {
		length := 0
		for _, b := range data[min(at, len(data)):min(at+width, len(data))] {
			length = length<<8 | int(b)
		}
		return at + width + length
	}
}

// endsWhere is for messages of least bytes or more, whose end shows in what stands on both sides of it.
func endsWhere(least int, isBoundary func(before, after []byte) bool) framing {
	return func(data []byte) int {
		size := least
		for size < len(data) && !isBoundary(data[:size], data[size:]) {
			size++
		}
		return size
	}
}

func startsWith(data []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) })
}

func sipBoundary(before, after []byte) bool {
	return before[len(before)-2] == '\r' && startsWith(after, "REGISTER", "INVITE", "ACK", "BYE")
}

func ippBoundary(before, after []byte) bool {
	const endOfAttributes = 0x03
	return startsWith(after, "POST") && (bytes.HasSuffix(before, []byte("\r\n\r\n")) || before[len(before)-1] == endOfAttributes)
}

func ntpBoundary(before, _ []byte) bool {
	return (len(before) == 69 || len(before) == 121) && before[len(before)-2] == 0
}

// dtlsBoundary looks for a record's content type and version.
func dtlsBoundary(_, after []byte) bool {
	const changeCipherSpec, heartbeat = 20, 24
	return changeCipherSpec <= after[0] && after[0] <= heartbeat && startsWith(after[1:], "\xfe\xfd")
}

// mqttSize reads only a length of one byte. A longer one takes the rest of the file.
func mqttSize(data []byte) int {
	if len(data) < 2 || data[1] >= 0x80 {
		return len(data)
	}
	return 2 + int(data[1])
}

// sshSize expects a MAC of 8 bytes after every packet but those of the key exchange.
func sshSize(data []byte) int {
	const codeAt, firstExchangeCode, lastExchangeCode, macSize = 5, 20, 49, 8
	switch {
	case len(data) <= codeAt:
		return len(data)
	case startsWith(data, "SSH-"):
		return endsWith("\r\n", 5, 0)(data)
	}
	size := 4 + int(binary.BigEndian.Uint32(data))
	if code := data[codeAt]; code < firstExchangeCode || code > lastExchangeCode {
		size += macSize
	}
	return size
}

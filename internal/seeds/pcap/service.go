package pcap

import (
	"errors"
	"strconv"
	"strings"
)

// A Protocol is a transport.
type Protocol string

// The transports that are read.
const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

// A Service is where a server listens. A field that is zero stands for any.
type Service struct {
	Protocol Protocol
	Port     uint16
}

// ParseService reads a port, as in 53, or one of a transport, as in udp/53.
func ParseService(text string) (Service, error) {
	var s Service
	if name, port, found := strings.Cut(strings.ToLower(text), "/"); found && (name == string(TCP) || name == string(UDP)) {
		s.Protocol, text = Protocol(name), port
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return Service{}, errors.New("use a port from 1 to 65535, alone or as in tcp/21 or udp/53")
	}
	s.Port = uint16(port)
	return s, nil
}

// String is the form that ParseService reads, and empty for the zero Service.
func (s Service) String() string {
	switch {
	case s.Port == 0:
		return ""
	case s.Protocol == "":
		return strconv.Itoa(int(s.Port))
	}
	return string(s.Protocol) + "/" + strconv.Itoa(int(s.Port))
}

func (s Service) covers(other Service) bool {
	return (s.Protocol == "" || s.Protocol == other.Protocol) && (s.Port == 0 || s.Port == other.Port)
}

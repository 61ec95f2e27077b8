package schemas

import (
	"fmt"
	"strconv"
	"strings"
)

// A Schedule decides the order in which a server's threads and processes run. The zero Schedule leaves that as it is.
type Schedule struct {
	// Seed picks the switches at locks, wake-ups and I/O, once From messages have been sent.
	Seed uint32 `msgpack:"seed"`
	From int    `msgpack:"from,omitempty"`
}

// IsZero reports whether there is no schedule.
func (s Schedule) IsZero() bool { return s.Seed == 0 }

// String has the form 12345@2, or 12345 if From is 0. It is empty for no schedule.
func (s Schedule) String() string {
	switch {
	case s.IsZero():
		return ""
	case s.From == 0:
		return fmt.Sprint(s.Seed)
	}
	return fmt.Sprint(s.Seed, "@", s.From)
}

// ParseSchedule reads what String wrote. A seed of 0 is no schedule.
func ParseSchedule(text string) (Schedule, error) {
	first, second, placed := strings.Cut(text, "@")
	seed, err := strconv.ParseUint(first, 10, 32)
	var from uint64
	if placed && err == nil {
		from, err = strconv.ParseUint(second, 10, 31)
	}
	if err != nil || from > MaxMessages {
		return Schedule{}, fmt.Errorf("a schedule is a seed below 2^32, as in 12345, or that and up to %d messages that are sent before it, as in 12345@2", MaxMessages)
	}
	return Schedule{Seed: uint32(seed), From: int(from)}, nil
}

// NumberedSchedule returns one of a series of schedules, which have nothing in common but From.
func NumberedSchedule(series uint64, number, from int) Schedule {
	// This is the golden ratio in 64 bits. Folding the high half in between the products makes each bit depend on all.
	const odd = 0x9e3779b97f4a7c15
	mixed := (series + uint64(number) + 1) * odd
	mixed = (mixed ^ mixed>>32) * odd
	return Schedule{Seed: max(uint32(mixed>>32), 1), From: from}
}

package mutator

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"

	"statewalk/schemas"
)

const (
	// There are probesPerMessage for each distinct message, and at most maxProbes.
	probesPerMessage, maxProbes = 6, 55
	// Probes are made from the first baseLength messages of up to maxBases inputs.
	maxBases, baseLength = 8, 24
	// stutterLength takes a counter beyond where a state would have come to rest.
	stutterLength = 13
	// longestProbe bounds the messages of one.
	longestProbe = 100
)

// A prober makes one probe of a base.
type prober struct {
	*rand.Rand
	base schemas.Input
	// round is how many of this kind the base has had.
	round int
}

// Probes returns variants of some inputs that show what a message does to memory: when it is repeated,
// left out, out of order, followed by junk, or has other arguments. Equal inputs get equal probes.
func Probes(inputs []schemas.Input) []schemas.Input {
	kinds := []func(prober) schemas.Input{
		prober.stutter, prober.junk, prober.vary, prober.drop, prober.reverse, prober.shuffle, prober.loop,
		prober.vary, prober.drop, prober.reverse, prober.shuffle,
	}
	bases, distinct := chooseBases(inputs)
	random := rand.New(rand.NewPCG(0, 0))
	var probes []schemas.Input
	for i := range min(probesPerMessage*distinct, maxProbes) {
		pass := i / len(kinds)
		p := prober{random, bases[(pass+i%len(kinds))%len(bases)], pass / len(bases)}
		probe := kinds[i%len(kinds)](p)
		probe = probe[:min(len(probe), longestProbe)]
		if len(probe) > 0 && probe.Check() == nil {
			probes = append(probes, probe)
		}
	}
	return probes
}

// chooseBases picks the inputs that together have the most of the messages, above all of those that many inputs have.
func chooseBases(inputs []schemas.Input) (bases []schemas.Input, distinct int) {
	const mostWeight = 16
	weights := map[string]int{}
	for _, input := range inputs {
		for _, message := range input[:min(len(input), baseLength)] {
			weights[string(message)] = min(2*weights[string(message)]+1, mostWeight)
		}
	}
	for distinct = len(weights); len(bases) < maxBases && len(weights) > 0; {
		var best schemas.Input
		most := 0
		for _, input := range inputs {
			input = input[:min(len(input), baseLength)]
			worth := 0
			for i, message := range input {
				if !slices.ContainsFunc(input[:i], func(earlier []byte) bool { return bytes.Equal(earlier, message) }) {
					worth += weights[string(message)]
				}
			}
			if worth > most {
				best, most = input, worth
			}
		}
		for _, message := range best {
			delete(weights, string(message))
		}
		bases = append(bases, best)
	}
	return bases, distinct
}

// stutter sends each message twice, and some many times.
func (p prober) stutter() (probe schemas.Input) {
	const stuttered = 5
	stride := (len(p.base) + stuttered - 1) / stuttered
	for i, message := range p.base {
		count := 2
		if (i+p.round)%stride == 0 && (p.round == 0 || p.IntN(2) == 0) {
			count = stutterLength
		}
		probe = append(probe, slices.Repeat(schemas.Input{message}, count)...)
	}
	return probe
}

// junk puts nonsense between the messages: half of it the same, and half new each time.
func (p prober) junk() (probe schemas.Input) {
	same := p.nonsense(p.base[0])
	for i, message := range p.base {
		probe = append(probe, message)
		if p.round%2 == 0 || i >= len(p.base)-2 {
			probe = append(probe, p.nonsense(message), same, p.nonsense(message))
		}
	}
	return probe
}

// vary sends messages with other arguments, before or after the real ones.
func (p prober) vary() (probe schemas.Input) {
	for _, message := range p.base {
		switch p.IntN(4) {
		case 0:
			probe = append(probe, p.variant(message), message)
		case 1:
			probe = append(probe, message, p.variant(message), p.variant(message), message)
		case 2:
			probe = append(probe, p.variant(message), p.variant(message), message)
		default:
			probe = append(probe, message)
		}
	}
	return probe
}

// drop leaves out a message, most often an early one, and then starts again.
func (p prober) drop() schemas.Input {
	at := min(p.IntN(len(p.base)), p.IntN(len(p.base)), p.IntN(4))
	body := p.body()
	return slices.Concat(body[:min(at, len(body))], body[min(at+1, len(body)):], p.base)
}

// shuffle goes on at random after a part of the base.
func (p prober) shuffle() schemas.Input {
	const length = 20
	body := p.body()
	probe := slices.Clone(body[:p.IntN(len(body)+1)])
	for range length {
		probe = append(probe, body[p.IntN(len(body))])
	}
	return append(probe, p.base[len(p.base)-1], body[p.IntN(len(body))])
}

// reverse sends the messages before those that they need: all of them, or all after the first few.
func (p prober) reverse() schemas.Input {
	body := p.body()
	kept := min(p.IntN(4), len(body))
	backwards := slices.Clone(body[kept:])
	slices.Reverse(backwards)
	return slices.Concat(body[:kept], backwards, p.base[kept:])
}

// loop has the whole conversation again and again.
func (p prober) loop() schemas.Input {
	const times = 8
	if p.round%2 == 1 {
		return slices.Repeat(p.base, times)
	}
	return slices.Repeat(p.body(), times)
}

// body leaves out the last message, which often ends the conversation.
func (p prober) body() schemas.Input { return p.base[:max(len(p.base)-1, 1)] }

func (p prober) letters(count int, first byte) []byte {
	word := make([]byte, count)
	for i := range word {
		word[i] = first + byte(p.IntN(26))
	}
	return word
}

// asLine splits a text message at the end of its first line. It reports false for a binary one.
func asLine(message []byte) (line, rest []byte, ok bool) {
	end := bytes.IndexFunc(message, func(r rune) bool { return r < ' ' || r > '~' })
	if end < 0 {
		return message, nil, len(message) > 0
	}
	return message[:end], message[end:], end > 0 && (message[end] == '\r' || message[end] == '\n')
}

// nonsense returns what is framed like a message, but is none.
func (p prober) nonsense(like []byte) []byte {
	if _, rest, ok := asLine(like); ok {
		return append(p.letters(3+p.IntN(6), 'A'), rest...)
	}
	junk := slices.Clone(like)
	for i := range min(len(junk), 1+p.IntN(2)) {
		junk[i] = byte(p.Uint32())
	}
	return junk
}

// variant changes a message's argument, or its last bytes, or all after a header.
func (p prober) variant(message []byte) []byte {
	line, rest, ok := asLine(message)
	if !ok {
		const longestHeader = 6
		changed, from := slices.Clone(message), len(message)-p.IntN(len(message)/2+1)
		if p.IntN(2) == 0 {
			from = 1 + p.IntN(longestHeader)
		}
		for i := from; i < len(changed); i++ {
			changed[i] = byte(p.Uint32())
		}
		return changed
	}
	verb, argument, _ := bytes.Cut(line, []byte(" "))
	other := p.letters(3+p.IntN(22), 'a')
	if len(argument) > 0 && argument[0] >= '0' && argument[0] <= '9' {
		other = strconv.AppendInt(nil, int64(17+p.IntN(230)), 10)
	}
	return slices.Concat(verb, []byte(" "), other, rest)
}

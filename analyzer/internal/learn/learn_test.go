package learn

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"statewalk/analyzer/internal/memdiff"
	"statewalk/analyzer/internal/naming"
	"statewalk/analyzer/internal/places"
	"statewalk/schemas"
)

const (
	memorySize = 1024
	// phaseAt is where every model keeps its login, in one byte.
	phaseAt = 512
	heap    = 0x5600_0000_0000
)

// A turn is what a model of some noise gets to see. It writes to the memory before phaseAt, or after it.
type turn struct {
	memory        []byte
	verb, arg     string
	reply         string
	known, failed bool
	number        int
	// chance differs between runs of one input.
	chance *rand.Rand
}

func (t turn) add(at int, n uint32) { t.put(at, binary.LittleEndian.Uint32(t.memory[at:])+n) }

func (t turn) put(at int, n uint32) { binary.LittleEndian.PutUint32(t.memory[at:], n) }

func (t turn) put64(at int, n uint64) { binary.LittleEndian.PutUint64(t.memory[at:], n) }

func (t turn) putText(at int, s string) { copy(t.memory[at:], s+"\x00") }

var verbs = []string{"USER", "PASS", "LEAVE", "NOOP", "GET", "SIZE"}

// execute has a conversation with a server of three states and some noise, and returns the true states.
func execute(input schemas.Input, noise func(turn), chance *rand.Rand) (*schemas.Execution, []byte) {
	e := &schemas.Execution{Run: schemas.Run{Input: input, Delivered: len(input)}, Replies: [][]byte{nil}}
	e.Trace.Map = []schemas.Mapping{{Name: schemas.MapHeap, Start: heap, End: heap + 1<<20}}
	e.Trace.Regions = []schemas.Region{{Storage: schemas.StorageGlobal, Address: 0x1000, Size: memorySize, End: len(input) + 1}}
	e.Trace.Snapshots = []schemas.Snapshot{{Moment: schemas.MomentWait}}
	memory := make([]byte, memorySize)
	var truth []byte
	for i, message := range input {
		t := turn{memory: memory, reply: "200 fine", number: i + 1, chance: chance}
		t.verb, t.arg, _ = strings.Cut(strings.TrimSpace(string(message)), " ")
		switch phase := &memory[phaseAt]; {
		case !slices.Contains(verbs, t.verb):
			t.reply = "500 what?"
		case t.verb == "USER" && *phase == 0, t.verb == "PASS" && *phase == 1:
			*phase++
		case t.verb == "LEAVE":
			*phase = 0
		case t.verb == "USER" || t.verb == "PASS":
			t.reply = "503 not now"
		case t.verb != "NOOP" && *phase < 2:
			t.reply = "530 log in"
		}
		t.known, t.failed = slices.Contains(verbs, t.verb), t.reply[0] == '5'
		noise(t)
		truth, e.Replies = append(truth, memory[phaseAt]), append(e.Replies, []byte(t.reply))
		e.Trace.Snapshots = append(e.Trace.Snapshots, schemas.Snapshot{Message: i + 1, Moment: schemas.MomentWait, Patches: []schemas.Patch{{Data: bytes.Clone(memory)}}})
	}
	return e, truth
}

func word26(random *rand.Rand, first byte) string {
	letters := make([]byte, 3+random.IntN(20))
	for i := range letters {
		letters[i] = first + byte(random.IntN(26))
	}
	return string(letters)
}

func conversation(random *rand.Rand) (input schemas.Input) {
	for len(input) < 40 {
		message, times := verbs[random.IntN(len(verbs))], 1
		switch random.IntN(12) {
		case 0:
			message = word26(random, 'A')
		case 1:
			message = "JUNK"
		case 2:
			message += " " + word26(random, 'a')
		case 3:
			message += " " + strconv.Itoa(random.IntN(5000))
		case 4:
			times = []int{2, 2, 2, 13}[random.IntN(4)]
		}
		input = append(input, slices.Repeat(schemas.Input{[]byte(message + "\r\n")}, times)...)
	}
	return input
}

func tell(t testing.TB, e *schemas.Execution) *memdiff.Diff {
	told, err := memdiff.Of(e, e.Run.Delivered)
	if err != nil {
		t.Fatal(err)
	}
	return told
}

func sampleOf(t testing.TB, noise func(turn), inputs int) *Sample {
	random, s := rand.New(rand.NewPCG(1, 0)), &Sample{}
	for i := range inputs {
		input := conversation(random)
		for range 2 - min(i/8, 1) {
			e, _ := execute(input, noise, random)
			s.Add(tell(t, e), Ordinary)
		}
	}
	return s
}

// statesOf counts the digests in conversations that were not learned from, and the pairs of digest and true state.
func statesOf(t *testing.T, learned *schemas.Learned, noise func(turn)) (digests, pairs int) {
	l, err := places.NewReader(learned)
	if err != nil {
		t.Fatal(err)
	}
	random, seen, paired := rand.New(rand.NewPCG(2, 0)), map[string]bool{}, map[string]bool{}
	for range 40 {
		e, truth := execute(conversation(random), noise, random)
		for i, reading := range l.Read(tell(t, e)) {
			seen[reading.Digest.String()], paired[fmt.Sprint(reading.Digest, truth[i])] = true, true
		}
	}
	return len(seen), len(paired)
}

func when(verb string, do func(turn)) func(turn) {
	return func(t turn) {
		if t.verb == verb && !t.failed {
			do(t)
		}
	}
}

func TestNoiseIsLeftOut(t *testing.T) {
	code := func(t turn) uint32 { n, _ := strconv.Atoi(t.reply[:3]); return uint32(n) }
	for name, noise := range map[string]func(turn){
		"none":                     func(turn) {},
		"requests":                 func(t turn) { t.add(0, 1) },
		"requests beside the byte": func(t turn) { t.memory[phaseAt+1]++; t.memory[phaseAt-1]++ },
		"bytes":                    func(t turn) { t.add(0, uint32(len(t.verb+t.arg))*9) },
		"a ring's index":           func(t turn) { t.memory[0] = byte(t.number % 4) },
		"a ring of requests":       func(t turn) { t.putText(32*(t.number%8), t.verb+"!") },
		"each verb's count":        func(t turn) { t.add(4*(slices.Index(verbs, t.verb)+1), 1) },
		"logins":                   when("PASS", func(t turn) { t.add(0, 1) }),
		"errors in a row": func(t turn) {
			if t.add(0, 1); !t.failed {
				t.put(0, 0)
			}
		},
		"a queue's length": func(t turn) {
			if t.verb == "NOOP" {
				t.add(0, 1)
			} else if t.verb == "SIZE" && t.memory[0] > 0 {
				t.memory[0]--
			}
		},
		"a shared buffer": func(t turn) {
			if !t.failed && (t.verb == "GET" || t.verb == "SIZE") {
				t.putText(0, t.arg+" is a file")
			}
		},
		"the last request": func(t turn) { t.putText(0, t.verb+" "+t.arg); t.put(64, uint32(len(t.arg))) },
		"the last reply":   func(t turn) { t.putText(0, t.reply); t.put(64, code(t)) },
		"the last verb":    func(t turn) { t.put(0, uint32(slices.Index(verbs, t.verb)+1)) },
		"the last known verb": func(t turn) {
			if t.known {
				t.put(0, uint32(slices.Index(verbs, t.verb)+1))
			}
		},
		"the last error": func(t turn) {
			if t.failed {
				t.put(0, code(t))
			}
		},
		"the state before":   func(t turn) { t.memory[0], t.memory[8] = t.memory[8], t.memory[phaseAt] },
		"the time of login":  when("PASS", func(t turn) { t.put64(0, 1798761600) }),
		"a real nonce":       when("PASS", func(t turn) { t.put(0, t.chance.Uint32()) }),
		"a repeatable nonce": when("PASS", func(t turn) { t.put64(0, mix(binary.LittleEndian.Uint64(t.memory)+1)) }),
		"a pointer":          func(t turn) { t.put64(0, heap+16*t.chance.Uint64N(1000)) },
		"a pool": func(t turn) {
			at := 600
			for _, part := range []string{t.verb, t.arg, t.reply} {
				t.put64(at, heap+uint64(at))
				t.put64(at+8, uint64(len(part)))
				t.putText(at+16, part)
				at += 24 + len(part)/8*8
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			learned := sampleOf(t, noise, 60).Learn().Learned
			if digests, pairs := statesOf(t, learned, noise); digests != 3 || pairs != 3 {
				t.Errorf("%d digests, in %d pairs with the 3 true states, from %+v", digests, pairs, learned.Places)
			}
		})
	}
}

func TestStateIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		state func(turn)
		want  int
	}{
		"a flag": {when("GET", func(t turn) { t.put(0, 1) }), 6},
		"whether a name is set": {when("SIZE", func(t turn) {
			t.putText(0, "file "+t.arg)
		}), 6},
		"whether a number is set": {when("SIZE", func(t turn) {
			if n, err := strconv.Atoi(t.arg); err == nil {
				t.put(0, uint32(n)+1)
			}
		}), 6},
		"whether a pointer is set":     {when("GET", func(t turn) { t.put64(0, heap+16*t.chance.Uint64N(1000)) }), 6},
		"whether a descriptor is open": {when("GET", func(t turn) { t.put(0, uint32(5+(t.memory[0]&1))) }), 6},
		"a bounded count":              {when("NOOP", func(t turn) { t.memory[0] = min(t.memory[0]+1, 4) }), 15},
		"a string": {func(t turn) {
			if name, ok := map[string]string{"GET": "WAITING_FOR_DATA", "SIZE": "WAITING_FOR_END"}[t.verb]; ok {
				t.putText(0, name)
			}
		}, 9},
		"a lock that any wrong message resets": {func(t turn) {
			if t.memory[0]++; t.verb != []string{"NOOP", "SIZE", "", ""}[t.memory[0]-1] {
				t.memory[0] = 0
			}
		}, 9},
	} {
		t.Run(name, func(t *testing.T) {
			learned := sampleOf(t, c.state, 120).Learn().Learned
			if learned.States != c.want {
				t.Errorf("%d states, want %d, from %+v", learned.States, c.want, learned.Places)
			}
		})
	}
}

func TestFlagsDoNotMultiplyWithoutBound(t *testing.T) {
	flags := when("NOOP", func(t turn) {
		if n, err := strconv.Atoi(t.arg); err == nil {
			t.put(16*(n%24), 7)
		}
	})
	learned := sampleOf(t, flags, 400).Learn().Learned
	if digests, pairs := statesOf(t, learned, flags); digests != 3 || pairs != 3 {
		t.Errorf("%d digests, in %d pairs with the 3 states that explain the replies, from %+v", digests, pairs, learned.Places)
	}
}

func TestLearningIsRepeatableAndBounded(t *testing.T) {
	noise := func(t turn) { t.add(0, 1); t.putText(64, t.verb+t.arg); t.put(200, uint32(t.memory[phaseAt])*3) }
	first, second := sampleOf(t, noise, 1000), sampleOf(t, noise, 1000)
	lesson := first.Learn()
	if !reflect.DeepEqual(lesson.Learned, second.Learn().Learned) {
		t.Error("the same stories taught different things")
	}
	if first.Len() > maxSteps/40 {
		t.Errorf("the sample holds %d stories of 40 steps or more", first.Len())
	}
	if places := lesson.Learned.Places; len(places) != 2 || places[0].Witness || !places[1].Witness {
		t.Errorf("want one place and its witness, got %+v", places)
	}
	if earlier, together := lesson.Compare(lesson.Learned); earlier != 3 || together != 3 {
		t.Errorf("compared with itself, it has %d and %d states", earlier, together)
	}
	if earlier, together := lesson.Compare(&schemas.Learned{}); earlier != 1 || together != 3 {
		t.Errorf("compared with nothing, it has %d and %d states", earlier, together)
	}
}

func TestAStepBeforeTheLoginIsKeptAmongManyFlags(t *testing.T) {
	flags := func(t turn) {
		phase := t.memory[phaseAt]
		t.memory[600], t.memory[608] = min(phase, 1), phase/2
		if t.verb == "NOOP" && phase == 2 && len(t.arg) > 0 {
			t.put(16*(len(t.arg)%8), 1)
		}
	}
	sample := sampleOf(t, flags, 200)
	survey := sample.survey()
	byOffset := func(offset uint64) *candidate {
		return survey.candidates[slices.IndexFunc(survey.candidates, func(c *candidate) bool { return c.place.Offset == offset })]
	}
	named, in := byOffset(600), byOffset(608)
	chosen := survey.noChoice()
	chosen.take(in)
	chosen.takeSteps(in, slices.DeleteFunc(slices.Clone(survey.candidates), func(c *candidate) bool { return c.place.Offset == phaseAt }))
	if !slices.Equal(chosen.chosen, []*candidate{in, named}) {
		t.Errorf("took %d places for %d states, want the login and the name", len(chosen.chosen), chosen.classes)
	}
}

func TestADeclaredStateNeedsLittleEvidence(t *testing.T) {
	// Each conversation is one message, which picks a value of its own.
	learn := func(hint naming.Hint) int {
		s := &Sample{Hint: func(schemas.Place) naming.Hint { return hint }}
		for i, verb := range []string{"NOOP", "JUNK", "LEAVE", "GET"} {
			e, _ := execute(schemas.Input{[]byte(verb)}, func(t turn) { t.memory[0] = byte(20 + 7*i) }, nil)
			s.Add(tell(t, e), Basic)
		}
		return s.Learn().Learned.States
	}
	if plain, declared := learn(naming.Silent), learn(naming.Declared); plain > 2 || declared != 5 {
		t.Errorf("%d states without the hint and %d with it, want at most 2, and 5", plain, declared)
	}
}

func TestATableCellForEachMessageTakesBoundedRoom(t *testing.T) {
	var s Sample
	for i := range 400 {
		told := &memdiff.Diff{Objects: []schemas.Object{{Storage: schemas.StorageGlobal, Size: 1 << 20}}}
		for j := range 16 {
			cell := int32(16*i + j)
			told.Steps = append(told.Steps, memdiff.Step{
				Message: fmt.Append(nil, "SET ", cell), Reply: 1, Moment: schemas.MomentWait, Changes: []memdiff.Change{{Word: cell, New: 5}},
			})
		}
		s.Add(told, Ordinary)
	}
	if v := s.survey(); len(v.candidates)*len(v.nodes) > 5<<20 {
		t.Errorf("it holds the values of %d places at %d nodes", len(v.candidates), len(v.nodes))
	}
}

package agent

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"slices"
	"time"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// An Opening asks for a loop: a forked server that is taken through a prefix over its socket, and then runs
// trials in place. The next Order ends it.
type Opening struct {
	Address Address
	Prefix  schemas.Input
	Timeout time.Duration
	// Exits and Unzeroed are as in an Order, for the prefix and for every trial.
	Exits, Unzeroed bool
	// Places are watched for new states.
	Places []schemas.Place
	// Known and Seen are as in contract.Loop.
	Known, Seen []byte
	// Hangs has the edges that each known endless loop goes round. A trial that is caught in one is not waited for.
	Hangs []schemas.Coverage
}

// Opened says where trials start, or why there is no loop.
type Opened struct {
	// Position is how many messages of the prefix have been sent.
	Position int
	Refusal  string
}

// Batch are inputs less the loop's prefix, packed so that they cost no allocation each.
type Batch struct {
	// shapes has for each its wishes, its number of messages, and their sizes, all as 32-bit words. data has the messages.
	// Both follow the request as they are, which gives their sizes, since a gob would be copied to new memory.
	shapes, data         []byte
	ShapesSize, DataSize int
	// Learn keeps what one trial has found from being news in the next.
	Learn bool
	// Forget is a trial whose hits and state are to be news again.
	Forget *Execution
	// Limit is the time after which no further trial is begun.
	Limit           time.Duration
	count, messages int
}

// Reset empties the list, and keeps its memory.
func (t *Batch) Reset() { t.shapes, t.data, t.count, t.messages = t.shapes[:0], t.data[:0], 0, 0 }

// Full reports whether the largest input might not fit.
func (t *Batch) Full() bool {
	return t.count == contract.MaxBatchInputs || t.messages+schemas.MaxMessages > contract.MaxBatchMessages ||
		len(t.data)+schemas.MaxInputSize > contract.MaxBatchBytes
}

// Add takes the contract's Wish bits.
func (t *Batch) Add(messages schemas.Input, wishes uint32) {
	t.shapes = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(t.shapes, wishes), uint32(len(messages)))
	for _, message := range messages {
		t.shapes, t.data = binary.LittleEndian.AppendUint32(t.shapes, uint32(len(message))), append(t.data, message...)
	}
	t.count, t.messages = t.count+1, t.messages+len(messages)
}

func (t *Batch) send(w io.Writer) error {
	_, err := w.Write(t.shapes)
	if err == nil {
		_, err = w.Write(t.data)
	}
	return err
}

// receive lays out in the loop what send has written. It keeps the shapes in buffer, and returns that for the next time.
func (t *Batch) receive(r io.Reader, loop *contract.Loop, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], t.ShapesSize)[:t.ShapesSize]
	_, err := io.ReadFull(r, buffer)
	if err == nil {
		_, err = io.ReadFull(r, loop.Data[:t.DataSize])
	}
	if err == nil {
		t.unpack(buffer, loop)
	}
	return buffer, err
}

func (t *Batch) unpack(shapes []byte, loop *contract.Loop) {
	count, message := uint32(0), uint32(0)
	next := func() (word uint32) {
		word, shapes = binary.LittleEndian.Uint32(shapes), shapes[4:]
		return word
	}
	for loop.Starts[0] = 0; len(shapes) > 0; count++ {
		trial := &loop.Batch[count]
		*trial = contract.Execution{First: message, Wishes: next(), Count: next()}
		for range trial.Count {
			loop.Starts[message+1] = loop.Starts[message] + next()
			message++
		}
	}
	if t.Forget != nil {
		for _, hit := range t.Forget.News {
			loop.Known[hit.Edge()] &^= hit.Classes()
		}
		loop.Seen[t.Forget.State] = 0
	}
	loop.Count, loop.Done, loop.Stop, loop.Learn = count, 0, 0, flag(t.Learn)
}

// BatchResult is what came of the first of some Batch.
type BatchResult struct {
	// Delivered counts the messages of all Done trials, without the prefix.
	Done, Delivered int
	// Notable has those that did not finish, showed something new, or asked for a digest.
	Notable []Execution
	// Why says what the server did in the last abandoned one, going on from "the server".
	Why string
	// Ended says that the loop is gone.
	Ended bool
}

// A Execution is the result of one. Its fields are as in contract.Execution.
type Execution struct {
	Index             int
	Verdict           uint32
	Delivered         int
	News              schemas.Coverage
	State, Transition uint16
	Digest            uint64
	// Hang is the number, from 1, of the one in Opening.Hangs that made it late.
	Hang int
}

// Digest is what a loop makes of the same replies.
func Digest(replies [][]byte) uint64 {
	hash, room := fnv.New64a(), contract.MaxDigested
	for _, reply := range replies {
		hash.Write(reply[:min(len(reply), room)])
		room -= min(len(reply), room)
	}
	return hash.Sum64()
}

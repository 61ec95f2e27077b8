// Package memdiff reduces a trace to the words of memory that each message changed, named so that they are the same in
// every process. A Diff is far smaller than its trace, and is all that packages learn and places need. differ.go walks
// the snapshots, slots.go says which object a region is, and changes.go compares and classifies words.
package memdiff

import (
	"hash/fnv"
	"unsafe"

	"statewalk/schemas"
)

// WordSize is the unit of change.
const WordSize = 8

// CountWord stands, in place of a word's index, for how many objects of a kind there are.
const CountWord = -1

// A Diff is what the messages of one execution did to memory.
type Diff struct {
	Objects []schemas.Object
	// Steps has one for each delivered message.
	Steps []Step
}

// A Step is what one message did.
type Step struct {
	Message []byte
	// Reply is equal for replies of one kind, and 0 for none.
	Reply uint32
	// Moment is that of the snapshot, or 0 if there is none.
	Moment  schemas.Moment
	Changes []Change
}

// Size is about how many bytes the Step holds.
func (s Step) Size() int {
	return int(unsafe.Sizeof(s)) + len(s.Message) + len(s.Changes)*int(unsafe.Sizeof(Change{}))
}

// A Change is of one word of Diff.Objects[Object], with pointers made portable.
// An object that does not exist is all zeros.
type Change struct {
	Object, Word int32
	Old, New     uint64
	// Text has a bit for each byte that is now part of a string, and IO for each that is in a buffer used with the client.
	Text, IO uint8
	// Bulk says that it was overwritten as a whole, or is the end of a stretch that was.
	Bulk bool
}

// replyKind hashes a reply's first bytes, or all up to a status code near its start, so that replies
// which differ only in their details are of one kind.
func replyKind(reply []byte) uint32 {
	const plainLength, codeWithin, codeDigits = 8, 16, 3
	if len(reply) == 0 {
		return 0
	}
	end, digits := min(len(reply), plainLength), 0
	for i, b := range reply[:min(len(reply), codeWithin)] {
		digits++
		if b < '0' || b > '9' {
			digits = 0
		}
		if digits == codeDigits {
			end = i + 1
			break
		}
	}
	hash := fnv.New32a()
	hash.Write(reply[:end])
	return hash.Sum32() | 1
}

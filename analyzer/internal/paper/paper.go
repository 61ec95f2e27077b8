// Package paper digests a server's memory as StateAFL's paper does: all of the
// long-lived data, as raw as address randomisation and I/O buffers allow.
package paper

import (
	"bytes"
	"fmt"

	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// Name is the method's name in a Calibration.
const Name = "paper"

// pad precedes the data and alone fills enough buckets for TLSH, so that any
// data has a digest. The more it adds to each bucket, the less a changed byte
// counts, so it is nearly as short as it can be.
const pad = "Pack my box with five dozen liquor jugs, 0123456789!"

// regionGap is the zeros after each region. It exceeds TLSH's window, so the
// order of regions, which threads may race over, changes only the checksum.
const regionGap = 8

// A Method digests traces. It reuses its memory, so it is not for concurrent use.
type Method struct {
	hasher *tlsh.Incremental
	// image is what is hashed for one snapshot, and previous what was for the one before.
	image, previous []byte
}

// New returns a Method.
func New() *Method { return &Method{hasher: tlsh.NewIncremental()} }

// Digests returns the digest after each of the delivered messages, with nil for
// one that has no snapshot.
func (m *Method) Digests(t *schemas.Trace, delivered int) ([]*tlsh.Digest, error) {
	if err := check(t); err != nil {
		return nil, err
	}
	states := stateSnapshots(t, delivered)
	space := newAddressSpace(t)
	objects := longLived(t, states, delivered)
	sortCanonically(t, space, objects)
	attachMasks(t, objects)

	digests := make([]*tlsh.Digest, delivered)
	var last *tlsh.Digest
	var hashErr error
	err := t.Walk(func(index int, memory [][]byte) {
		if len(states) == 0 || states[0] != index || hashErr != nil {
			return
		}
		states = states[1:]
		m.image, m.previous = m.previous[:0], m.image
		m.image = append(m.image, pad...)
		message := t.Snapshots[index].Message
		for _, o := range objects {
			if r, ok := o.at(t, index); ok {
				start := len(m.image)
				m.image = append(m.image, memory[r]...)
				space.replacePointers(m.image[start:], t.Regions[r].Address)
				applyMasks(m.image[start:], o.masks, message)
				m.image = append(m.image, make([]byte, regionGap)...)
			}
		}
		if last == nil || !bytes.Equal(m.image, m.previous) {
			last = new(tlsh.Digest)
			*last, hashErr = m.hasher.Digest(m.image)
		}
		digests[message-1] = last
	})
	if err != nil {
		return nil, err
	}
	return digests, hashErr
}

// check rejects what Trace.Walk does not.
func check(t *schemas.Trace) error {
	previous := schemas.Snapshot{}
	for i, s := range t.Snapshots {
		if s.Moment != schemas.MomentSend && s.Moment != schemas.MomentWait {
			return fmt.Errorf("snapshot %d has the unknown moment %d", i, s.Moment)
		}
		if s.Message < previous.Message || s.Message == previous.Message && s.Moment <= previous.Moment {
			return fmt.Errorf("snapshot %d, of message %d, is out of order", i, s.Message)
		}
		previous = s
	}
	for i, r := range t.Regions {
		if r.First < 0 || r.End < r.First || r.Address+r.Size < r.Address {
			return fmt.Errorf("region %d has an impossible lifetime or size", i)
		}
	}
	return nil
}

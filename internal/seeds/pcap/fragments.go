package pcap

import (
	"bytes"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket/layers"
)

const (
	// fragmentLife is how long Linux waits for a packet's other fragments. Later, its ID may be another's.
	fragmentLife = 30 * time.Second
	// maxFragments is for one packet. The largest has 128 on the smallest link that IPv4 allows for.
	maxFragments = 256
)

type fragmentKey struct {
	from, to netip.Addr
	protocol layers.IPProtocol
	id       uint32
	// vantage keeps apart the copies of a packet that was captured in two places.
	vantage uint64
}

// A partial is a packet of which some fragments have come.
type partial struct {
	pieces []piece
	since  time.Time
	// size is 0 until the last fragment has come. held counts overlaps twice.
	size, held int
}

// A defragmenter puts IP packets together.
type defragmenter struct {
	memory    *int
	pending   map[fragmentKey]*partial
	abandoned int
}

// add returns the whole packet if this fragment completes it.
func (d *defragmenter) add(p ipPacket, seen sighting) (ipPacket, bool) {
	key := fragmentKey{p.from, p.to, p.protocol, p.id, seen.vantage}
	whole := d.pending[key]
	if whole != nil && (seen.time.Sub(whole.since) > fragmentLife || len(whole.pieces) == maxFragments) {
		d.forget(key)
		d.abandoned++
		whole = nil
	}
	if whole == nil {
		whole = &partial{since: seen.time}
		d.pending[key] = whole
	}
	if slices.ContainsFunc(whole.pieces, func(old piece) bool { return old.offset == int64(p.offset) && len(old.data) == len(p.payload) }) {
		return p, false
	}
	whole.pieces = append(whole.pieces, piece{int64(p.offset), bytes.Clone(p.payload)})
	whole.held += len(p.payload)
	*d.memory -= fragmentCost + len(p.payload)
	if !p.more {
		whole.size = p.offset + p.size
	}
	if whole.size == 0 || whole.held < whole.size {
		return p, false
	}
	data := join(whole.pieces, 0)
	if len(data) < whole.size {
		return p, false
	}
	d.forget(key)
	p.payload, p.size, p.offset, p.more = data[:whole.size], whole.size, 0, false
	return p, true
}

func (d *defragmenter) forget(key fragmentKey) {
	whole := d.pending[key]
	*d.memory += fragmentCost*len(whole.pieces) + whole.held
	delete(d.pending, key)
}

// incomplete counts the packets of which a fragment never came.
func (d *defragmenter) incomplete() int { return d.abandoned + len(d.pending) }

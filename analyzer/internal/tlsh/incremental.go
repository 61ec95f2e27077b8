package tlsh

import (
	"bytes"
	"slices"
)

const (
	// blockSize is the stretch over which the checksum is remembered.
	blockSize = 2048
	// changeSize is the unit in which changes are found.
	changeSize = 8
)

// An Incremental digests buffers that mostly resemble the one before, at a cost
// that follows the difference. Its digests are a Hasher's. Its zero value has seen nothing.
//
// The counts are sums over windows, so a change is taken out and put in again. The checksum is a chain, but each block
// maps the value before it to the value after it in a fixed way, and that map is remembered until the block changes.
type Incremental struct {
	hasher Hasher
	data   []byte
	blocks []block
}

// A block is its part of the checksum's chain. Its zero value is yet to be read.
type block struct {
	read bool
	// Each key is what a byte and the one before it do to the checksum. Runs of zeros have none.
	keys []byte
	runs []run
	// after holds the checksum after the block for each one before it that is known.
	known [256 / 64]uint64
	after [256]byte
}

// A run of zeros follows that many keys of its block.
type run struct{ keys, zeros uint16 }

func (b *block) forget() { b.read, b.known = false, block{}.known }

// Digest keeps a copy of data.
func (c *Incremental) Digest(data []byte) (Digest, error) {
	if len(data) != len(c.data) || !c.update(data) {
		c.hasher = Hasher{}
		c.hasher.Add(data)
		c.data = append(c.data[:0], data...)
		blocks := (len(data) + blockSize - 1) / blockSize
		c.blocks = slices.Grow(c.blocks[:0], blocks)[:blocks]
		for i := range c.blocks {
			c.blocks[i].forget()
		}
	}
	return c.hasher.Digest()
}

// update gives up where so much has changed that starting afresh is cheaper.
func (c *Incremental) update(data []byte) bool {
	budget := len(data) / changeSize / 4
	for start := 0; start < len(data); start += blockSize {
		end := min(start+blockSize, len(data))
		if bytes.Equal(c.data[start:end], data[start:end]) {
			continue
		}
		for at := start; at < end; at += changeSize {
			stop := min(at+changeSize, end)
			if stop-at == changeSize && [changeSize]byte(c.data[at:]) == [changeSize]byte(data[at:]) {
				continue
			}
			budget--
			if budget < 0 {
				return false
			}
			c.replace(at, data[at:stop])
		}
	}
	c.hasher.checksum = c.checksum()
	return true
}

func (c *Incremental) replace(at int, changed []byte) {
	// The windows that end up to history bytes later hold changed bytes too.
	from, to := max(at, history), min(at+len(changed)+history, len(c.data))
	c.count(from, to, ^uint64(0))
	copy(c.data[at:], changed)
	c.count(from, to, 1)
	c.blocks[at/blockSize].forget()
	c.blocks[min(at+len(changed), len(c.data)-1)/blockSize].forget()
}

// count adds step to the buckets of the windows that end in data[from:to].
func (c *Incremental) count(from, to int, step uint64) {
	counts := &c.hasher.counts
	for i := from; i < to; i++ {
		w := (*[history + 1]byte)(c.data[i-history:])
		counts[mix(2, w[4], w[3], w[2])] += step
		counts[mix(3, w[4], w[3], w[1])] += step
		counts[mix(5, w[4], w[2], w[1])] += step
		counts[mix(7, w[4], w[2], w[0])] += step
		counts[mix(11, w[4], w[3], w[0])] += step
		counts[mix(13, w[4], w[1], w[0])] += step
	}
}

func (c *Incremental) checksum() (sum byte) {
	for i := range c.blocks {
		b, before := &c.blocks[i], sum
		if bit := uint64(1) << (before % 64); b.known[before/64]&bit == 0 {
			if !b.read {
				b.load(c.data, max(i*blockSize, history), min((i+1)*blockSize, len(c.data)))
			}
			b.known[before/64] |= bit
			b.after[before] = b.chain(before)
		}
		sum = b.after[before]
	}
	return sum
}

func (b *block) load(data []byte, from, to int) {
	b.read, b.keys, b.runs = true, b.keys[:0], b.runs[:0]
	for i := from; i < to; i++ {
		b.keys = append(b.keys, pearson[pearson[pearson[0]^data[i]]^data[i-1]])
		if data[i] == 0 && i+1 < to && data[i+1] == 0 {
			zeros := leadingZeros(data[i+1 : to])
			b.runs = append(b.runs, run{uint16(len(b.keys)), uint16(zeros)})
			i += zeros
		}
	}
}

func (b *block) chain(sum byte) byte {
	follow := func(keys []byte) {
		for _, key := range keys {
			sum = pearson[key^sum]
		}
	}
	var done uint16
	for _, r := range b.runs {
		follow(b.keys[done:r.keys])
		sum, done = afterZeros(sum, uint64(r.zeros)), r.keys
	}
	follow(b.keys[done:])
	return sum
}

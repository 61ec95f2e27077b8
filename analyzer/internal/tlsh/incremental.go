package tlsh

import "bytes"

const (
	// blockSize is the stretch over which the checksum is remembered.
	blockSize = 2048
	// changeSize is the unit in which changes are found.
	changeSize = 16
)

// An Incremental digests buffers that mostly resemble the one before, at a cost
// that follows the difference. Its digests are a Hasher's.
//
// The counts are sums over windows, so a change is taken out and put in again.
// The checksum is a chain, but each block maps the value before it to the value
// after it in a fixed way, and that map is remembered until the block changes.
type Incremental struct {
	hasher *Hasher
	data   []byte
	blocks []block
}

// A block holds the checksum after it for each one before it that has come up.
type block struct {
	known [256 / 64]uint64
	after [256]byte
}

// NewIncremental returns one that has seen nothing.
func NewIncremental() *Incremental { return &Incremental{hasher: New()} }

// Digest keeps a copy of data.
func (c *Incremental) Digest(data []byte) (Digest, error) {
	if len(data) != len(c.data) || !c.update(data) {
		c.hasher.Reset()
		c.hasher.Add(data)
		c.data = append(c.data[:0], data...)
		c.blocks = append(c.blocks[:0], make([]block, (len(data)+blockSize-1)/blockSize)...)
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
			if bytes.Equal(c.data[at:stop], data[at:stop]) {
				continue
			}
			if budget--; budget < 0 {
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
	c.blocks[at/blockSize].known = block{}.known
	c.blocks[min(at+len(changed), len(c.data)-1)/blockSize].known = block{}.known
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
			b.known[before/64] |= bit
			b.after[before] = c.chain(before, max(i*blockSize, history), min((i+1)*blockSize, len(c.data)))
		}
		sum = b.after[before]
	}
	return sum
}

// chain takes the checksum through data[from:to].
func (c *Incremental) chain(sum byte, from, to int) byte {
	for i := from; i < to; i++ {
		sum = mix(0, c.data[i], c.data[i-1], sum)
		if c.data[i] == 0 && i+1 < to && c.data[i+1] == 0 {
			zeros := leadingZeros(c.data[i+1 : to])
			sum = c.hasher.cycles.advance(sum, uint64(zeros))
			i += zeros
		}
	}
	return sum
}

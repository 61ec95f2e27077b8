package schemas

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// compressionWindow sets the encoder's memory. Dumps repeat at short range.
const compressionWindow = 256 << 10

var (
	compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(compressionWindow), zstd.WithEncoderCRC(false))
	})
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxMemory(MaxEventSize), zstd.WithDecodeAllCapLimit(true))
	})
)

// Compress returns data as a zstd frame if that is shorter, and otherwise data itself.
func Compress(data []byte) ([]byte, error) {
	encoder, err := compressor()
	if err != nil {
		return nil, err
	}
	if packed := encoder.EncodeAll(data, make([]byte, 0, len(data)/4)); len(packed) < len(data) {
		return packed, nil
	}
	return data, nil
}

// Decompress reads a zstd frame that must hold exactly size bytes.
func Decompress(frame []byte, size int) ([]byte, error) {
	switch {
	case size < 0:
		return nil, fmt.Errorf("%w: its size is negative", ErrDamaged)
	case size > MaxEventSize:
		return nil, fmt.Errorf("%w: it unpacks to %d bytes, and the limit is %d", ErrTooLarge, size, MaxEventSize)
	}
	decoder, err := decompressor()
	if err != nil {
		return nil, err
	}
	// The decoder stops at the buffer's capacity, whatever the frame claims.
	data, err := decoder.DecodeAll(frame, make([]byte, 0, size))
	if err != nil {
		return nil, fmt.Errorf("%w: its body does not unpack: %w", ErrDamaged, err)
	}
	if len(data) != size {
		return nil, fmt.Errorf("%w: it unpacks to %d bytes, not %d", ErrDamaged, len(data), size)
	}
	return data, nil
}

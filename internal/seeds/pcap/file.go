package pcap

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

const (
	magicMicroseconds, magicNanoseconds, magicNG = 0xa1b2c3d4, 0xa1b23c4d, 0x0a0d0d0a

	magicSize = 4
	magicGzip = "\x1f\x8b"

	// maxRecordSize bounds what is read for one packet. Its length comes from
	// the file, and a small gzipped one can supply gigabytes.
	maxRecordSize = 16 << 20
)

// HeadSize is how much of a file Detect needs.
const HeadSize = 4096

var (
	errNoCapture = errors.New("it is no capture: it starts as neither pcap nor pcapng does")
	errLongBlock = fmt.Errorf("a record is longer than the limit of %d bytes", maxRecordSize)
)

// Detect reports whether a file that starts with head is a capture, gzipped or not.
func Detect(head []byte) bool {
	_, _, err := unwrap(bytes.NewReader(head))
	return err == nil
}

// unwrap takes off any compression, and tells the two formats apart.
func unwrap(r io.Reader) (plain io.Reader, isNG bool, err error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(magicSize)
	if len(head) == 0 && errors.Is(err, io.EOF) {
		return nil, false, errors.New("it is empty")
	}
	if bytes.HasPrefix(head, []byte(magicGzip)) {
		inflated, err := gzip.NewReader(buffered)
		if err == nil {
			buffered = bufio.NewReader(inflated)
			head, err = buffered.Peek(magicSize)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, false, fmt.Errorf("its gzip data is damaged or cut short: %w", err)
		}
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	magics := []uint32{magicMicroseconds, magicNanoseconds, magicNG}
	if len(head) < magicSize ||
		!slices.Contains(magics, binary.LittleEndian.Uint32(head)) && !slices.Contains(magics, binary.BigEndian.Uint32(head)) {
		return nil, false, errNoCapture
	}
	return buffered, binary.BigEndian.Uint32(head) == magicNG, nil
}

// A frame is one record of a file. Its data is valid until the next is read.
type frame struct {
	data  []byte
	link  layers.LinkType
	iface int
	time  time.Time
	// missing is the number of bytes that the snap length cut off.
	missing int
}

// A recordReader enforces maxRecordSize, and remembers why reading ended.
type recordReader struct {
	from io.Reader
	// size is what has been read for the current record.
	size int
	err  error
}

func (r *recordReader) Read(p []byte) (n int, err error) {
	if r.size >= maxRecordSize {
		return 0, errLongBlock
	}
	n, r.err = r.from.Read(p[:min(len(p), maxRecordSize-r.size)])
	r.size += n
	return n, r.err
}

// A file yields the frames of either format.
type file struct {
	source  gopacket.ZeroCopyPacketDataSource
	records *recordReader
	// link is that of a pcap file. In pcapng, each frame names its own.
	link layers.LinkType
}

func openFile(r io.Reader) (*file, error) {
	plain, isNG, err := unwrap(r)
	if err != nil {
		return nil, err
	}
	f := &file{records: &recordReader{from: plain}}
	if isNG {
		f.source, err = pcapgo.NewNgReader(f.records, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	} else {
		var reader *pcapgo.Reader
		reader, err = pcapgo.NewReader(f.records)
		if err == nil {
			f.source, f.link = reader, reader.LinkType()
		}
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is truncated within its header")
	case err != nil:
		return nil, fmt.Errorf("its header is damaged: %w", err)
	}
	return f, nil
}

// next returns io.EOF at a proper end, and io.ErrUnexpectedEOF within a record.
func (f *file) next() (frame, error) {
	f.records.size = 0
	data, info, err := f.source.ZeroCopyReadPacketData()
	switch {
	case errors.Is(err, io.EOF) && errors.Is(f.records.err, io.ErrUnexpectedEOF):
		// The gzip data is cut between two records.
		return frame{}, io.ErrUnexpectedEOF
	case errors.Is(err, io.EOF) && info.CaptureLength > 0:
		return frame{}, io.ErrUnexpectedEOF
	case err != nil:
		return frame{}, err
	}
	link := f.link
	if len(info.AncillaryData) > 0 {
		link, _ = info.AncillaryData[0].(layers.LinkType)
	}
	return frame{data: data, link: link, iface: info.InterfaceIndex, time: info.Timestamp, missing: max(info.Length-len(data), 0)}, nil
}

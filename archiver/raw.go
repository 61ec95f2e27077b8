package archiver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"statewalk/schemas"
)

const (
	// minDump is the size from which a dump is stored apart, and so only once.
	// A smaller one costs less in its event, among the like of it, than a key and its look-up.
	minDump = 256
	// packFrom is the size from which a value is compressed here. ClickHouse
	// does better on small ones, but holds thousands in memory when it merges.
	packFrom = 16 << 10
	// hashesPerQuery keeps a query below ClickHouse's limit of 256 KiB.
	hashesPerQuery = 4000

	storing = "storing events"
)

// kindChunk fills a position that has no event of its own.
const kindChunk schemas.Kind = "chunk"

// A rawRow is an event with its dumps marked.
type rawRow struct {
	event schemas.Stored
	// spans and hashes have one element per snapshot. A hash is empty if the dump stays in the event.
	spans   []schemas.Span
	hashes  []string
	problem string
}

// cutDumps finds and hashes the dumps that are stored apart.
func cutDumps(event schemas.Stored, decoded schemas.Event) rawRow {
	row := rawRow{event: event}
	if execution, ok := decoded.(*schemas.Execution); ok {
		row.hashes = make([]string, len(execution.Trace.Snapshots))
		// An event that is laid out in some other way is stored whole.
		if spans, err := event.Dumps(); err == nil && len(spans) == len(row.hashes) {
			row.spans = spans
		}
	}
	for i, span := range row.spans {
		if span.End-span.Start >= minDump {
			sum := sha256.Sum256(event.Body[span.Start:span.End])
			row.hashes[i] = hex.EncodeToString(sum[:16])
		}
	}
	return row
}

// storeRaw stores the dumps, and then the rows that the archive lacks. So a good row is never replaced by a damaged one.
func (a *Archive) storeRaw(ctx context.Context, stream Stream, rows []rawRow) error {
	if len(rows) == 0 {
		return nil
	}
	present, err := a.present(ctx, stream, rows)
	if err != nil {
		return err
	}
	events, dumps := batch{}, map[string][]byte{}
	for _, row := range rows {
		for i, span := range row.spans {
			if row.hashes[i] != "" {
				dumps[row.hashes[i]] = row.event.Body[span.Start:span.End]
			}
		}
		if good, found := present[row.event.Position]; !found || !good && row.problem == "" {
			if err := row.addTo(events, stream); err != nil {
				return err
			}
		}
	}
	if err := a.storeDumps(ctx, dumps); err != nil {
		return err
	}
	if err := a.insert(ctx, events); err != nil {
		return err
	}
	// Another log may have been stored under this name meanwhile.
	_, err = a.present(ctx, stream, rows)
	return err
}

// present says of the rows that the archive has whether they are undamaged there. rows have consecutive positions.
func (a *Archive) present(ctx context.Context, stream Stream, rows []rawRow) (map[schemas.Position]bool, error) {
	first := uint64(rows[0].event.Position)
	found, err := selectRows[eventRow](ctx, a, "SELECT position, nanoseconds, error"+inRange,
		stream.Campaign, stream.Replay, first, first+uint64(len(rows))-1)
	if err != nil {
		return nil, a.explain(ctx, storing, err)
	}
	present := map[schemas.Position]bool{}
	for _, theirs := range found {
		ours := rows[theirs.Position-first]
		if theirs.Error == "" && ours.problem == "" && theirs.Nanoseconds != ours.event.Time.UnixNano() {
			return nil, a.otherLog(stream)
		}
		present[ours.event.Position] = present[ours.event.Position] || theirs.Error == ""
	}
	return present, nil
}

func (r rawRow) addTo(b batch, stream Stream) error {
	body := r.event.Body
	var rest []byte
	var offsets []uint32
	var hashes []string
	done := 0
	for i, span := range r.spans {
		if hash := r.hashes[i]; hash != "" {
			rest = append(rest, body[done:span.Start]...)
			done = span.End
			offsets, hashes = append(offsets, uint32(len(rest))), append(hashes, hash)
		}
	}
	rest = append(rest, body[done:]...)
	packed, err := pack(rest)
	b.add("raw_events (campaign, stream, position, nanoseconds, kind, version, size, checksum, packed_size, body, dump_offsets, dump_hashes, error)",
		stream.Campaign, stream.Replay, uint64(r.event.Position), r.event.Time.UnixNano(), string(r.event.Kind), uint32(r.event.Version),
		uint32(len(body)), crc32.ChecksumIEEE(body), uint32(len(rest)), packed, offsets, hashes, r.problem)
	return err
}

func pack(data []byte) ([]byte, error) {
	if len(data) < packFrom {
		return data, nil
	}
	return schemas.Compress(data)
}

func unpack(stored string, size uint32) ([]byte, error) {
	if len(stored) == int(size) {
		return []byte(stored), nil
	}
	return schemas.Decompress([]byte(stored), int(size))
}

type dumpRow struct {
	Hash string `ch:"hash"`
	Size uint32 `ch:"packed_size"`
	Body string `ch:"body"`
}

func (a *Archive) selectDumps(ctx context.Context, columns string, hashes []string) (found []dumpRow, err error) {
	for some := range slices.Chunk(hashes, hashesPerQuery) {
		var set clickhouse.GroupSet
		for _, hash := range some {
			set.Value = append(set.Value, hash)
		}
		rows, err := selectRows[dumpRow](ctx, a, "SELECT "+columns+" FROM raw_dumps WHERE hash IN ?", set)
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}

// storeDumps stores those that the archive lacks.
func (a *Archive) storeDumps(ctx context.Context, dumps map[string][]byte) error {
	known, err := a.selectDumps(ctx, "hash", slices.Collect(maps.Keys(dumps)))
	if err != nil {
		return a.explain(ctx, storing, err)
	}
	for _, row := range known {
		delete(dumps, row.Hash)
	}
	b := batch{}
	for hash, data := range dumps {
		packed, err := pack(data)
		if err != nil {
			return a.explain(ctx, storing, err)
		}
		b.add("raw_dumps (hash, packed_size, body)", hash, uint32(len(data)), packed)
	}
	return a.insert(ctx, b)
}

package folder

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// A stored replay is a short log of its own, of Paths events and then one Replay, and is archived like the campaign's.
// Its folder holds these files and ipsm.dot.
const (
	// pathsName is Paths events, each after its length in 4 bytes, little-endian.
	pathsName  = "paths.events"
	resultName = "replay.event"
)

// Replays is a folder with the result of each replay under its name.
type Replays string

// ReplaysFor returns those of the campaign in dir. If dir is empty, the campaign has only its name, and its
// replays are kept in the working folder.
func ReplaysFor(dir, campaign string) Replays {
	if dir == "" {
		return Replays(campaign + "-" + replaysName)
	}
	return Replays(filepath.Join(dir, replaysName))
}

// Graph is the path of a replay's state machine.
func (r Replays) Graph(name string) string { return filepath.Join(string(r), name, graphName) }

// Names lists the replays.
func (r Replays) Names() (names []string) {
	entries, _ := os.ReadDir(string(r)) // Most campaigns have none.
	for _, entry := range entries {
		if entry.IsDir() && CheckName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Load returns the event that ends a replay.
func (r Replays) Load(name string) (*schemas.Replay, error) {
	_, replay, err := r.result(name)
	return replay, err
}

func (r Replays) result(name string) (data []byte, replay *schemas.Replay, err error) {
	data, err = readFile(filepath.Join(string(r), name, resultName))
	if errors.Is(err, fs.ErrNotExist) {
		known := "`statewalk replay DIR --epsilon N` makes one"
		if names := r.Names(); len(names) > 0 {
			known = "it has " + strings.Join(names, ", ")
		}
		return nil, nil, fmt.Errorf("the campaign has no replay named %s; %s", name, known)
	}
	var event schemas.Event
	if err == nil {
		event, err = schemas.Decode(data)
	}
	replay, ok := event.(*schemas.Replay)
	if err == nil && !ok {
		err = schemas.ErrDamaged
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the replay %s: %w; run it again", name, err)
	}
	return data, replay, nil
}

// Read visits the events of a replay from a position on, unless another has taken its name since it was loaded.
func (r Replays) Read(name string, id uint64, from schemas.Position, visit func(schemas.Stored) error) error {
	file, err := openFile(filepath.Join(string(r), name, pathsName))
	if err != nil {
		return err
	}
	defer file.Close()
	last, replay, err := r.result(name)
	if err != nil || replay.ID != id {
		return errors.Join(err, fmt.Errorf("the replay %s has changed meanwhile", name))
	}
	for event, more := (schemas.Stored{Position: 1, Time: time.Unix(0, int64(id))}), true; more; event.Position++ {
		data, err := readFramed(file, event.Position < from)
		if errors.Is(err, io.EOF) {
			data, err = last, nil
			more = false
		}
		if err == nil && event.Position >= from {
			event.Payload, err = schemas.Open(data)
		}
		if err != nil {
			return fmt.Errorf("read the replay %s: %w; run it again", name, err)
		}
		if event.Position >= from {
			if err := visit(event); err != nil {
				return err
			}
		}
	}
	return nil
}

// readFramed returns the next event of a pathsName file, or skips it. It gives io.EOF after the last.
func readFramed(file *os.File, skip bool) ([]byte, error) {
	var size uint32
	switch err := binary.Read(file, binary.LittleEndian, &size); {
	case err != nil:
		return nil, err
	case size > schemas.MaxEncodedSize:
		return nil, schemas.ErrTooLarge
	case skip:
		_, err = file.Seek(int64(size), io.SeekCurrent)
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%w: it is cut short", schemas.ErrDamaged)
	}
	return data, nil
}

// Machine returns the state machine of a campaign's corpus under the named replay.
func (r Replays) Machine(name string, folded *fold.Campaign) (*explain.Machine, error) {
	replay, err := r.Load(name)
	if err != nil {
		return nil, err
	}
	return explain.OfReplay(folded.Scheduler.Model().Corpus(), replay, func(visit func(schemas.Stored) error) error {
		return r.Read(name, replay.ID, 1, visit)
	})
}

// A Draft is a replay that is being written. Nothing else sees it before Finish.
type Draft struct {
	replays Replays
	name    string
	// dir is locked. What an interrupted replay left in it is overwritten.
	dir, file *os.File
	out       *bufio.Writer
}

// Begin starts a replay that will take the place of any with its name.
func (r Replays) Begin(name string) (*Draft, error) {
	d := &Draft{replays: r, name: name}
	path := filepath.Join(string(r), "."+name)
	var err error
	if dir := filepath.Dir(string(r)); IsCampaign(dir) {
		err = checkUser(dir)
	}
	if err == nil {
		err = os.MkdirAll(path, 0o777)
	}
	if err == nil {
		d.dir, err = openDir(path)
	}
	if err != nil {
		return nil, cannotStore(err)
	}
	if locked, err := tryLock(d.dir, unix.LOCK_EX); !locked || !stillAt(d.dir, path) {
		return nil, errors.Join(fmt.Errorf("another replay named %s is under way", name), err, d.dir.Close())
	}
	d.file, err = os.Create(filepath.Join(path, pathsName))
	if err != nil {
		return nil, errors.Join(cannotStore(err), d.dir.Close())
	}
	d.out = bufio.NewWriter(d.file)
	return d, nil
}

// cannotStore adds the remedy to an error, and leaves nil as it is.
func cannotStore(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot store the replay: %w\nThat needs a folder that can be written and has room; a replay with --sweep, or with no flag, stores nothing", err)
}

// Add appends an event.
func (d *Draft) Add(paths *schemas.Paths) error {
	data, err := schemas.Encode(paths)
	if err == nil {
		_, err = d.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	return cannotStore(err)
}

// Finish gives the replay its ID and its place. An equal one that is there
// keeps its ID, so that the archive does not get it twice.
func (d *Draft) Finish(replay schemas.Replay, graph []byte, now time.Time) error {
	draft, final := d.dir.Name(), filepath.Join(string(d.replays), d.name)
	if err := errors.Join(d.out.Flush(), d.file.Sync()); err != nil {
		return cannotStore(err)
	}
	replay.ID, replay.Name = uint64(now.UnixNano()), d.name
	if old, err := d.replays.Load(d.name); err == nil {
		fresh := max(replay.ID, old.ID+1)
		replay.ID = old.ID
		if !reflect.DeepEqual(*old, replay) || !bytes.Equal(sum(d.file.Name()), sum(filepath.Join(final, pathsName))) {
			replay.ID = fresh
		}
	}
	data, err := schemas.Encode(&replay)
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(draft, resultName), data, 0o666), os.WriteFile(filepath.Join(draft, graphName), graph, 0o666))
	}
	if err == nil {
		err = os.RemoveAll(final)
	}
	if err == nil {
		err = os.Rename(draft, final)
	}
	return cannotStore(err)
}

// Close removes the draft unless it is finished.
func (d *Draft) Close() (err error) {
	if stillAt(d.dir, d.dir.Name()) {
		err = os.RemoveAll(d.dir.Name())
	}
	return errors.Join(err, d.file.Close(), d.dir.Close())
}

// sum hashes as much of a file as can be read.
func sum(path string) []byte {
	hash := sha256.New()
	if file, err := openFile(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(hash, file)
	}
	return hash.Sum(nil)
}

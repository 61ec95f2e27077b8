package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// What a campaign's folder holds.
const (
	markerName = "statewalk-campaign"
	// ownerName holds the pid of the process that has claimed the folder. It is removed only when status.json is
	// final, so in a folder that nobody has locked it means that status.json is behind the log.
	ownerName = ".owner"
	// scratchName holds files until they are complete.
	scratchName  = ".scratch"
	logName      = "log"
	archiveName  = "clickhouse"
	replaysName  = "replays"
	queueName    = "replayable-queue"
	crashesName  = "replayable-crashes"
	hangsName    = "replayable-hangs"
	reportsName  = "reports"
	findingsName = "findings"
	graphName    = "ipsm.dot"
	statsName    = "fuzzer_stats"
	setupName    = "fuzzer_setup"
	plotName     = "plot_data"
	statusName   = "status.json"
)

// Why a folder is refused.
var (
	ErrNoCampaign  = errors.New("it is no campaign folder")
	ErrInUse       = errors.New("it is in use")
	ErrNewerFormat = errors.New("a newer statewalk made it")
)

// A Folder is a campaign's folder that this process alone may write to.
type Folder struct {
	files
	// lock is the folder itself, so that locking changes nothing in it. It is nil once closed.
	lock *os.File
	// created says that Claim made this a campaign, and madeDirs which folders it made for that, innermost first.
	created  bool
	madeDirs []string
}

// Claim locks dir, and makes it a campaign's folder if it is missing or empty.
// Anything else that is no campaign is refused and left as it is.
func Claim(dir string) (*Folder, error) { return claim(dir, lockPatience) }

func claim(dir string, patience time.Duration) (*Folder, error) {
	f := new(Folder)
	if err := f.claim(dir, patience); err != nil {
		if f.lock != nil {
			err = errors.Join(err, f.Discard())
		}
		if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; fuzzing writes to it, so choose a place where you may, and copy a campaign there to resume it", err)
		}
		return nil, fmt.Errorf("cannot use %s for the campaign: %w", shown(dir), err)
	}
	return f, nil
}

func (f *Folder) claim(dir string, patience time.Duration) (err error) {
	if dir == "" {
		return fmt.Errorf("%w: its name is empty", ErrNoCampaign)
	}
	f.path, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	f.scratch = f.join(scratchName)
	if err := f.acquire(patience); err != nil {
		return err
	}
	if err := f.checkOrMark(); err != nil {
		return err
	}
	if err := checkUser(f.path); err != nil {
		return err
	}
	_, err = os.Lstat(f.join(ownerName))
	f.settled.Store(errors.Is(err, fs.ErrNotExist))
	if err := os.RemoveAll(f.scratch); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(f.scratch, 0o700), os.MkdirAll(f.LogDir(), 0o700)); err != nil {
		return err
	}
	return f.write(ownerName, []byte(strconv.Itoa(os.Getpid())+"\n"), time.Time{})
}

// checkOrMark accepts a campaign's folder, and makes one of an empty folder.
func (f *Folder) checkOrMark() error {
	err := checkMarker(f.path)
	if !errors.Is(err, ErrNoCampaign) {
		return err
	}
	if empty, err := isEmpty(f.lock); err != nil {
		return err
	} else if !empty {
		return fmt.Errorf("%w, and not empty; choose a new or empty folder", ErrNoCampaign)
	}
	f.created = true
	return writeMarker(f.lock)
}

// Path is the folder's absolute path.
func (f *Folder) Path() string { return f.path }

// LogDir is where the log's store belongs.
func (f *Folder) LogDir() string { return LogDir(f.path) }

// LogDir is where the log of the campaign in dir is.
func LogDir(dir string) string { return filepath.Join(dir, logName) }

// Corpus gives the folder with the corpus of the campaign in dir, if dir is a campaign's folder.
func Corpus(dir string) (string, bool) { return filepath.Join(dir, queueName), checkMarker(dir) == nil }

// ArchiveDir is where the private ClickHouse server of the campaign in dir has its files.
func ArchiveDir(dir string) string { return filepath.Join(dir, archiveName) }

// Unsettle must precede a change to the log. Readers then do not trust status.json until a Projection has flushed the
// end of the session.
func (f *Folder) Unsettle() { f.settled.Store(false) }

// Close releases the folder. Close the log first. A second call does nothing.
func (f *Folder) Close() error {
	if f.lock == nil {
		return nil
	}
	var err error
	if f.settled.Load() {
		err = errors.Join(os.RemoveAll(f.scratch), os.RemoveAll(f.join(ownerName)))
	}
	err = errors.Join(err, f.lock.Close())
	f.lock = nil
	return err
}

// Discard is Close, but first undoes the creation of the campaign if Claim
// made it. A campaign that existed before stays, and so do other people's files.
func (f *Folder) Discard() error {
	if f.lock == nil || !f.created {
		return f.Close()
	}
	err := f.removeCampaign()
	if err != nil {
		err = fmt.Errorf("remove the unused campaign in %s: %w", shown(f.path), err)
	}
	f.settled.Store(false)
	return errors.Join(err, f.Close())
}

// removeCampaign leaves a valid campaign or an empty folder wherever it is
// interrupted: the log goes in one step, and the marker last.
func (f *Folder) removeCampaign() error {
	if err := os.MkdirAll(f.scratch, 0o700); err != nil {
		return err
	}
	if err := os.Rename(f.LogDir(), filepath.Join(f.scratch, logName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range []string{
		queueName, crashesName, hangsName, reportsName, findingsName, graphName, statsName, setupName, plotName, statusName,
		archiveName, scratchName, ownerName, draftMarkerName, markerName,
	} {
		if err := os.RemoveAll(f.join(name)); err != nil {
			return err
		}
	}
	for _, dir := range f.madeDirs {
		if os.Remove(dir) != nil {
			break // Someone else has put something there.
		}
	}
	return nil
}

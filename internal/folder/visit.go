package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/log/bus"
)

// A Visit is a reader's access to the log of a campaign, running or not.
type Visit struct {
	// Log is nil if the folder has lost its log.
	Log *bus.Log
	// Left is closed when the running campaign has ended. It is nil if none was running.
	Left <-chan struct{}
	// Name is the one in the folder's status, if that is there.
	Name string

	held []io.Closer

	dir    string
	notify func(string)
	// The rest is for ArchiveDir. alone says that the lock on logDir is exclusive.
	mu          sync.Mutex
	logDir      *os.File
	alone       bool
	patience    time.Duration
	archiveCopy string
}

// Open reads a running campaign's log through that process. Otherwise it keeps
// campaigns out until Close. It needs no right to write to dir, and no room there.
func Open(ctx context.Context, dir string, notify func(string)) (*Visit, error) {
	v := &Visit{dir: dir, notify: notify, patience: turnPatience}
	if err := v.open(ctx, dir); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read the campaign in %s: %w", shown(dir), err), v.Close())
	}
	saved, _ := savedStatus(dir)
	v.Name = saved.Campaign
	return v, nil
}

func (v *Visit) open(ctx context.Context, path string) error {
	dir, err := openCampaign(path)
	if err != nil {
		return err
	}
	v.held = append(v.held, dir)
	for deadline := time.Now().Add(startPatience); ; {
		if idle, err := tryLock(dir, unix.LOCK_SH); err != nil {
			return err
		} else if idle {
			return v.openIdle(LogDir(path))
		}
		guest, err := bus.Attach(ctx, LogDir(path))
		if err == nil {
			v.Log, v.Left, v.held = guest.Log, guest.Left, append(v.held, guest)
			return nil
		}
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("it is running, and answers only its own user: %w; read it as that user, or when it has ended", err)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("it is running, and does not answer: %w; if it is suspended, continue it", err)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// openIdle needs the folder's shared lock, which keeps campaigns out.
func (v *Visit) openIdle(logDir string) error {
	if _, err := os.Stat(logDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	log, err := bus.OpenReadOnly(logDir)
	if err != nil {
		return err
	}
	v.Log, v.held = log.Log, append(v.held, log)
	v.logDir, err = openDir(logDir)
	if err == nil {
		v.held = append(v.held, v.logDir)
	}
	return err
}

// Close ends the visit.
func (v *Visit) Close() (err error) {
	for _, held := range slices.Backward(v.held) {
		err = errors.Join(err, held.Close())
	}
	v.held = nil
	return err
}

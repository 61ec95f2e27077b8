package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/bus"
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
}

// Open reads a running campaign's log through that process. Otherwise it keeps
// campaigns out until Close, and waits for other readers, of which it notifies.
func Open(ctx context.Context, dir string, notify func(string)) (*Visit, error) {
	v := new(Visit)
	if err := v.open(ctx, dir, notify); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read the campaign in %s: %w", shown(dir), err), v.Close())
	}
	saved, _ := savedStatus(dir)
	v.Name = saved.Campaign
	return v, nil
}

func (v *Visit) open(ctx context.Context, path string, notify func(string)) error {
	dir, err := openCampaign(path)
	if err != nil {
		return err
	}
	v.held = append(v.held, dir)
	if err := checkUser(path); err != nil {
		return err
	}
	for deadline := time.Now().Add(startPatience); ; {
		if idle, err := tryLock(dir, unix.LOCK_SH); err != nil {
			return err
		} else if idle {
			return v.openIdle(ctx, LogDir(path), notify)
		}
		guest, err := bus.Attach(ctx, LogDir(path))
		if err == nil {
			v.Log, v.Left, v.held = guest.Log, guest.Left, append(v.held, guest)
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("it is running, and does not answer: %w", err)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// openIdle needs the folder's shared lock, which keeps campaigns out. Readers
// keep each other out with a lock on the log's own folder.
func (v *Visit) openIdle(ctx context.Context, logDir string, notify func(string)) error {
	dir, err := openDir(logDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	v.held = append(v.held, dir)
	waiting := time.AfterFunc(time.Second, func() { notify("waiting for another statewalk command that is reading this campaign") })
	for locked := false; !locked && err == nil; {
		if locked, err = tryLock(dir, unix.LOCK_EX); !locked && err == nil {
			err = pause(ctx)
		}
	}
	if waiting.Stop(); err != nil {
		return err
	}
	log, err := bus.Open(logDir)
	if err != nil {
		return err
	}
	v.Log, v.held = log.Log, append(v.held, log)
	return nil
}

// Close ends the visit.
func (v *Visit) Close() (err error) {
	for _, held := range slices.Backward(v.held) {
		err = errors.Join(err, held.Close())
	}
	v.held = nil
	return err
}

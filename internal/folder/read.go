package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
)

// startPatience covers the checks that a campaign makes before its first Flush.
const startPatience = 15 * time.Second

var errStarting = errors.New("the campaign is starting and has not reported yet; try again shortly")

// ReadStatus returns the status of the campaign in dir, running or not. It
// folds the log only if the last session did not end cleanly.
func ReadStatus(ctx context.Context, dir string) (status.Status, error) {
	deadline := time.Now().Add(startPatience)
	for {
		s, err := readStatus(ctx, dir)
		if errors.Is(err, errStarting) && time.Now().Before(deadline) {
			err = pause(ctx)
			if err == nil {
				continue
			}
		}
		if err != nil {
			return status.Status{}, fmt.Errorf("cannot read the status of %s: %w", shown(dir), err)
		}
		return s, nil
	}
}

func readStatus(ctx context.Context, path string) (status.Status, error) {
	dir, err := openCampaign(path)
	if err != nil {
		return status.Status{}, err
	}
	defer dir.Close()
	idle, err := tryLock(dir, unix.LOCK_SH)
	if err != nil {
		return status.Status{}, err
	}
	saved, err := savedStatus(path)
	if !idle {
		if errors.Is(err, fs.ErrNotExist) {
			err = errStarting
		}
		saved.Running = true
		return saved, err
	}
	_, ownerErr := os.Lstat(filepath.Join(path, ownerName))
	if err == nil && !saved.Running && errors.Is(ownerErr, fs.ErrNotExist) {
		return saved, nil
	}
	return foldLog(ctx, filepath.Join(path, logName))
}

func openCampaign(path string) (*os.File, error) {
	dir, err := openDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: it does not exist", ErrNoCampaign)
	}
	if err == nil {
		err = checkMarker(path)
		if err != nil {
			dir.Close()
		}
	}
	if _, missing := os.Stat(filepath.Join(path, exportName)); missing == nil && err != nil {
		err = fmt.Errorf("%w, but an export, which has no log; read its files, or give --nats and --campaign in its place", ErrNoCampaign)
	} else if errors.Is(err, ErrNoCampaign) {
		err = fmt.Errorf("%w; name the folder that statewalk fuzz was given with -o", err)
	}
	return dir, err
}

func savedStatus(dir string) (s status.Status, err error) {
	data, err := readFile(filepath.Join(dir, statusName))
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(data, &s); err != nil {
		return s, fmt.Errorf("%s is damaged: %w", statusName, err)
	}
	return s, nil
}

// foldLog needs the folder's shared lock.
func foldLog(ctx context.Context, logDir string) (status.Status, error) {
	t, v := fold.New(), new(Visit)
	err := v.openIdle(logDir)
	if err == nil && v.Log != nil { // There is none if the folder's creation was interrupted.
		t, err = fold.Load(ctx, v.Log)
	}
	err = errors.Join(err, v.Close())
	if err != nil {
		return status.Status{}, err
	}
	return t.Status(false, nil), nil
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(lockRetry):
		return nil
	}
}

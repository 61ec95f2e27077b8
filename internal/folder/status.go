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
	"statewalk/internal/wait"
)

// startPatience covers the checks that a campaign makes before its first Flush.
const startPatience = 15 * time.Second

var errStarting = errors.New("the campaign is starting and has not reported yet; try again shortly")

// ReadStatus returns the status of the campaign in dir, running or not. It
// folds the log only if the last session did not end cleanly.
func ReadStatus(ctx context.Context, dir string) (s status.Status, err error) {
	deadline := time.Now().Add(startPatience)
	err = wait.Until(ctx, lockRetry, func() (bool, error) {
		s, err = readStatus(ctx, dir)
		if errors.Is(err, errStarting) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return status.Status{}, fmt.Errorf("cannot read the status of %s: %w", shown(dir), err)
	}
	return s, nil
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
	return foldStatus(ctx, path)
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

// foldStatus needs the folder's shared lock.
func foldStatus(ctx context.Context, dir string) (status.Status, error) {
	folded, r := fold.New(), &Reader{dir: dir}
	err := r.openIdle()
	if err == nil && r.Log != nil { // There is none if the folder's creation was interrupted.
		folded, err = fold.Load(ctx, r.Log)
	}
	if err := errors.Join(err, r.Close()); err != nil {
		return status.Status{}, err
	}
	return folded.Status(false, nil), nil
}

// Stamp changes when a session in dir begins, reports or ends. It takes no lock.
func Stamp(dir string) (stamp string) {
	for _, name := range []string{ownerName, statusName} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			stamp += fmt.Sprintln(name, info.ModTime().UnixNano(), info.Size())
		}
	}
	return stamp
}
